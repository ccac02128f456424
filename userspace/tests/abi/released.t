#!/bin/bash
# SPDX-License-Identifier: MIT
# This library on the module of 1.0.0, which lacks the flags; and that library on this module.
# packages: contract history
# needs: tests/contract tests/objects tests/features module-6.12
# shellcheck disable=SC2016

set -euo pipefail

release=9c92ec4
tree=$(realpath -m "$BUILD/release-$release")

[[ -d $tree ]] || git archive --prefix="${tree##*/}/" "$release" | tar -C "${tree%/*}" -x
module=$(BUILD=build "$tree/scripts/module" 6.12)
MAKEFLAGS='' make -s -C "$tree" BUILD=build build/tests/contract build/tests/objects >&2
cc -D_GNU_SOURCE -Iuapi -Iuserspace/include -Iuserspace/tests/support -pthread -o "$tree/build/features" \
	userspace/tests/abi/features.c "$tree/build/lib/libtwheel.a"
# Either way round, a wheel on a wall clock is refused. It takes a program and the ways that it tries.
refuses='refuses() {
	for flags in 8 16; do
		[ "$("$1" $flags | grep -c "with flags: .*too old")" = "$2" ] || { "$1" $flags; exit 1; }
	done
}'

scripts/vm --module "$module" --with "$BUILD/tests/contract" --with "$BUILD/tests/objects" \
	--with "$BUILD/tests/features" sh -ec "$refuses"'; refuses "$0/features" 1
		for group in arming flags porting fork; do "$0/contract" --flags device $group; done
		"$0/objects" device' "$BUILD/tests"
# Its tests of the ioctls and the handle take the new flags for unknown ones.
scripts/vm --with "$tree/build/tests/contract" --with "$tree/build/tests/objects" \
	--with "$tree/build/features" sh -ec "$refuses"'; refuses "$0/../features" 2
		for group in arming order periods loop mapping sharing; do "$0/contract" device $group; done
		"$0/objects" device' "$tree/build/tests"
