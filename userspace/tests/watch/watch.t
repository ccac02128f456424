#!/bin/sh
# SPDX-License-Identifier: MIT
# Netlink, fdinfo, the tracepoints and twheelctl.
# variants: 6.1 6.12 debug
# packages: ctl
# needs: tests/watch bin/twheelctl module-%

exec scripts/vm --kernel "$1" --memory 512 --timeout 900 \
	--with "$BUILD/bin/twheelctl" --with /lib/terminfo/x/xterm \
	"$BUILD/tests/watch" "$BUILD/bin/twheelctl"
