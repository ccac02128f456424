#!/bin/bash
# SPDX-License-Identifier: MIT
# The instructions of a start by twheel.hpp against those of one by twheel.h, which it logs.
# packages: cplusplus clang callgrind
# needs: lib/libtwheel.a
# shellcheck disable=SC2317

. scripts/testing/tap.sh

out=$BUILD/tests/cplusplus/cost
starts=100000
# To load the timer's pointer, and to take a negative time as 0.
most_added=4

# instructions FUNCTION: for each call, with all that it calls.
instructions() {
	valgrind --quiet --tool=callgrind --toggle-collect="$1" --callgrind-out-file="$out.counts" "$out" &&
		awk -v starts=$starts '/^totals:/ { printf "%.0f", $2 / starts }' "$out.counts"
}

mkdir -p "${out%/*}"
for compiler in g++ clang++; do
	check "it builds with $compiler" "$compiler" -std=c++17 -O2 -Wall -Werror -Iuapi -Iuserspace/include \
		-o "$out" userspace/tests/cplusplus/cost.cc "$BUILD/lib/libtwheel.a"
	c=$(instructions start_in_c)
	cxx=$(instructions start_in_cxx)
	echo "# $compiler: $c instructions by twheel.h, $cxx by twheel.hpp"
	check "a start adds at most $most_added instructions" \
		test "$c" -gt 0 -a "$cxx" -gt 0 -a "$cxx" -le $((c + most_added))
done
plan
