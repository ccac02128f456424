#!/bin/bash
# SPDX-License-Identifier: MIT
# The examples that put a timerfd beside the wheel, through real steps and real suspends.
# needs: examples/clock-step examples/wake-from-suspend module-6.12
# shellcheck disable=SC2317

# A counted guest skips its minutes of waiting. Only a suspend takes real time.
if [[ ${1:-} != guest ]]; then
	exec scripts/vm --counted --memory 512 --with "$BUILD/examples/clock-step" \
		--with "$BUILD/examples/wake-from-suspend" --with scripts/testing/tap.sh \
		"$0" guest "$BUILD/examples"
fi

[[ -e /.vm/command ]] || { echo "$0: the guest's part runs only under scripts/vm" >&2; exit 2; }
. scripts/testing/tap.sh
set -o pipefail

# Step the clock after each run of the job.
step_between_runs() {
	local line

	while read -r line; do
		echo "$line"
		if [[ $line == ran* && $# -gt 0 ]]; then
			date -us "$1" >/dev/null
			shift
		fi
	done
}

plans_again_after_each_step() {
	date -us '2026-07-01 12:00:30' >/dev/null
	"$1" 3 | step_between_runs '2020-02-29 23:59:10' '2101-01-01 06:30:20' | diff - <(
		cat <<-EOF
			planned for 2026-07-01 12:01:00
			ran at 2026-07-01 12:01:00
			the clock was set to 2020-02-29 23:59:10
			planned for 2020-03-01 00:00:00
			ran at 2020-03-01 00:00:00
			the clock was set to 2101-01-01 06:30:20
			planned for 2101-01-01 06:31:00
			ran at 2101-01-01 06:31:00
		EOF
	)
}

# Only the alarm can end a suspend: without it, the guest's time runs out. It has to
# ring after the guest has fallen asleep, so the delays leave a busy host time for that.
suspend_when_allowed() {
	local line

	while read -r line; do
		if [[ $line == *sleep ]]; then
			echo mem >/sys/power/state && echo resumed
		else
			echo "$line"
		fi
	done
}

wakes_for_each_timer() {
	echo deep >/sys/power/mem_sleep &&
		"$1" 15 40 | suspend_when_allowed |
		diff - <(printf '%s\n' resumed 'timer 1 fired' resumed 'timer 2 fired') &&
		[[ $(</sys/power/suspend_stats/success) == 2 ]]
}

check 'wake-from-suspend ends a suspend for each timer' wakes_for_each_timer "$2/wake-from-suspend"
check 'clock-step is told of each step, and plans again' plans_again_after_each_step "$2/clock-step"
plan
