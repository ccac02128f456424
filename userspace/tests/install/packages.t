#!/bin/bash
# SPDX-License-Identifier: MIT
# The Debian packages, from make deb to purging them, and an upgrade under a live wheel, on Linux 6.1.
# length: long
# packages: tools deb package-test
# needs: module-6.1
# shellcheck disable=SC2016,SC2317

. userspace/tests/install/scratch-root.sh

packages=(twheel-dkms libtwheel1 libtwheel-dev twheel-tools)
# The packages to upgrade from are this tree's, under a lower number.
old_version=1.0.99

packages_build_with_the_headers_version() {
	local package

	MAKEFLAGS='' make BUILD="$tmp" deb || return
	for package in "${packages[@]}"; do
		ls "$tmp/deb/${package}_${version}_"*.deb || return
	done
}

# packages_install DIRECTORY
packages_install() {
	rm -f "$root"/srv/*.deb && cp "$1"/*.deb "$root/srv" && in_root dpkg --install --recursive /srv
}

# Debian's headers for i386, and our own kernel's under the name of one that is too old.
add_unfit_kernels() {
	local tree

	tree=$(scripts/guest/unpack i386-headers linux-headers-686-pae:i386) &&
		mkdir "$root"/lib/modules/{6.1.0-686-pae,5.10.0-amd64} &&
		cp -a "$tree"/usr/src/linux-headers-*-686-pae "$root/lib/modules/6.1.0-686-pae/build" &&
		ln -s "$headers" "$root/lib/modules/5.10.0-amd64/build"
}

# kernel_arrives RELEASE: what the package of its headers runs.
kernel_arrives() {
	in_root /etc/kernel/header_postinst.d/dkms "$1"
}

is_passed_over() {
	kernel_arrives "$1" && ! find "$root/lib/modules/$1" -name 'twheel*' | grep . &&
		rm -r "${root:?}/lib/modules/$1"
}

fit_kernel_gets_the_module() {
	in_root dkms uninstall -k "$release" "twheel/$version" && kernel_arrives "$release" &&
		dkms_installed_a_signed_module
}

keep_for_the_upgrade() {
	mkdir "$root/opt/upgrade" && cp "$(installed_module)" "$tmp"/deb/*.deb "$root/opt/upgrade" &&
		rm "$root"/opt/upgrade/*-dbgsym_*
}

old_packages_install() {
	mkdir "$tmp/old" && tar -C "$tmp/old" --strip-components=1 -xf "$tmp"/deb/twheel_*.tar.* &&
		rm -r "$tmp/old/debian" &&
		sed -i "s/${version//./\\.}/$old_version/" \
			"$tmp"/old/{CHANGELOG.md,module/main.c,userspace/include/twheel.h} &&
		MAKEFLAGS='' DEB_BUILD_OPTIONS='noautodbgsym nocheck' make -C "$tmp/old" BUILD=build deb &&
		packages_install "$tmp/old/build/deb"
}

holder_compiles() {
	cp userspace/tests/install/holder.c "$root/opt/upgrade" &&
		in_root sh -ec 'cd /opt/upgrade
			gcc -Wall -Werror holder.c $(pkg-config --cflags --libs twheel) -o holder'
}

purging_removes_everything() {
	in_root dpkg --purge "${packages[@]}" {libtwheel1,twheel-tools}-dbgsym && nothing_is_left
}

use_kernel 6.1
check 'make deb builds four packages' packages_build_with_the_headers_version
check 'lintian has no error or warning' lintian --fail-on error,warning "$tmp"/deb/*.changes
check 'a scratch root is made' make_root build tools cplusplus
check 'it gets two kernels that the module does not suit' add_unfit_kernels
check 'the packages install' packages_install "$tmp/deb"
check 'DKMS has built, signed and installed the module' dkms_installed_a_signed_module
check 'a 32-bit kernel that comes later is passed over' is_passed_over 6.1.0-686-pae
check 'so is a kernel before 6.1' is_passed_over 5.10.0-amd64
check 'a kernel that suits gets the module' fit_kernel_gets_the_module
check 'the group is a system group' grep -E '^twheel:x:[0-9]{3}:' "$root/etc/group"
check "the README's example compiles with pkg-config alone" example_compiles_with_pkg_config_alone
check 'so does the example in C++' cplusplus_example_compiles
check 'man finds every page' man_finds_every_page
run_guest packages
guest_status=$?
check 'the packages and their module are kept for the upgrade' keep_for_the_upgrade
check 'purging removes the module and every file' purging_removes_everything
check "the packages of $old_version build and install" old_packages_install
check 'a program compiles with them' holder_compiles
plan
boot guest-upgrade "$old_version" "$version" || guest_status=$?
exit "$guest_status"
