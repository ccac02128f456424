# SPDX-License-Identifier: MIT
# Each subject has a directory with its own rules.mk, and its runs in suites/.

$(BUILD)/obj/userspace/tests/%.o: LOCAL_CFLAGS += -Iuserspace/tests/support

include $(wildcard userspace/tests/*/rules.mk)
