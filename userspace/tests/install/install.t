#!/bin/bash
# SPDX-License-Identifier: MIT
# What make install writes under a DESTDIR, and what make uninstall takes away.
# packages: tools package-test cplusplus
# needs: installed-programs
# shellcheck disable=SC2317

. scripts/testing/tap.sh

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
stage=$tmp/stage
lib=$stage/usr/local/lib
unset PREFIX LIBDIR

# staged TARGET [SETTING...]
staged() {
	make -s DESTDIR="$stage" "$@"
}

# Even for a root whose umask hides all that it writes.
files_are_in_the_prefix_and_readable() {
	(umask 077 && staged install) &&
		! find "$stage" ! -type d ! -path "$stage/usr/local/*" | grep . &&
		! find "$stage" ! -perm -444 -o -xtype l | grep .
}

# Each symbol that the shared library defines, as NAME@@VERSION.
exported() {
	nm --dynamic --defined-only "$lib/libtwheel.so" | awk '$2 != "A" { print $3 }'
}

calls() {
	exported | sed 's/@.*//' | sort
}

soname_leads_to_the_library() {
	readelf -d "$lib/libtwheel.so.1" | grep 'SONAME.*\[libtwheel\.so\.1\]'
}

only_versioned_calls_are_exported() {
	exported | grep -q '^twheel_open@@' && ! exported | grep -v '^twheel_[a-z_]*@@TWHEEL_[0-9.]*$'
}

# DW.ref is the compiler's, and is shared by all code that has cleanup handlers.
archive_exports_the_same() {
	nm --extern-only --defined-only "$lib/libtwheel.a" |
		awk 'NF == 3 && $3 !~ /^DW\.ref\./ { print $3 }' | sort | diff <(calls) -
}

cplusplus_example_compiles() {
	g++ -I"$stage/usr/local/include" userspace/examples/sessions.cc -L"$lib" -ltwheel -o "$tmp/sessions"
}

every_call_has_a_page() {
	calls | xargs man --manpath="$stage/usr/local/share/man" --where
}

uninstall_after_two_installs_leaves_nothing() {
	staged install && staged uninstall && rmdir "$stage"
}

uninstall_keeps_what_is_not_ours() {
	mkdir -p "$stage/usr/local/bin" && staged install && touch "$lib/pkgconfig/other.pc" &&
		staged uninstall &&
		diff <(printf '%s\n' bin lib lib/pkgconfig lib/pkgconfig/other.pc) \
			<(find "$stage/usr/local" -mindepth 1 -printf '%P\n' | LC_ALL=C sort)
}

other_paths_work() {
	local stage="$tmp/it's staged" prefix='/opt/two words'

	staged install PREFIX="$prefix/" LIBDIR="$prefix/lib64" | grep /etc/udev/rules.d &&
		PKG_CONFIG_PATH=$stage$prefix/lib64/pkgconfig pkg-config --cflags --libs twheel |
		xargs printf '%s\n' |
			diff <(printf '%s\n' "-I$prefix/include" "-L$prefix/lib64" -ltwheel) - &&
		staged uninstall PREFIX="$prefix" && rmdir "$stage"
}

half_an_installation_can_be_removed() {
	local stage=$tmp/half

	mkdir -p "$stage/usr/local" && touch "$stage/usr/local/src" &&
		! staged install && [[ -e $stage/usr/local/bin/twheelctl ]] && staged uninstall &&
		[[ $(ls -A "$stage/usr/local") == src ]]
}

tools_without_their_libraries_are_left_out() {
	local stage=$tmp/bare

	PKG_CONFIG_LIBDIR=/nonexistent staged install | grep 'Left out.*twheelctl twheel-bench' &&
		[[ -e $stage/usr/local/lib/libtwheel.so && ! -e $stage/usr/local/bin ]]
}

relative_prefix_is_refused() {
	local stage=$tmp/refused

	staged install PREFIX=here 2>&1 | grep 'PREFIX must be an absolute path' && [[ ! -e $stage ]]
}

uninstall_says_when_there_is_nothing() {
	staged uninstall PREFIX=/elsewhere | grep 'Nothing to remove'
}

check 'every file is under the prefix, and readable' files_are_in_the_prefix_and_readable
check 'the soname leads to the library' soname_leads_to_the_library
check 'the library exports only its calls, each with a version' only_versioned_calls_are_exported
check 'the static library exports the same' archive_exports_the_same
check 'the example in C++ compiles with what is installed' cplusplus_example_compiles
check 'every call has a man page' every_call_has_a_page
check 'one uninstall undoes two installs' uninstall_after_two_installs_leaves_nothing
check 'uninstall keeps what is not ours' uninstall_keeps_what_is_not_ours
check 'PREFIX, LIBDIR and DESTDIR may be any paths' other_paths_work
check 'half an installation can be removed' half_an_installation_can_be_removed
check 'a tool that cannot be built is named' tools_without_their_libraries_are_left_out
check 'a relative PREFIX is refused' relative_prefix_is_refused
check 'uninstall says when there is nothing to remove' uninstall_says_when_there_is_nothing
plan
