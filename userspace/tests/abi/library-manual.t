#!/bin/bash
# SPDX-License-Identifier: MIT
# libtwheel(3) declares and describes the calls that the library exports, and no others.
# tier: quick
# needs: lib/libtwheel.so
# shellcheck disable=SC2317

. scripts/testing/tap.sh

exported() {
	nm --dynamic --defined-only "$BUILD/lib/libtwheel.so" |
		sed -n 's/.* T \(twheel_[a-z_]*\).*/\1/p' | sort
}

# listed BEFORE AFTER: the names that stand between these patterns.
listed() {
	sed -n "/^.Ft typedef/{n;d}; s/^$1 \(twheel_[a-z_]*\)$2/\1/p" docs/man/libtwheel.3 | sort
}

check "the library exports calls" grep -qx twheel_open <(exported)
check "the synopsis has each of them" diff <(exported) <(listed .Fn ' ".*')
check "the description has each of them" diff <(exported) <(listed '.It Fn' '$')
plan
