# SPDX-License-Identifier: MIT

deb: ## Debian packages, in $(BUILD)/deb
	$(Q)scripts/deb $(VERSION)

.PHONY: deb
