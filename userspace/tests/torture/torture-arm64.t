#!/bin/bash
# SPDX-License-Identifier: MIT
# A short torture on arm64, with LSE atomics and without. Emulation on x86 keeps
# x86's order of accesses, so the barriers are left to make litmus.
# packages: cross vm-arm64
# needs: arm64/tests/torture module-arm64

# shellcheck source=scripts/testing/tap.sh
. scripts/testing/tap.sh

torture=$BUILD/arm64/tests/torture

# survives HAS-LSE VM-OPTION...
survives() {
	# shellcheck disable=SC2016
	scripts/vm --arch arm64 "${@:2}" --cpus 4 --memory 512 --timeout 900 --with "$torture" sh -ec '
		test "$(grep -m 1 -cw atomics /proc/cpuinfo)" = "$1"
		"$0" --flags none --seconds 4
		"$0" --flags blind --seconds 2
		"$0" --flags any-order --seconds 2
		"$0" --flags both --seconds 2' "$torture" "$1"
}

check 'with LSE: each arming has one end, none is early and no wake-up is lost' survives 1
check 'without LSE: the same' survives 0 --no-lse
plan
