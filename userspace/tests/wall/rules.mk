# SPDX-License-Identifier: MIT

$(BUILD)/tests/wall: private LOCAL_LIBS += -lcmocka
$(BUILD)/tests/wall: $(call objects,$(wildcard userspace/tests/wall/*.c)) $(LIB_STATIC)
	$(link)
