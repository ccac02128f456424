#!/bin/bash
# SPDX-License-Identifier: MIT
# twheel-bench at small sizes: every workload and peer works, and its check of
# the timers can fail. Nothing here judges speed.
# length: long
# packages: bench-base bench source
# needs: bin/twheel-bench tests/bench-faulty tests/bench-rivals tests/bench-sweeps module-6.12
# shellcheck disable=SC2016,SC2317

. scripts/testing/tap.sh

bench=$(realpath "$BUILD/bin/twheel-bench")
faulty=$(realpath "$BUILD/tests/bench-faulty")
rivals=$(realpath "$BUILD/tests/bench-rivals")
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

loop_peers=$("$rivals" --list | grep -Eo '^  (objects|twheel-(process|flags)|tor|haproxy|nginx)\S*' |
	xargs | tr " " ,)

# One guest for all. Each line that a run prints starts with the run's name.
guest_runs='
	run() {
		name=$1
		shift
		{ "$@" 2>&1 >&3; echo "exit $?"; } 3>/tmp/out | sed "s/^/$name.err /"
		sed "s/^/$name.out /" /tmp/out
	}
	bench=$1 faulty=$2 rivals=$3
	run peers $rivals --json -n 200 -p all -w keepalive,operations
	run workloads $bench --json -n 200 -t 2 -p twheel -w all
	run loops $rivals --json -n 200 -p '$loop_peers' -w keepalive-embedded,request,restart,expire
	run modes $rivals --json -n 200 -p objects,objects-process,tor --spaced --scattered \
		-w keepalive-embedded,request,restart,expire
	run periods $bench --json -n 200 -p timerfd-open -w interval
	run shared $bench --json -n 600 -t 4 -p heap,twheel-process -w mixed
	run memory $bench --json -n 5K -p timerfd -w memory
	run typed $bench --json -n "1.1k, 2_000,3e2,0.001m" -p HEAP -w Crowd
	run table $bench -n 200 -p heap,twheel -w crowd --against heap -r 2
	for peer in losing doubling hasty deaf; do
		run $peer $faulty -n 200 -p $peer -w keepalive
	done
	run request-deaf $faulty -n 30 -p deaf -w request
	run request-losing $faulty -n 200 -p losing -w request
	run restart-deaf $faulty -n 200 -p deaf -w restart
	run expire-losing $faulty -n 200 -p losing -w expire
	run mixed-doubling $faulty -n 60 -t 1 -p doubling -w mixed
	chmod 600 /dev/twheel
	echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd
	# The build directory may be closed to others.
	cp $bench /tmp/twheel-bench
	bench=/tmp/twheel-bench
	run forbidden su nobody -c "$bench -n 200 -p twheel -w crowd"
	run unprivileged su nobody -c "$bench -n 200 -p heap -w crowd"
	run process-time su nobody -c "$bench -n 200 -p twheel-process -w crowd --process-time"
	rmmod twheel
	run missing $bench -n 200 -p twheel -w crowd'

guest() {
	scripts/vm --counted --timeout 900 --with "$bench" --with "$faulty" --with "$rivals" \
		sh -c "mkdir -p /etc; $guest_runs" sh "$bench" "$faulty" "$rivals" >"$tmp/guest" &&
		awk -v dir="$tmp" '{ file = dir "/" $1; sub(/^[^ ]* /, ""); print >file }' "$tmp/guest"
}

# ended RUN STATUS [MESSAGE]
ended() {
	cat "$tmp/$1.err"
	grep -qx "exit $2" "$tmp/$1.err" && grep -Eq -- "${3:-}" "$tmp/$1.err"
}

# gave RUN JQ-CONDITION
gave() {
	ended "$1" 0 && jq -e "$2" "$tmp/$1.out"
}

listed() {
	"$rivals" --list | awk -v want="$1:" '/^[A-Z]/ { part = $1; next } part == want { print $1 }'
}

# covers RUN FIELD HEADING: the results name all that --list has under the heading.
covers() {
	ended "$1" 0 && diff <(listed "$3" | sort) <(jq -r ".results[].$2" "$tmp/$1.out" | sort -u)
}

optional_peers_are_built() {
	(($(listed Peers | grep -Ecx 'io_uring|libuv|libevent|libev|tor|haproxy|nginx') == 7))
}

rivals_are_not_installed() {
	"$bench" --list >"$tmp/out" && ! grep -E '^  (tor|haproxy|nginx) ' "$tmp/out"
}

table_is_complete() {
	cat "$tmp/table.out"
	ended table 0 && (($(grep -Ec '^(Emulated|heap|twheel|  least|  most|  times better)' \
		"$tmp/table.out") == 8))
}

# Each move has 1,200 other instructions around it, and a timer has ten moves.
other_work_is_subtracted() {
	jq -es 'map(.results[] | select(.peer == "tor" and .workload == "restart").value) |
		length == 2 and (.[0] - .[1] | fabs) < 600' "$tmp/loops.out" "$tmp/modes.out"
}

host_says_time() {
	"$bench" --json -p twheel-process -w interval -r 2 | jq -e '.measure == "time" and
		(.results | length == 5 and all(.repeats == 2 and .min <= .value and .value <= .max))'
}

# refuses MESSAGE ARGUMENT...
refuses() {
	local status=0

	"$bench" "${@:2}" >"$tmp/out" 2>"$tmp/err" || status=$?
	cat "$tmp/err"
	((status == 2)) && grep -q -- "$1" "$tmp/err" && [[ ! -s $tmp/out ]]
}

bad_numbers_are_refused() {
	local number

	for number in 0 -1 1G 1KK 1.5 1.0005k k 0x10 nan 1_ '' 51M 99999999999999999999; do
		refuses "'$number' is not a number" --timers "$number" || return
	done
}

lost_output_is_a_failure() {
	local words

	for words in --list --help --version '-w interval -p twheel-process'{,' --json'}; do
		# shellcheck disable=SC2086
		{
			"$bench" $words 2>"$tmp/err" >/dev/full
			(($? == 1)) && grep 'cannot write the output: No space' "$tmp/err" || return
			"$bench" $words 2>"$tmp/err" >&-
			(($? == 1)) && grep 'cannot write the output: Bad' "$tmp/err" || return
		}
	done
}

says() {
	"$bench" "$1" | grep -E -- "$2"
}

manual_names_everything() {
	local name

	for name in $(listed Workloads) $(listed Peers) $("$bench" --help | grep -Po ' --\K[a-z-]+'); do
		[[ $name == counted ]] || grep -Eq -- "^\.It .*(Cm |Fl -)$name( |$)" \
			docs/man/twheel-bench.1 || { echo "$name is missing"; return 1; }
	done
}

# verdict TIMERFD-COST VERDICT: for an insert that costs twheel 100.
verdict() {
	mkdir -p "$tmp/results" "$tmp/docs"
	jq --argjson cost "$1" '.results |= map(.timers = 100000 |
		.value = if .peer == "timerfd-open" then $cost else 100 end)' \
		"$tmp/peers.out" >"$tmp/results/one.json"
	scripts/benchmark/report "$tmp/results" | grep "^| Mapped insert.*$2"
}

# loop_verdict COST VERDICT: for a request on objects.
loop_verdict() {
	jq --argjson cost "$1" '.results |= map(.timers = 100000 | .value = $cost)' \
		"$tmp/loops.out" >"$tmp/results/two.json"
	scripts/benchmark/report "$tmp/results" | grep "^| request on objects:.*$2"
}

manual_is_refreshed() {
	cp docs/performance.md "$tmp/docs" &&
		scripts/benchmark/report --docs "$tmp/docs" "$tmp/results" &&
		grep -E '^\| timerfd-open +\| +699 ' "$tmp/docs/performance.md" &&
		grep -E '^\| haproxy( +\| +361){4} ' "$tmp/docs/performance.md" &&
		grep -x 'Not run.' "$tmp/docs/performance.md" &&
		grep -q '</svg>' "$tmp/docs/plots/keepalive.svg"
}

check "the guest runs" guest
check "the optional peers are built" optional_peers_are_built
check "the rivals are not in the installed program" rivals_are_not_installed
check "every peer fires exactly the right timers" covers peers peer Peers
check "every workload runs on twheel" covers workloads workload Workloads
check "objects and the rivals run in an event loop's four workloads" gave loops '.results |
	group_by(.peer) | length == 10 and all(map(.workload) | unique | length == 4)'
check "they do so spaced and scattered too" gave modes '.results |
	length == 15 and all(.spaced and .scattered)'
check "the other work is not in the cost" other_work_is_subtracted
check "the interval runs on timerfd" gave periods '.results | length == 5'
check "threads share the heap and the process engine" gave shared '.results | length == 34'
check "the counted guest is recognised" gave peers '.measure == "instructions"'
check "the host is not taken for it" host_says_time
check "the JSON has its documented fields" gave peers '
	keys_unsorted == ["version", "kernel", "measure", "scope", "results"] and (.results | all(
	keys_unsorted == ["workload", "peer", "timers", "threads", "repeats", "metric", "unit",
		"value", "min", "max", "spaced", "scattered"]))'
check "the meter sees work in the kernel" gave peers \
	'.results | any(.peer == "timerfd" and .workload == "keepalive" and .value > 5000)'
check "the meter sees memory in the kernel" gave memory '.results[0].value > 200'
check "the meter sees system calls" gave workloads '.results | any(.metric == "added" and .value > 0)'
check "a table has the spread, the comparison and its unit" table_is_complete

check "a lost timer fails the run" ended losing 1 'timer 30 never fired'
check "a timer that fires twice fails the run" ended doubling 1 'fired twice'
check "an early timer fails the run" ended hasty 1 'timer 30 fired [0-9]+ ns early'
check "a cancelled timer that fires fails the run" ended deaf 1 'timer 31 .* after it was cancelled'
check "request notices a cancel that did nothing" ended request-deaf 1 'after it was cancelled'
check "request notices a lost bystander" ended request-losing 1 'timer 30 never fired'
check "restart checks its timers" ended restart-deaf 1 'timer 31 .* after it was cancelled'
check "expire checks its timers" ended expire-losing 1 'timer 30 never fired'
check "the mixed workload checks its timers too" ended mixed-doubling 1 'fired twice'

check "a missing device is explained" ended missing 1 'modprobe'
check "a forbidden device is explained" ended forbidden 1 'group'
check "without root it names the way out" ended unprivileged 1 'use --process-time'
check "which works" ended process-time 0
check "--help" says --help '^Usage: twheel-bench'
check "--version" says --version '^twheel-bench [0-9]+\.[0-9]+\.[0-9]+$'
check "an unknown workload is refused before any run" refuses "no workload 'x'" -w lone,x
check "an unknown peer is refused" refuses "no peer 'x'" -p x
check "an unknown option is refused" refuses "unrecognized option" --x
check "an argument is refused" refuses "unexpected argument" x
check "numbers and names are read as people type them" gave typed \
	'[.results[].timers] == [1100, 2000, 300, 1000]'
check "lost output is a failure" lost_output_is_a_failure
check "bad numbers are refused" bad_numbers_are_refused
check "comparing with an absent peer is refused" refuses "not among" -p heap --against twheel
check "a size beyond every peer is refused" refuses "no further than" -p posix -n 1M
check "the man page names every workload, peer and option" manual_names_everything

check "a target that is reached is met" verdict 700 ' met '
check "a target that is not is missed" verdict 699 missed
check "an event loop's target is met at its bound" loop_verdict 360 ' met '
check "and missed beyond it" loop_verdict 361 missed
check "the manual's tables and plots are rewritten" manual_is_refreshed
plan
