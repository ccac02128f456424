# SPDX-License-Identifier: MIT
# Each subject has a directory with its own rules.mk, and its suites as NAME.t.

$(BUILD)/obj/userspace/tests/%.o: LOCAL_CFLAGS += -Iuserspace/tests/support

# Suites ask for the library by the name that the linker looks for.
$(BUILD)/lib/libtwheel.so: $(LIB_SHARED) ;

check: $(BUILD)/tests/contract-shared $(BUILD)/tests/objects ## the library's tests, with no guest, network or root
	$(Q)scripts/check

.PHONY: check

include $(wildcard userspace/tests/*/rules.mk)
