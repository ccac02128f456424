#!/bin/bash
# SPDX-License-Identifier: MIT
# twheel.hpp on each engine, with no warning. A variant is COMPILER-STANDARD, built plainly and
# with each sanitizer; "brief" is gcc-20 with only ASan and UBSan.
# variants: brief gcc-17 gcc-20 clang-17 clang-20
# tier(brief): quick
# packages: cplusplus
# packages(clang-17 clang-20): clang
# needs: asan/lib/libtwheel.a module-6.12
# needs(gcc-17 gcc-20 clang-17 clang-20): lib/libtwheel.so tsan/lib/libtwheel.a
# shellcheck disable=SC2317

. scripts/testing/tap.sh

here=userspace/tests/cplusplus
out=$(realpath -m "$BUILD/tests/cplusplus/$1")
lib=$(realpath -m "$BUILD/lib")
ways=(plain asan tsan)
[[ $1 != brief ]] || { ways=(asan); set -- gcc-20; }
compiler=g++
[[ $1 != clang-* ]] || compiler=clang++
compile=("$compiler" "-std=c++${1#*-}" -Wall -Wextra -pedantic -Werror -pthread
	-Iuapi -Iuserspace/include -I"$out")

build() {
	local flags

	case $1 in
	plain) flags=(-O2 -L"$lib" -ltwheel "-Wl,-rpath,$lib") ;;
	asan) flags=('-fsanitize=address,undefined,float-cast-overflow' -fno-sanitize-recover=all) ;;&
	tsan) flags=(-fsanitize=thread) ;;&
	*) flags+=("$BUILD/$1/lib/libtwheel.a") ;;
	esac
	"${compile[@]}" -o "$out/$1" "$here/main.cc" "${flags[@]}"
}

# Programs are built with more warnings than the tests are.
is_quiet_when_strict() {
	"${compile[@]}" -fsyntax-only -Wshadow -Wconversion -Wsign-conversion -Wold-style-cast \
		-Wcast-qual -Wundef userspace/examples/sessions.cc
}

aborts_without_exceptions() {
	"${compile[@]}" -fno-exceptions -fno-rtti -o "$out/no-exceptions" "$here/no-exceptions.cc" \
		-L"$lib" -ltwheel "-Wl,-rpath,$lib" || return
	"$out/no-exceptions" 2>"$out/message"
	(($? == 134)) && grep -x 'twheel_timer_start_after: Invalid argument' "$out/message"
}

rm -rf "$out"
mkdir -p "$out"
check "the guide's fragments are all run" \
	userspace/tests/snippets/extract cpp "$out" "$here/guide.hpp" docs/guide.md
for way in "${ways[@]}"; do
	check "the tests build ($way)" build "$way"
	for engine in process manual; do
		check "they pass on the $engine engine ($way)" "$out/$way" "$engine"
	done
	# clang's ThreadSanitizer needs instructions that the guest's processor lacks.
	[[ $compiler-$way != clang++-tsan ]] || continue
	check "they pass on the device ($way)" scripts/vm "$out/$way" device
done
if [[ ${ways[0]} == plain ]]; then
	check 'the header is quiet under stricter warnings' is_quiet_when_strict
	check 'without exceptions, a failure aborts and says why' aborts_without_exceptions
fi
plan
