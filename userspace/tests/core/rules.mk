# SPDX-License-Identifier: MIT

CORE_TESTS := tests/wheel tests/table tests/delivery tests/floor

$(BUILD)/obj/userspace/tests/core/%.o: LOCAL_CFLAGS += -Iuserspace/lib

$(BUILD)/tests/wheel: $(call objects,$(addprefix userspace/tests/core/,wheel.c rig.c))
$(BUILD)/tests/table: $(call objects,$(addprefix userspace/tests/core/,table.c model.c))
$(BUILD)/tests/delivery: $(call objects,userspace/tests/core/delivery.c)
$(BUILD)/tests/floor: $(call objects,userspace/tests/core/floor.c)
$(addprefix $(BUILD)/,$(CORE_TESTS)): LOCAL_LIBS += -lcmocka
$(addprefix $(BUILD)/,$(CORE_TESTS)): $(LIB_STATIC)
	$(link)
