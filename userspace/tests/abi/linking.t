#!/bin/bash
# SPDX-License-Identifier: MIT
# The library from C++, its exported names, and its builds for other processors.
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

needs_only_libc() {
	readelf --dynamic "$1" | sed -n '/ld-linux/d; s/.*(NEEDED).*\[\(.*\)\]/\1/p' | diff <(echo libc.so.6) -
}

# The 486 stands for armel and mipsel, which lack the same instruction.
is_refused_without_wide_exchange() {
	MAKEFLAGS='' make BUILD="$tmp" CC=i686-linux-gnu-gcc CFLAGS=-march=i486 "$tmp/lib/libtwheel.so" 2>&1 |
		grep 'error.*needs a processor with a 64-bit compare-exchange'
}

check 'a C++11 program builds, links and runs' runs_as_cplusplus c++11
check 'a C++20 program builds, links and runs' runs_as_cplusplus c++20
check 'the shared library exports just what twheel.h declares' \
	exports_the_header "$BUILD/lib/libtwheel.so"
check 'so does the one built for arm64' is_for_arm64 "$BUILD/arm64/lib/libtwheel.so"
check 'the library needs only libc' needs_only_libc "$BUILD/lib/libtwheel.so"
check 'on arm64 too' needs_only_libc "$BUILD/arm64/lib/libtwheel.so"
check 'a processor with no 64-bit exchange is refused, with the reason' is_refused_without_wide_exchange
plan
