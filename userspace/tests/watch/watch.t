#!/bin/sh
# SPDX-License-Identifier: MIT
# Netlink, fdinfo, the tracepoints and twheelctl.
# variants: 6.1 6.12 debug
# packages: ctl
# needs: tests/watch bin/twheelctl module-%

# To record names, tracing would patch the running scheduler: see --take-turns in scripts/vm.
# Without that it patches only the idle module, and the tests of races keep parallel CPUs.
no_names='echo 0 >/sys/kernel/tracing/options/record-cmd'

exec scripts/vm --kernel "$1" --memory 512 --timeout 900 \
	--with "$BUILD/bin/twheelctl" --with /lib/terminfo/x/xterm --with "$BUILD/tests/watch" \
	sh -c "$no_names && exec $BUILD/tests/watch $BUILD/bin/twheelctl"
