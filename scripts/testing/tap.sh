# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced by suites that are written in shell: a check for each test, then plan.

checks=0

# check DESCRIPTION COMMAND...: what the command prints is shown if it fails.
check() {
	local output

	checks=$((checks + 1))
	if output=$("${@:2}" 2>&1); then
		echo "ok $checks - $1"
	else
		echo "not ok $checks - $1"
		echo "# ${output//$'\n'/$'\n'# }"
	fi
}

plan() {
	echo "1..$checks"
}
