# SPDX-License-Identifier: MIT
# Nothing to build: each search compiles its own verifier.

TEST_PACKAGES += spin
