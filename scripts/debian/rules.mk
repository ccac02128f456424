# SPDX-License-Identifier: MIT

TEST_PACKAGES += tools deb package-test

deb: ## Debian packages, in $(BUILD)/deb
	$(Q)scripts/deb $(VERSION)

.PHONY: deb
