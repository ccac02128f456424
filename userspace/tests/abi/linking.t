#!/bin/bash
# SPDX-License-Identifier: MIT
# The library from C++, its exported names, and its build for arm64.
# packages: cplusplus cross
# needs: lib/libtwheel.so arm64/lib/libtwheel.a arm64/lib/libtwheel.so module-arm64
# shellcheck disable=SC2317

. scripts/testing/tap.sh

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

runs_as_cplusplus() {
	g++ -std="$1" -Wall -Wextra -Wpedantic -Werror -Iuapi -Iuserspace/include \
		-o "$tmp/program" userspace/tests/abi/cplusplus.cc -L"$BUILD/lib" -ltwheel &&
		LD_LIBRARY_PATH=$BUILD/lib "$tmp/program"
}

# exports_the_header LIBRARY: the compiler lists what twheel.h declares.
exports_the_header() {
	gcc -Iuapi -fsyntax-only -aux-info "$tmp/declared" -x c userspace/include/twheel.h &&
		diff <(sed -En 's/.* extern [^(]*\b(twheel_\w+) \(.*/\1/p' "$tmp/declared" | sort -u) \
			<(nm -D --defined-only "$1" | awk '$2 != "A" { print $3 }' | cut -d@ -f1 | sort)
}

is_for_arm64() {
	readelf -h "$1" | grep AArch64 && exports_the_header "$1"
}

check 'a C++11 program builds, links and runs' runs_as_cplusplus c++11
check 'a C++20 program builds, links and runs' runs_as_cplusplus c++20
check 'the shared library exports just what twheel.h declares' \
	exports_the_header "$BUILD/lib/libtwheel.so"
check 'so does the one built for arm64' is_for_arm64 "$BUILD/arm64/lib/libtwheel.so"
plan
