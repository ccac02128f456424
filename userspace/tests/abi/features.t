#!/bin/bash
# SPDX-License-Identifier: MIT
# This library, on modules that are built to offer fewer features, or more.
# needs: tests/features module-6.12
# shellcheck disable=SC2317

. scripts/testing/tap.sh

tree=$(realpath -m "$BUILD/aged")

# on_module_with REPLACEMENT FEATURES OUTCOME: REPLACEMENT stands for the mapped table's bit.
on_module_with() {
	local module

	mkdir -p "$tree" && rm -rf "$tree"/{uapi,module,scripts} &&
		cp -pr Kbuild uapi module scripts "$tree" &&
		sed -i "s/TWHEEL_FEATURE_MAP/$1/" "$tree/module/core/setup.c" &&
		module=$(BUILD=build "$tree/scripts/module" 6.12) &&
		scripts/vm --module "$module" "$BUILD/tests/features" |
		diff - <(printf '%s\n' "features: $2" {open,'open if present',attach}": $3")
}

check 'a module that lacks a needed feature is refused, with advice' \
	on_module_with 0 0x1fd 'the twheel module is too old for this library: upgrade the module'
check 'a module with a feature that is unknown here is accepted' \
	on_module_with '& | 1ULL << 63' 0x80000000000001ff 'timer 7 fired'
plan
