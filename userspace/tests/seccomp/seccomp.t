#!/bin/bash
# SPDX-License-Identifier: MIT
# The library's tests, under a filter that is made from the table in docs/installing.md.
# variants: process manual device
# length(device): long
# packages: contract seccomp
# needs: seccomp-programs
# needs(device): module-6.12
# shellcheck disable=SC2016,SC2317

set -o pipefail
. scripts/testing/tap.sh

engine=$1
programs=$BUILD/seccomp/tests
table=$(sed -n '/^### seccomp/,/^## /s/^| \(`[^|]*\) |.*/\1/p' docs/installing.md |
	grep -o '[a-z0-9_]\+' | sort -u)

# confined CALLS PROGRAM ARGUMENT...
confined() {
	local guest=()

	# One CPU is quicker, as the tests and confine take turns.
	[[ $engine != device ]] ||
		guest=(scripts/vm --cpus 1 --memory 512 --timeout 900 --with "$programs/$2")
	"${guest[@]}" "$programs/confine" "$1" "$programs/$2" "${@:3}"
}

# The tests and the loader make this call too, long before the library does.
notices_a_missing_call() {
	local output

	! output=$(confined "$(grep -vx close <<<"$table")" contract "$engine" handle 2>&1) &&
		grep "lacks close, which [a-z_]* calls" <<<"$output"
}

# For the paths that no test takes: libc's wrappers that it imports, and its uses of syscall().
has_each_call_in_the_source() {
	{
		nm --undefined-only --format=just-symbols "$BUILD/seccomp/lib/libtwheel.a"
		grep -rhoP '\bSYS_\K\w+' userspace/lib
	} | sed 's/^open64$/openat/; s/^eventfd$/&2/; s/64$//' | sort -u |
		comm -12 - <(cc -dM -E -include sys/syscall.h - </dev/null |
			sed -n 's/^#define SYS_\(\w*\) .*/\1/p' | sort) |
		comm -3 - <(grep -vx 'restart_syscall\|sysinfo' <<<"$table") | diff /dev/null -
}

check 'the table has the calls that the source names, and no others' has_each_call_in_the_source
check 'a call that the table lacks is noticed' notices_a_missing_call
plan
confined "$table" contract "$engine" && confined "$table" objects "$engine"
