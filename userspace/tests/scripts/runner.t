#!/bin/bash
# SPDX-License-Identifier: MIT
# scripts/test itself, on suites that go wrong in each way that it must notice.
# tier: quick
# shellcheck disable=SC2016,SC2317

. scripts/testing/tap.sh

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# totals PASSED FAILED LINE...: the result of a suite made of these lines.
totals() {
	local output status=0

	printf '%s\n' '#!/bin/sh' "${@:3}" >"$tmp/sample.t"
	chmod +x "$tmp/sample.t"
	output=$(BUILD=$tmp/build TWHEEL_SUITES=$tmp scripts/test) || status=$?
	echo "$output"
	[[ ${output##*$'\n'} == "$1 passed, $2 failed" ]] && ((status == ($2 > 0)))
}

named_as_a_folder() {
	mkdir "$tmp/named" && printf '%s\n' '#!/bin/sh' 'echo 1..1; [ -f Makefile ] && echo ok 1' \
		>"$tmp/named/docs.t" && chmod +x "$tmp/named/docs.t" &&
		[[ $(BUILD=$tmp/build TWHEEL_SUITES=$tmp/named scripts/test) == *$'\n1 passed, 0 failed' ]] &&
		rm -r "$tmp/named"
}

# ends_with TEXT LINE...: what is printed last about a suite made of these lines.
ends_with() {
	local output

	printf '%s\n' '#!/bin/sh' "${@:2}" >"$tmp/sample.t"
	chmod +x "$tmp/sample.t"
	output=$(BUILD=$tmp/build TWHEEL_SUITES=$tmp scripts/test)
	echo "$output"
	[[ ${output%$'\n'*} == *$'\n'"$1" ]]
}

# chooses EXPECTED KEY TIER [PATTERN...]: among the suites that are made here.
chooses() {
	mkdir -p "$tmp/tree"
	printf '#%s\n' '!/bin/sh' ' needs: plain' >"$tmp/tree/one-more.t"
	printf '%s\n' '#!/bin/sh' '# variants: 6.1 6.12 rt' '# tier(6.12): quick' '# length(rt): long' \
		'# needs: module-%' '# needs(6.1 rt): more' '' '# needs: nothing' >"$tmp/tree/one.t"
	TWHEEL_SUITES=$tmp/tree scripts/testing/suites "${@:2}" 2>&1 | paste -sd, | diff <(echo "$1") -
}

check 'plans add up' totals 2 0 'echo 1..1; echo ok 1; echo ok 1; echo 1..1'
check 'each variant runs' totals 2 1 '# variants: a b c' \
	'echo 1..1; [ "$1" = b ] && echo not ok 1 || echo ok 1'
check 'a suite may have the name of a folder' named_as_a_folder
check 'a failed test fails' totals 1 1 'echo 1..2; echo ok 1; echo not ok 2'
check 'a skip fails' totals 0 1 'echo 1..1; echo "ok 1 # SKIP"'
check 'an exit status fails' totals 1 1 'echo 1..1; echo ok 1; exit 3'
check 'a short run fails' totals 1 1 'echo 1..2; echo ok 1'
check 'a missing plan fails' totals 1 1 'echo ok 1'
check 'an empty plan fails' totals 1 1 'echo 1..0; echo 1..1; echo ok 1'
check 'silence fails' totals 0 1 true
check 'a failed test is named again at the end' ends_with \
	$'FAIL  sample: 1 failed\n    | not ok 1 - this\n    | # why' \
	'echo 1..2; echo not ok 1 - this; echo "# why"; echo ok 2; echo "# fine"'
check 'so is the error of a suite that stops' ends_with \
	$'FAIL  sample: exit status 3\n    | no guest' 'echo no guest >&2; exit 3'
check 'long runs are first, and each has its own needs' chooses \
	'one:rt module-rt more,one-more plain,one:6.1 module-6.1 more,one:6.12 module-6.12' needs all
check 'the quick tier has the runs that say so' chooses one:6.12 packages quick
check 'the slow tier has the others' chooses one:rt,one-more,one:6.1 packages slow
check 'patterns add up' chooses one:rt,one-more packages all more rt
check 'a pattern that matches nothing is refused' \
	chooses 'suites: no suite matches two' packages all one two
plan
