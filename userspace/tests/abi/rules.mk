# SPDX-License-Identifier: MIT
# The pins are not built here: their suite compiles them, for each machine.

$(BUILD)/tests/mismatch: $(call objects,userspace/tests/abi/mismatch.c) $(LIB_STATIC)
	$(link)

$(BUILD)/tests/many-wheels: $(call objects,userspace/tests/abi/many-wheels.c) $(LIB_STATIC)
	$(link)
