#!/bin/bash
# SPDX-License-Identifier: MIT
# This library, on a module that is built with another protocol number, and on one that a
# device cgroup denies it.
# needs: tests/mismatch module-6.12
# shellcheck disable=SC2317

set -o pipefail
. scripts/testing/tap.sh

tree=$(realpath -m "$BUILD/other-protocol")
remedy='install both from one release.*reload the module'
falls_back='open if permitted: engine 1'

is_refused() {
	local module

	mkdir -p "$tree" && rm -rf "$tree"/{uapi,module,scripts} &&
		cp -pr Kbuild uapi module scripts "$tree" &&
		sed -i 's/TWHEEL_PROTOCOL/& + 1/' "$tree/module/core/setup.c" &&
		module=$(BUILD=build "$tree/scripts/module" 6.12) &&
		scripts/vm --module "$module" "$BUILD/tests/mismatch" | sed "s/: .*$remedy.*/: refused/" |
		diff - <(printf '%s: refused\n' open 'open if present' attach; echo "$falls_back")
}

# Version 1 of the controller needs no BPF program. With no descriptor, attaching says nothing.
# shellcheck disable=SC2016
is_denied() {
	scripts/vm --take-turns --with "$BUILD/tests/mismatch" sh -ec '
		mkdir /devices && mount -t cgroup -o devices none /devices
		mkdir /devices/denied && echo a >/devices/denied/devices.deny
		echo $$ >/devices/denied/tasks
		cat /dev/twheel 2>&1 | grep -o "not permitted"
		"$0"' "$BUILD/tests/mismatch" | sed '/^attach/d; s/: .* is forbidden.*/: refused/' |
		diff - <(printf '%s\n' 'not permitted' {open,'open if present'}': refused' "$falls_back")
}

check 'another protocol is refused, and the message names the remedy' is_refused
check 'a device cgroup refuses root, unless the process engine will do' is_denied
plan
