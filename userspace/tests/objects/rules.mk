# SPDX-License-Identifier: MIT

$(BUILD)/tests/objects: LOCAL_LIBS += -lcmocka
$(BUILD)/tests/objects: $(call objects,$(wildcard userspace/tests/objects/*.c)) $(LIB_STATIC)
	$(link)
