#!/bin/bash
# SPDX-License-Identifier: MIT
# The library among a program's other machinery: C++ exceptions, threads that exit, dlclose(),
# and LeakSanitizer. Those that depend on the engine run on each.
# tier: quick
# packages: cplusplus
# needs: lib/libtwheel.so lib/libtwheel.a module-6.12
# shellcheck disable=SC2317

. scripts/testing/tap.sh

here=userspace/tests/runtime
out=$(realpath -m "$BUILD/tests/runtime")
lib=$(realpath "$BUILD/lib")
flags=(-O2 -g -Wall -Werror -pthread -D_GNU_SOURCE -Iuapi -Iuserspace/include)
shared=(-L"$lib" -ltwheel "-Wl,-rpath,$lib")

build() {
	mkdir -p "$out" &&
		g++ "${flags[@]}" -o "$out/throw-shared" "$here/throw.cc" "${shared[@]}" &&
		g++ "${flags[@]}" -o "$out/throw-static" "$here/throw.cc" "$lib/libtwheel.a" &&
		gcc "${flags[@]}" -o "$out/exit" "$here/exit.c" "${shared[@]}" &&
		gcc "${flags[@]}" -o "$out/unload" "$here/unload.c" &&
		gcc "${flags[@]}" -o "$out/no-mutex" "$here/no-mutex.c" "$lib/libtwheel.a" \
			-Wl,--wrap=pthread_mutex_lock,--wrap=pthread_mutex_trylock &&
		gcc "${flags[@]}" -fsanitize=leak -o "$out/leaks" "$here/leaks.c" "${shared[@]}"
}

# reports COUNT ARGUMENT: LeakSanitizer finds that many leaks.
reports() {
	local output

	output=$("$out/leaks" "$2" 2>&1)
	echo "$output"
	[[ $output == *live* && $(sed -n 's/^SUMMARY.* in \([0-9]*\) allocation.*/\1/p' <<<"$output") == "$1" ]]
}

check 'the programs build' build
for engine in process manual; do
	check "an exception passes through a dispatch ($engine)" "$out/throw-shared" "$engine"
	check "and with the static library ($engine)" "$out/throw-static" "$engine"
	check "a C program's thread may exit in a callback ($engine)" "$out/exit" "$engine"
	check "a one-thread wheel takes no mutex ($engine)" "$out/no-mutex" "$engine"
	check "unloading the library leaves nothing ($engine)" \
		"$out/unload" "$engine" "$lib/libtwheel.so"
done
# shellcheck disable=SC2016
check 'all of those on the device' scripts/vm --with "$out" --with "$lib" sh -ec \
	'for name in throw-shared throw-static exit no-mutex unload; do "$0/$name" device "$1"; done' \
	"$out" "$lib/libtwheel.so"
check 'LeakSanitizer sees 50,000 live objects' reports '' live
check 'and reports one that was destroyed and not freed' reports 1 forgotten
plan
