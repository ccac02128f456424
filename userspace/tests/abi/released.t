#!/bin/bash
# SPDX-License-Identifier: MIT
# This library on the module of 1.0.0, which lacks the flags; and that library on this module.
# packages: contract history
# needs: tests/contract tests/objects module-6.12
# shellcheck disable=SC2016

set -euo pipefail

release=9c92ec4
tree=$(realpath -m "$BUILD/release-$release")

[[ -d $tree ]] || git archive --prefix="${tree##*/}/" "$release" | tar -C "${tree%/*}" -x
module=$(BUILD=build "$tree/scripts/module" 6.12)
MAKEFLAGS='' make -s -C "$tree" BUILD=build build/tests/contract build/tests/objects >&2

scripts/vm --module "$module" --with "$BUILD/tests/contract" --with "$BUILD/tests/objects" \
	sh -ec 'for group in arming flags porting fork; do "$0/contract" --flags device $group; done
		"$0/objects" device' "$BUILD/tests"
# Its tests of the ioctls and the handle take the new flags for unknown ones.
scripts/vm --with "$tree/build/tests/contract" --with "$tree/build/tests/objects" \
	sh -ec 'for group in arming order periods loop mapping sharing; do "$0/contract" device $group; done
		"$0/objects" device' "$tree/build/tests"
