# SPDX-License-Identifier: MIT

$(BUILD)/tests/prefork: $(call objects,$(wildcard userspace/tests/prefork/*.c)) $(LIB_STATIC)
	$(link)
