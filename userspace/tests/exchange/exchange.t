#!/bin/bash
# SPDX-License-Identifier: MIT
# The module when its exchanges give up, as they may on arm64 without LSE atomics.
# needs: tests/jammed tests/torture module-unlucky

# shellcheck disable=SC2016
exec scripts/vm --module "$BUILD/module/unlucky/twheel.ko" --cpus 4 --memory 512 --timeout 600 \
	--with "$BUILD/tests/jammed" --with "$BUILD/tests/torture" sh -c '
	"$0/jammed" || exit
	test=0
	for flags in none blind any-order both; do
		"$0/torture" --flags $flags --seconds 2 >&2 || printf "not "
		echo "ok $((test += 1)) - torture with flags $flags"
	done
	echo 1..$test' "$BUILD/tests"
