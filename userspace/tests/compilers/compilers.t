#!/bin/bash
# SPDX-License-Identifier: MIT
# The programs as distributions build them: by GCC with link-time optimisation, and by clang.
# variants: lto clang
# packages: clang contract tools
# needs: %/programs %/tests/contract-shared %/tests/objects
# shellcheck disable=SC2317

set -o pipefail
. scripts/testing/tap.sh

export BUILD=$BUILD/$1
archive=$BUILD/install/libtwheel.a
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# global_names FILE [OPTION]: not DW.ref, which all code with cleanup handlers shares.
global_names() {
	nm --extern-only --defined-only "$@" |
		awk 'NF == 3 && $2 != "A" && $3 !~ /^DW\.ref\./ { print $3 }' | sed 's/@.*//' | sort
}

archive_exports_only_the_calls() {
	global_names "$archive" >"$tmp/names" && grep -x twheel_open "$tmp/names" &&
		global_names "$BUILD/lib/libtwheel.so" --dynamic | diff "$tmp/names" -
}

# links_with COMPILER: without the plugin that reads intermediate code.
links_with() {
	"$1" -fno-lto -Iuapi -Iuserspace/include userspace/examples/hello.c "$archive" \
		-o "$tmp/hello"
}

check 'the static library to be installed exports only the calls' archive_exports_only_the_calls
check 'GCC links a program with it' links_with gcc
check 'clang links a program with it' links_with clang
plan
scripts/check
