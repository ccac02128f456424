# SPDX-License-Identifier: MIT
# The pins are not built here: their suite compiles them, for each machine.

$(BUILD)/tests/features: $(call objects,userspace/tests/abi/features.c) $(LIB_STATIC)
	$(link)
