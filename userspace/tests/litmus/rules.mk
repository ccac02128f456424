# SPDX-License-Identifier: MIT

litmus: ## check each pair of barriers against the kernel's memory model
	$(Q)scripts/deps litmus
	$(Q)userspace/tests/litmus/check

.PHONY: litmus
