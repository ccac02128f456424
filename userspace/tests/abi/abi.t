#!/bin/bash
# SPDX-License-Identifier: MIT
# The numbers, layouts and symbols that compiled programs rely on.
# packages: cross
# needs: lib/libtwheel.so
# shellcheck disable=SC2317

set -o pipefail
. scripts/testing/tap.sh

pins=userspace/tests/abi
library=$BUILD/lib/libtwheel.so

# holds COMPILER FILE
holds() {
	"$1" -std=gnu11 -fsyntax-only -Wall -Wpadded -Werror -Iuapi -Iuserspace/include \
		"$pins/$2"
}

# Each constant of a header, and each "STRUCT, MEMBER", as a pin would name it.
names_in() {
	awk '
		/^#define TWHEEL_[A-Z0-9_]*[A-Z0-9][ \t(]/ { sub(/\(.*/, "", $2); print $2 }
		/^\tTWHEEL_ZEROED_/ { sub(/TWHEEL_ZEROED_\(/, ""); sub(/\);/, ";") }
		/^\tTWHEEL_/ { print $1 }
		/^}/ { type = "" }
		type && /^\t[a-z_].*;/ { sub(/(\[|;|\)\().*/, ""); sub(/.*[ *]/, ""); print type ", " $0 }
		/^struct .*{$/ { type = $2; print "SIZE(" type }
	' "$1"
}

# is_all_pinned HEADER FILE
is_all_pinned() {
	local name names status=0

	names=$(names_in "$1" | grep -vx TWHEEL_VERSION) || return
	while read -r name; do
		grep -qwF -- "$name" "$pins/$2" || { echo "$name has no pin"; status=1; }
	done <<<"$names"
	return "$status"
}

has_its_soname() {
	readelf --dynamic "$library" | grep -F 'Library soname: [libtwheel.so.1]'
}

exports_what_is_listed() {
	nm --dynamic --defined-only --format=just-symbols "$library" | LC_ALL=C sort |
		diff <(sed '/^#/d' "$pins/exports") -
}

for compiler in gcc i686-linux-gnu-gcc aarch64-linux-gnu-gcc; do
	check "the kernel's interface is unchanged for $compiler" holds "$compiler" kernel.c
	check "the library's interface is unchanged for $compiler" holds "$compiler" library.c
	check "what twheelctl reads is unchanged for $compiler" holds "$compiler" debug-format.c
done
check "all of the kernel's interface is pinned" is_all_pinned uapi/linux/twheel.h kernel.c
check "all of the library's interface is pinned" is_all_pinned userspace/include/twheel.h library.c
check 'the soname is unchanged' has_its_soname
check 'the versioned exports are unchanged' exports_what_is_listed
plan
