#!/bin/bash
# SPDX-License-Identifier: MIT
# The guest runner itself: every other result rests on it reporting failures.
# length: long
# packages: cross vm-arm64
# needs: module-6.12
# shellcheck disable=SC2016,SC2317

. scripts/testing/tap.sh

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# exits STATUS VM-ARGUMENT...
exits() {
	local status=0

	scripts/vm "${@:2}" >"$tmp/out" 2>"$tmp/err" || status=$?
	echo "exit status $status"
	cat -v "$tmp/err"
	((status == $1))
}

# fails STATUS MESSAGE VM-ARGUMENT...
fails() {
	exits "$1" "${@:3}" && grep -q -- "$2" "$tmp/err" && [[ ! -s $tmp/out ]]
}

streams_and_status() {
	head -c 65536 /dev/urandom >"$tmp/bytes"
	exits 42 "$@" --no-module --with "$tmp/bytes" \
		sh -c 'cat "$0"; printf "a\nb" >&2; exit 42' "$tmp/bytes" &&
		cmp "$tmp/bytes" "$tmp/out" && cmp <(printf 'a\nb') "$tmp/err"
}

script_with_odd_arguments() {
	local arguments=('' 'two words' "it's" '"$HOME" `id` \ & *' $'new\nline' --kernel)

	printf '%s\n' '#!/usr/bin/env bash' 'printf "<%s>" "$PWD" "$TWHEEL_PROBE" "$@"' \
		>"$tmp/a script"
	chmod +x "$tmp/a script"
	TWHEEL_PROBE="a'b" exits 0 --no-module "$tmp/a script" "${arguments[@]}" &&
		cmp <(printf '<%s>' "$(pwd -P)" "a'b" "${arguments[@]}") "$tmp/out"
}

counted_guest_skips_idle_time() {
	exits 0 --no-module --counted --timeout 120 sleep 600
}

other_cpus_start_after_boot() {
	exits 0 --no-module --cpus 4 sh -c 'nproc; dmesg | grep -o "Brought up .*"' &&
		cmp <(printf '4\nBrought up 1 node, 1 CPU\n') "$tmp/out"
}

# Each of these would otherwise flip a static key while several CPUs run.
patching_is_over_before_they_start() {
	exits 0 --no-module dmesg && grep 'IPI shorthand broadcast: disabled' "$tmp/out" &&
		sed '/Brought up/q' "$tmp/out" | grep 'crng init done'
}

# The output must arrive while the guest runs, or this never gets to the signal.
signal_ends_the_guest() {
	local vm

	: >"$tmp/out"
	TMPDIR=$tmp scripts/vm --no-module --timeout 120 sh -c 'echo up; sleep 600' >"$tmp/out" &
	vm=$!
	until [[ -s $tmp/out ]]; do
		kill -0 "$vm" || return
		sleep 0.1
	done
	grep -qas "path=$tmp/twheel-v[m]" /proc/[0-9]*/cmdline && kill "$vm" || return
	wait "$vm"
	! grep -qas "path=$tmp/twheel-v[m]" /proc/[0-9]*/cmdline
}

# First, because a first run fetches what it needs, and says so on stderr.
check 'a program that succeeds passes' exits 0 --no-module true
check 'stdout, stderr and the exit status arrive apart and intact' streams_and_status
check 'a script gets its arguments, directory and variables' script_with_odd_arguments
check 'the counted guest skips idle time' counted_guest_skips_idle_time
check 'the guest boots on one CPU, and runs the program on all' other_cpus_start_after_boot
check 'the kernel has no patching left for when they start' patching_is_over_before_they_start
check 'CPUs that take turns are all there' exits 4 --no-module --take-turns --cpus 4 \
	sh -c 'exit "$(nproc)"'
check 'output is live, and a signal ends the guest' signal_ends_the_guest
check 'a hang fails' fails 124 'still running' --no-module --timeout 5 sleep 600
check 'a kernel warning fails' fails 123 'WARNING: planted' \
	--no-module sh -c 'echo "<4>WARNING: planted" >/dev/kmsg'
check 'a panic fails' fails 123 'Kernel panic' --no-module sh -c 'echo c >/proc/sysrq-trigger'
check 'a guest that stops early fails' fails 123 'stopped before' --no-module sh -c 'poweroff -f'
check 'a module that does not load fails' fails 122 insmod --module Makefile true
check 'a missing program is refused' fails 125 'no such program' ./no-such-program
check 'an unknown option is refused' fails 125 'unknown option' --colour true
check 'a bad number is refused' fails 125 'positive number' --cpus many true
check 'an unknown kernel is refused' fails 125 '--kernel is' --kernel 2.6 true
check 'a counted guest with two CPUs is refused' fails 125 'one CPU' --counted --cpus 2 true
check 'an unknown architecture is refused' fails 125 '--arch is' --arch vax true
check 'arm64 refuses another kernel' fails 125 'only --kernel 6.12' --arch arm64 --kernel rt true
check 'arm64 refuses an x86 program' fails 125 'not built for arm64' --arch arm64 /bin/true
check '--no-lse is refused on amd64' fails 125 'needs --arch arm64' --no-lse true
check 'on arm64 too, streams and status arrive intact' streams_and_status --arch arm64
check 'on arm64 too, a kernel warning fails' fails 123 'WARNING: planted' \
	--arch arm64 --no-module sh -c 'echo "<4>WARNING: planted" >/dev/kmsg'
plan
