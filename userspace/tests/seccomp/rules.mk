# SPDX-License-Identifier: MIT

$(BUILD)/tests/confine: LOCAL_LIBS += -lseccomp -ldw
$(BUILD)/tests/confine: $(call objects,$(wildcard userspace/tests/seccomp/*.c))
	$(link)

# A tail call would take its caller off the stack, by which confine tells whose a system call is.
seccomp-programs:
	$(Q)$(MAKE) BUILD=$(BUILD)/seccomp CFLAGS='-O2 -g -fno-optimize-sibling-calls' \
		$(addprefix $(BUILD)/seccomp/tests/,confine contract objects)

.PHONY: seccomp-programs
