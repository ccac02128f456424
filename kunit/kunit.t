#!/bin/bash
# SPDX-License-Identifier: MIT
# The KUnit suites, under KASAN and UBSAN. They run when their module is loaded.
# needs: module-debug
# shellcheck disable=SC2016

set -euo pipefail

module=$(scripts/module debug)
module=${module%/*}/kunit/twheel_kunit.ko

scripts/vm --kernel debug --cpus 1 --no-module --with "$module" \
	sh -c 'insmod "$0" && cat /sys/kernel/debug/kunit/*/results && rmmod twheel_kunit' \
	"$module" | awk -f kunit/ktap.awk kunit/*-test.c -
