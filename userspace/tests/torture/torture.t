#!/bin/bash
# SPDX-License-Identifier: MIT
# Torture with each setting of the flags. make soak runs it for longer, with other seeds.
# variants: 6.12 debug
# length: long
# needs: tests/torture module-%

# shellcheck source=scripts/testing/tap.sh
. scripts/testing/tap.sh

torture=$BUILD/tests/torture
kernel=$1

# One guest for all of them. Each line starts with its setting.
run_each() {
	# shellcheck disable=SC2016
	scripts/vm --kernel "$kernel" --cpus 4 --timeout 900 --with "$torture" \
		sh -c 'for run in none:20 blind:10 any-order:7 one-thread:4 both:8; do
		{ "$0" --flags ${run%:*} --seconds ${run#*:} && echo passed; } 2>&1 |
			sed "s/^/${run%:*}: /"
	done' "$torture"
}

# One guest for all of them. Each line of complaint starts with its sabotage. An early record
# makes the readers complain at once, so it is repeated for whole_lines.
sabotage() {
	# shellcheck disable=SC2016
	scripts/vm --with "$torture" sh -c 'for kind in lose repeat silence $(yes early | head -n 20); do
		{ "$0" --seconds 60 --sabotage $kind || echo failed; } 2>&1 | sed "s/^/$kind: /"
	done' "$torture"
}

caught() {
	echo "$complaints"
	grep -q "^$1: torture: $2" <<<"$complaints" && grep -qx "$1: failed" <<<"$complaints"
}

whole_lines() {
	grep -q '^early: torture: ' <<<"$complaints" && ! grep '^early: ' <<<"$complaints" |
		grep -Evx 'early: (seed 1|failed|torture: (early: index [0-9]+, by [0-9]+ ns|an actor failed))'
}

reports=$(run_each 2>&1)
check "the kernel has no complaint" test $? = 0
echo "# ${reports//$'\n'/$'\n'# }"
for flags in none blind any-order one-thread both; do
	check "flags $flags: each arming has one end, none is early and no wake-up is lost" \
		grep -qx "$flags: passed" <<<"$reports"
done

if [[ $kernel == 6.12 ]]; then
	complaints=$(sabotage)
	check "the ledger catches an arming with no end" caught lose "never ended"
	check "the ledger catches an arming with two ends" caught repeat "ended twice"
	check "the ledger catches an early record" caught early "early"
	check "the ledger catches a timer that wakes nobody" caught silence "lost wake-up"
	check "complaints made at once come as whole lines" whole_lines
fi
plan
