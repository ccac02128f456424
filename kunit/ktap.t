#!/bin/bash
# SPDX-License-Identifier: MIT
# kunit/ktap.awk, on results that go wrong in each way that it must notice.
# tier: quick
# shellcheck disable=SC2317

. scripts/testing/tap.sh

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

printf '\t%s\n' 'KUNIT_CASE(first),' 'KUNIT_CASE(second),' '.name = "one",' >"$tmp/one.c"
printf '\t%s\n' 'KUNIT_CASE(first),' '.name = "two",' >"$tmp/two.c"
cat >"$tmp/results" <<'END'
KTAP version 1
1..1
    KTAP version 1
    # Subtest: one
    1..2
    ok 1 first
    # second: a remark
    ok 2 second
ok 1 one
KTAP version 1
1..1
    KTAP version 1
    # Subtest: two
    1..1
    ok 1 first
ok 1 two
END

# totals PASSED FAILED EDIT [TEXT]: the verdict once sed has edited the results.
totals() {
	local passed failed

	sed "$3" "$tmp/results" | awk -f kunit/ktap.awk "$tmp"/*.c - | tee "$tmp/tap"
	read -r _ passed failed _ < <(awk -f scripts/testing/tap.awk "$tmp/tap" | tail -n 1)
	((passed == $1 && failed == $2)) && grep -q "${4:-}" "$tmp/tap"
}

no_cases() {
	awk -f kunit/ktap.awk /dev/null | awk -f scripts/testing/tap.awk | grep '^# 0 1 '
}

check 'good results pass' totals 3 0 ''
check 'a failed case fails, with its log' totals 2 1 's/ok 2/not ok 2/' 'a remark'
check 'a skipped case fails' totals 2 1 's/ok 2 second/& # SKIP/'
check 'a missing case fails' totals 2 1 '/ok 2/d' 'did not run'
check 'a missing suite fails, though another has a case of that name' totals 2 1 '/^ok 1 one/q'
check 'no results fail' totals 0 3 d
check 'a case that is not in the sources fails' totals 3 1 '/ok 2/a\    ok 3 third' third
check 'a second result for a case fails' totals 3 1 '/ok 2/a\    not ok 2 second'
check 'a failed suite fails, though its cases pass' totals 3 1 's/^ok 1 two/not &/'
check 'sources with no cases fail' no_cases
plan
