# SPDX-License-Identifier: MIT

$(BUILD)/obj/userspace/tests/objects/blind.o: LOCAL_CFLAGS += -Iuserspace/lib

$(BUILD)/tests/objects: LOCAL_LIBS += -lcmocka
$(BUILD)/tests/objects: $(call objects,$(wildcard userspace/tests/objects/*.c)) $(LIB_STATIC)
	$(link)
