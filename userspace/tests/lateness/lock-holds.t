#!/bin/bash
# SPDX-License-Identifier: MIT
# How long the module holds a wheel's lock, under the seeded loads of the lateness suite.
# needs: tests/lateness module-6.12

exec scripts/vm --counted --timeout 900 --with "$BUILD/tests/lateness" \
	userspace/tests/lateness/holds "$(realpath "$BUILD/tests/lateness")" 1 32
