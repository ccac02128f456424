#!/bin/bash
# SPDX-License-Identifier: MIT
# A plain kbuild of the installed sources follows the headers, not their version:
# 6.1 is given the newer helpers, as a distribution's backport would.
# shellcheck disable=SC2317

. scripts/testing/tap.sh

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

headers=$(realpath "$(scripts/kernel 6.1)/build") || exit
common=$(sed -n 's|^include \(.*\)/Makefile$|\1|p' "$headers/Makefile")
cp -rs "$headers" "$tmp/headers"
cp -rs "$common" "$tmp/common"
rm "$tmp/headers/Makefile" "$tmp/common/Makefile"
cp "$common/Makefile" "$tmp/common/"
echo "include $tmp/common/Makefile" >"$tmp/headers/Makefile"
mkdir "$tmp/twheel"
cp -r Kbuild module uapi "$tmp/twheel"

# backport HEADER DECLARATION...: not inline, so that a call of one shows in the object.
backport() {
	rm "$tmp/common/include/$1"
	printf '%s\n' "${@:2}" | cat "$common/include/$1" - >"$tmp/common/include/$1"
}

# calls OBJECT FUNCTION
calls() {
	env -i PATH="$PATH" make -s -C "$tmp/headers" M="$tmp/twheel" KCFLAGS=-Werror "$1" &&
		nm --undefined-only "$tmp/twheel/$1" | grep -w "$2"
}

backport linux/mm.h \
	'void vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear);' \
	'void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags);'
check 'backported vm_flags helpers are used, and do not collide' calls module/mmap.o vm_flags_set
check 'what was not backported is done the old way' calls module/alarm.o hrtimer_init

backport linux/hrtimer.h 'void hrtimer_setup(struct hrtimer *timer,
	enum hrtimer_restart (*function)(struct hrtimer *), clockid_t clock, enum hrtimer_mode mode);'
check 'a backported hrtimer_setup is used' calls module/alarm.o hrtimer_setup
plan
