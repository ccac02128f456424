# SPDX-License-Identifier: MIT

coverage: ## line coverage of the wheel's core and the library; fails below 95%
	$(Q)scripts/deps build vm test contract coverage
	$(Q)$(MAKE) -j$(shell nproc) BUILD=$(BUILD)/coverage \
		CFLAGS='-O0 -g --coverage -fprofile-update=atomic' \
		$(addprefix $(BUILD)/coverage/,tests/contract tests/objects tests/wall $(CORE_TESTS))
	$(Q)userspace/tests/coverage/measure $(BUILD)/coverage $(CORE_TESTS)

.PHONY: coverage
