#!/bin/sh
# SPDX-License-Identifier: MIT
# twheelctl timers --by, on a process that labels, forks, ends, or damages its own memory.
# packages: ctl
# needs: tests/watch-groups bin/twheelctl module-6.12

# One CPU is quicker, as the test and twheelctl only take turns.
exec scripts/vm --cpus 1 --memory 512 --timeout 900 --with "$BUILD/bin/twheelctl" \
	"$BUILD/tests/watch-groups" "$BUILD/bin/twheelctl"
