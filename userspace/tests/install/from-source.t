#!/bin/bash
# SPDX-License-Identifier: MIT
# A fresh clone, from make install to make uninstall, on Linux 6.12. What has not
# been committed is not tested here.
# length: long
# packages: package-test
# needs: module-6.12
# shellcheck disable=SC2317

. userspace/tests/install/scratch-root.sh

local_files() {
	find "$root/usr/local" | sort
}

fresh_clone_installs() {
	local_files >"$tmp/before" &&
		git clone --no-hardlinks . "$root/srv/checkout" &&
		in_root make -C /srv/checkout -j"$(nproc)" install >"$root/opt/advice"
}

# Those for a running system are left to the guest, and DKMS is told its kernel.
printed_commands_work() {
	sed -En "/udevadm|modprobe/d; s/ dkms .*/& -k $release/; s/^    //p" "$root/opt/advice" |
		in_root bash -ex
}

module_has_btf() {
	readelf --sections "$(installed_module)" | grep -F .BTF
}

uninstall() {
	in_root make -C /srv/checkout uninstall 2>&1
}

uninstall_waits_for_dkms() {
	! uninstall >"$tmp/refusal" && grep "dkms remove --all twheel/$version" "$tmp/refusal" &&
		[[ -e $root/usr/local/bin/twheelctl ]]
}

uninstall_removes_everything() {
	in_root dkms remove --all "twheel/$version" && uninstall && nothing_is_left &&
		local_files | diff "$tmp/before" - && ! in_root ldconfig -p | grep twheel
}

use_kernel 6.12
check 'a scratch root is made' make_root build tools cplusplus
check 'a fresh clone installs' fresh_clone_installs
check 'the commands that make install prints work' printed_commands_work
check 'DKMS has built, signed and installed the module' dkms_installed_a_signed_module
check 'the module has BTF' module_has_btf
check "the README's example compiles with pkg-config alone" example_compiles_with_pkg_config_alone
check 'so does the example in C++' cplusplus_example_compiles
check 'man finds every page' man_finds_every_page
run_guest source
guest_status=$?
check 'make uninstall refuses while DKMS uses the source' uninstall_waits_for_dkms
check 'make uninstall then removes every file' uninstall_removes_everything
plan
exit "$guest_status"
