#!/bin/bash
# SPDX-License-Identifier: MIT
# The debug kernel's checkers, on which other suites rely, find a planted fault.
# needs: tests/planted/leak.ko
# shellcheck disable=SC2016,SC2317

. scripts/testing/tap.sh

planted=$BUILD/tests/planted

# reports MESSAGE VM-ARGUMENT...
reports() {
	local log status=0

	log=$(scripts/vm --kernel debug --cpus 1 --memory 256 --with "$planted/leak.ko" \
		--with "$planted/freed.ko" "${@:2}" 2>&1) || status=$?
	echo "$log"
	((status == 123)) && grep -q "$1" <<<"$log"
}

check "memory that a module lost fails the run" reports 'unreferenced object' \
	--kmemleak sh -c 'insmod "$0" && rmmod leak' "$planted/leak.ko"
check "so does a use after free in a module" reports 'KASAN: slab-use-after-free in .*\[freed\]' \
	sh -c 'insmod "$0"' "$planted/freed.ko"
check "and one in the kernel's hrtimers" reports 'KASAN: slab-use-after-free in hrtimer_active' \
	sh -c 'insmod "$0" in_kernel=1' "$planted/freed.ko"
plan
