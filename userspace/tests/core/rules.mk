# SPDX-License-Identifier: MIT

$(BUILD)/tests/wheel: $(call objects,$(addprefix userspace/tests/core/,wheel.c rig.c))
$(BUILD)/tests/table: $(call objects,$(addprefix userspace/tests/core/,table.c model.c))
$(BUILD)/tests/wheel $(BUILD)/tests/table: LOCAL_LIBS += -lcmocka
$(BUILD)/tests/wheel $(BUILD)/tests/table: $(LIB_STATIC)
	$(link)

asan_PROGRAMS += tests/wheel tests/table
