#!/bin/bash
# SPDX-License-Identifier: MIT
# This library, on a module that is built with another protocol number.
# needs: tests/mismatch module-6.12
# shellcheck disable=SC2317

set -o pipefail
. scripts/testing/tap.sh

tree=$(realpath -m "$BUILD/other-protocol")
remedy='install both from one release.*reload the module'

is_refused() {
	local module

	mkdir -p "$tree" && rm -rf "$tree"/{uapi,module,scripts} &&
		cp -pr Kbuild uapi module scripts "$tree" &&
		sed -i 's/TWHEEL_PROTOCOL/& + 1/' "$tree/module/core/setup.c" &&
		module=$(BUILD=build "$tree/scripts/module" 6.12) &&
		scripts/vm --module "$module" "$BUILD/tests/mismatch" | sed "s/: .*$remedy.*/: refused/" |
		diff - <(printf '%s: refused\n' open 'open if present' attach)
}

check 'another protocol is refused, and the message names the remedy' is_refused
plan
