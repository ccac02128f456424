# SPDX-License-Identifier: MIT

deb: ## Debian packages, in $(BUILD)/deb
	$(Q)scripts/debian/build $(VERSION)

.PHONY: deb
