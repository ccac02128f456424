# SPDX-License-Identifier: MIT
# The pins are not built here: their suite compiles them, for each machine.

TEST_PROGRAMS += $(BUILD)/tests/features

$(BUILD)/tests/features: $(call objects,userspace/tests/abi/features.c) $(LIB_STATIC)
	$(link)
