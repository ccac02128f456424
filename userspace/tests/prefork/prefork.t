#!/bin/bash
# SPDX-License-Identifier: MIT
# Workers that share a wheel and are killed at random, on two CPUs. KILLS sets how often.
# variants: 6.12 debug
# needs: tests/prefork module-%

# shellcheck source=scripts/testing/tap.sh
. scripts/testing/tap.sh

kernel=$1
kills=10000
[[ $kernel != debug ]] || kills=1000

in_guest() {
	scripts/vm --kernel "$kernel" --cpus 2 --memory 1024 --timeout 1800 "$BUILD/tests/prefork" "$@"
}

# caught SABOTAGE COMPLAINT
caught() {
	local output

	! output=$(in_guest 500 1 "$1" 2>&1) && echo "$output" && [[ $output == *"prefork: $2"* ]]
}

report=$(in_guest "${KILLS:-$kills}" "${SEED:-1}" 2>&1)
check "no timer or index is lost, none is early, and each repeat is marked" test $? = 0
echo "# ${report//$'\n'/$'\n'# }"
if [[ $kernel == 6.12 ]]; then
	check "the ledger catches a record that is lost" caught lose lost
	check "the ledger catches a repeat with no mark" caught unmark "repeated with no mark"
fi
plan
