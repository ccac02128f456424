# SPDX-License-Identifier: MIT

$(BUILD)/tests/objects: LOCAL_LIBS += -lcmocka
$(BUILD)/tests/objects: $(call objects,$(wildcard userspace/tests/objects/*.c)) $(LIB_STATIC)
	$(link)

TEST_PROGRAMS += $(BUILD)/tests/objects
asan_PROGRAMS += tests/objects
tsan_PROGRAMS += tests/objects
