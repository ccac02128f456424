#!/bin/bash
# SPDX-License-Identifier: MIT
# twheelctl timers --by, on programs that are built and run in each of the usual ways.
# packages: ctl cross
# needs: bin/twheelctl tests/leaker tests/leaker-static i386/tests/leaker-static module-6.12
# shellcheck disable=SC2317

if [[ ${1:-} != guest ]]; then
	set -e -o pipefail
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	mkdir "$work/programs"
	cp "$BUILD/bin/twheelctl" "$BUILD"/lib/libtwheel.so.1 "$work/programs"
	cp "$BUILD/tests/leaker" "$work/programs/shared"
	cp "$BUILD/tests/leaker-static" "$work/programs/static"
	cp "$BUILD/i386/tests/leaker-static" "$work/programs/i386"
	for name in shared static; do
		strip -o "$work/programs/$name-stripped" "$work/programs/$name"
	done
	objcopy --only-keep-debug "$work/programs/shared" "$work/programs/symbols"
	readelf -n "$work/programs/shared" | sed -n 's/.*Build ID: //p' >"$work/programs/build-id"
	LD_LIBRARY_PATH=$work/programs scripts/vm --memory 512 --with "$work/programs" \
		--with /usr/bin/addr2line --with /usr/bin/setpriv --with /usr/bin/unshare \
		--with scripts/testing/tap.sh "$0" guest "$work/programs"
	exit
fi

. scripts/testing/tap.sh
cd "$2" || exit
here=$PWD
chmod -R a+rX "${here%/*}"
chmod 666 /dev/twheel
alice=(/usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups)
reader=()

# launch COMMAND...: it ends with the check, which holds its input.
launch() {
	coproc "$@"
	read -r id <&"${COPROC[0]}"
}

by() {
	output=$("${reader[@]}" "$here/twheelctl" timers "$id" --by "$@" 2>&1)
	status=$?
	echo "$output"
	return "$status"
}

# shows LINE...: a pattern for each line of the output, after the headings.
shows() {
	local pattern

	printf -v pattern '\n *%s' "$@"
	[[ $output =~ ^\ *ARMED[A-Z\ ]*$pattern$ ]]
}

# names FILE
names() {
	by callback && shows "3 in 3h +in 5h +on_stuck at $1\+0x[0-9a-f]+" \
		"1 in 2h +in 2h +on_flush at $1\+0x[0-9a-f]+"
}

is_named() {
	launch "./$1" && names "$here/$1" && by label &&
		shows '2 in 2h +in 5h +\(no label\)' '1 in 4h +in 4h +on_flush at [^ ]+' \
			'1 in 3h +in 3h +first'
}

addr2line_names() {
	launch "./$1-stripped" && by callback &&
		shows "3 in 3h +in 5h +$here/$1-stripped\+(0x[0-9a-f]+)" '1 .*' &&
		/usr/bin/addr2line -f -e "$1" "${BASH_REMATCH[1]}" | xargs |
		grep '^on_stuck .*/leaker.c:'
}

has_separate_symbols() {
	local build_id folder

	build_id=$(<build-id)
	folder=/usr/lib/debug/.build-id/${build_id::2}
	mkdir -p "$folder" && cp symbols "$folder/${build_id:2}.debug" &&
		launch ./shared-stripped && names "$here/shared-stripped"
}

# Through the loader, the program is a mapped file like any library, and not /proc/PID/exe.
loader=/lib64/ld-linux-x86-64.so.2

# replaced COMMAND...: start a copy with it, and put a pipe in the copy's place.
replaced() {
	rm -f copy* && cp shared copy && launch "$@" ./copy && rm copy &&
		mkfifo copy 'copy (deleted)'
}

deleted_program_is_named() {
	reader=("${alice[@]}")
	replaced "${alice[@]}" && names "$here/copy \(deleted\)"
}

deleted_library_is_named_for_root() {
	replaced "${alice[@]}" "$loader" && names "$here/copy \(deleted\)" &&
		reader=("${alice[@]}") && by callback &&
		shows "3 in 3h +in 5h +0x[0-9a-f]+ in $here/copy \(deleted\)" '1 .*'
}

# Outside, the same path has another program.
has_its_own_mounts() {
	reader=("${alice[@]}")
	mkdir mount && cp static mount/program &&
		launch /usr/bin/unshare --mount --propagation unchanged sh -c \
			"mount -t tmpfs none mount && cp shared mount/program &&
			exec ${alice[*]} $loader mount/program" && names "$here/mount/program"
}

path_stays_text() {
	cp shared $'\e[2J\xff' && launch ./$'\e[2J\xff' && names "$here"'/\\x1b\[2J\\xff' &&
		by callback --json && [[ $output == *'/\\x1b[2J\\xff"'* ]]
}

# damaged OFFSET BYTES PLACE: the loader reads nothing of the sections.
damaged() {
	rm -f copy* && cp shared copy &&
		printf %b "$2" | dd of=copy bs=1 seek="$1" conv=notrunc 2>/dev/null &&
		launch ./copy && by callback && shows "3 in 3h +in 5h +$3" '1 .*'
}

check 'a program on the shared library has its names' is_named shared
check 'so has a static one' is_named static
check 'so has a 32-bit one' is_named i386
check 'addr2line takes the offset of a stripped program' addr2line_names shared
check 'and of a stripped static one, which is at a fixed address' addr2line_names static
check 'a deleted program has its names' deleted_program_is_named
check 'a deleted library has them for root, and an address for others' \
	deleted_library_is_named_for_root
check 'a file is found in the mounts of its process' has_its_own_mounts
check 'a path stays text' path_stays_text
check 'a table of sections beyond the file costs only the names' \
	damaged 40 '\377\377\377\177' "$here/copy\+0x[0-9a-f]+"
check 'a file that may claim any number of sections is left unread' \
	damaged 60 '\0\0' "0x[0-9a-f]+ in $here/copy"
check 'symbols are found by build id' has_separate_symbols
plan
