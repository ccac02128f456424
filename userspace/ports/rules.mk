# SPDX-License-Identifier: MIT
# Each port has a directory with its own rules.mk.

include $(wildcard userspace/ports/*/rules.mk)
