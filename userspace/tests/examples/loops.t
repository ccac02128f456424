#!/bin/bash
# SPDX-License-Identifier: MIT
# The examples that only set timers and print them as they fire.
# tier: quick
# packages: examples
# needs: example-programs module-6.12
# shellcheck disable=SC2317

if [[ ${1:-} != guest ]]; then
	# Only the part of Python's library that the example loads.
	mapfile -t python < <(/usr/bin/python3 -S -c 'import asyncio, fcntl, os, struct, sys
for module in list(sys.modules.values()):
    for path in getattr(module, "__file__", ""), getattr(module, "__cached__", ""):
        if path and os.path.exists(path):
            print("--with", path, sep="\n")')
	exec scripts/vm --with "$BUILD/examples" --with userspace/examples/raw-asyncio.py \
		"${python[@]}" --with scripts/testing/tap.sh "$0" guest "$BUILD/examples"
fi

. scripts/testing/tap.sh
set -o pipefail

counts_down() {
	timeout 120 "$1" | awk '{ print; bad += $2 != NR || $5 < 100 * NR } END { exit bad || NR != 3 }'
}

says_hello() {
	local output

	output=$(timeout 120 "$1") && [[ $output == $'timer 2 fired\ntimer 0 fired' ]]
}

ends_both_sessions() {
	local output

	output=$(timeout 120 "$1") && [[ $output == $'silent timed out\nbusy timed out' ]]
}

check "sessions ends the silent session, and then the busy one" ends_both_sessions "$2/sessions"
check "hello moves one timer and cancels another" says_hello "$2/hello"
for program in "$2"/{loop-libuv,loop-libevent,loop-liburing,raw-ioctl} \
	userspace/examples/raw-asyncio.py; do
	check "${program##*/} fires three timers in order, none early" counts_down "$program"
done
plan
