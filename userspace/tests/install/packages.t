#!/bin/bash
# SPDX-License-Identifier: MIT
# The Debian packages, from make deb to purging them, on Linux 6.1.
# length: long
# packages: tools deb package-test
# needs: module-6.1
# shellcheck disable=SC2317

. userspace/tests/install/scratch-root.sh

packages=(twheel-dkms libtwheel1 libtwheel-dev twheel-tools)

packages_build_with_the_headers_version() {
	local package

	MAKEFLAGS='' make BUILD="$tmp" deb || return
	for package in "${packages[@]}"; do
		ls "$tmp/deb/${package}_${version}_"*.deb || return
	done
}

packages_install() {
	cp "$tmp"/deb/*.deb "$root/srv" && in_root dpkg --install --recursive /srv
}

purging_removes_everything() {
	in_root dpkg --purge "${packages[@]}" {libtwheel1,twheel-tools}-dbgsym && nothing_is_left
}

use_kernel 6.1
check 'make deb builds four packages' packages_build_with_the_headers_version
check 'lintian has no error or warning' lintian --fail-on error,warning "$tmp"/deb/*.changes
check 'a scratch root is made' make_root build tools
check 'the packages install' packages_install
check 'DKMS has built, signed and installed the module' dkms_installed_a_signed_module
check 'the group is a system group' grep -E '^twheel:x:[0-9]{3}:' "$root/etc/group"
check "the README's example compiles with pkg-config alone" example_compiles_with_pkg_config_alone
check 'man finds every page' man_finds_every_page
run_guest packages
guest_status=$?
check 'purging removes the module and every file' purging_removes_everything
plan
exit "$guest_status"
