#!/bin/bash
# SPDX-License-Identifier: MIT
# Torture on the process engine, where the races run on this machine's own cores.
# needs: tests/torture
# shellcheck disable=SC2317

# shellcheck source=scripts/testing/tap.sh
. scripts/testing/tap.sh

caught() {
	"$BUILD/tests/torture" --engine process --seconds 60 --sabotage "$1" 2>&1 | grep "$2"
	((PIPESTATUS[0] == 1 && PIPESTATUS[1] == 0))
}

for flags in none blind any-order one-thread both; do
	check "flags $flags: each arming has one end, none is early and no wake-up is lost" \
		"$BUILD/tests/torture" --engine process --flags $flags --seconds 3
done
check "the ledger catches an arming with no end" caught lose "never ended"
check "the ledger catches a timer that wakes nobody" caught silence "lost wake-up"
plan
