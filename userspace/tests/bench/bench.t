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
	run tight $rivals --json -n 5K -p tor -w restart
	run spaced $rivals --json -n 5K -p tor -w restart --spaced
	run periods $bench --json -n 200 -p timerfd-open -w interval
	run shared $bench --json -n 600 -t 4 -p heap,twheel-process -w mixed
	run memory $bench --json -n 5K -p timerfd -w memory
	run typed $bench --json -n "1.1k, 2_000,3e2,0.001m" -p HEAP -w Crowd
	run lists $bench --json -n "100, 200 ," -n 100,000 -p "heap , floor" -p twheel-process,heap \
		-w memory -w " crowd"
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
	run fault-beside $faulty --json -n 200 -p losing,heap -w crowd
	run forbidden su nobody -c "$bench -n 200 -p twheel -w crowd"
	run unprivileged su nobody -c "$bench --json -n 200 -p heap -w crowd"
	run process-time su nobody -c "$bench -n 200 -p twheel-process -w crowd --process-time"
	rmmod twheel
	run missing $bench --json -n 200 -p twheel,heap -w crowd
	run defaults sh -c "ulimit -n 100; $bench -n 200 -w crowd; $bench -n 50 -w crowd --json >&2"
	run absent $bench --json -n 200 -p tor,io_uring,heap -w crowd'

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

# kept RUN FAULT: the first peer has a reason and no figure, the last a figure, and the status is 1.
kept() {
	ended "$1" 1 && jq -e --argjson fault "$2" '(.failures | length == 1 and .[0].fault == $fault)
		and .results[-1].peer == "heap" and .results[0].peer != .failures[0].peer' "$tmp/$1.out"
}

unable_defaults_are_rows() {
	cat "$tmp/defaults.out"
	ended defaults 0 '"peer": "timerfd-open"' && tr -s ' \n' ' ' <"$tmp/defaults.out" |
		grep 'timerfd cannot run: .*Too many open files; raise ulimit -Hn from 100.* twheel cannot run: .*modprobe'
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

# Each move has 1,200 other instructions around it, and a timer has ten moves. With few
# timers, the kernel's own chores would be a large part of each one's cost.
other_work_is_subtracted() {
	jq -es 'map(.results[] | select(.peer == "tor" and .workload == "restart").value) |
		length == 2 and (.[0] - .[1] | fabs) < 600' "$tmp/tight.out" "$tmp/spaced.out"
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

ambiguous_lists_are_refused() {
	local list

	for list in 1,500 100,200 1,500,500 1,5k 10k,2,500; do
		refuses "'$list' could be one number or a list" -w crowd -n "$list" || return
	done
}

beyond_its_size_is_explained() {
	"$bench" -w crowd -p posix -n 1M >"$tmp/out"
	(($? == 1)) && grep 'posix  *cannot run: it goes no further than' "$tmp/out"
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

# section TABLE DIRECTORY
section() {
	sed -n "/<!-- table: $1 /,/<!-- end/p" "$2/performance.md"
}

# In real time, with objects at 100 ns, and the rivals at 200 but for request, which is noise.
shares_are_reported() {
	jq '.measure = "time" | .results |= map(.timers = 100000 | .scattered = false |
		.value = if .peer == "objects-process" then 100 else 200 end |
		.in_noise = (.workload == "request")) |
		.results += (.results | map(select(.peer == "tor") | .peer = "haproxy"))' \
		"$tmp/modes.out" >"$tmp/results/three.json"
	scripts/benchmark/report "$tmp/results" | grep -E '^\| spaced, 100K +\| +0.50 \| +\| +0.50 '
}

manual_is_refreshed() {
	cp docs/performance.md "$tmp/docs" &&
		scripts/benchmark/report --docs "$tmp/docs" "$tmp/results" &&
		grep -E '^\| timerfd-open +\| +699 ' "$tmp/docs/performance.md" &&
		grep -E '^\| haproxy( +\| +131){4} ' "$tmp/docs/performance.md" &&
		diff <(section lateness docs) <(section lateness "$tmp/docs") &&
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
	keys_unsorted == ["version", "kernel", "measure", "scope", "results", "failures", "cpu"] and
	(.results | all(
	keys_unsorted == ["workload", "peer", "timers", "threads", "repeats", "metric", "unit",
		"value", "min", "max", "spaced", "scattered", "noise", "in_noise"]))'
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
check "a peer that cannot run costs no other" kept missing false
check "nor does one that fails" kept fault-beside true
check "nor one that this build lacks" kept absent false
check "for which there is a remedy" ended absent 1 'not in this build; use .*bench-rivals'
check "one that was not named is only a row" unable_defaults_are_rows
check "the whole machine is measured without root" gave unprivileged '.scope == "system"'
check "a figure under the meter's step is noise" gave unprivileged \
	'.results[0] | .in_noise and .min >= 0 and .noise == 50000'
check "the process alone can be measured" ended process-time 0
check "--help" says --help '^Usage: twheel-bench'
check "--version" says --version '^twheel-bench [0-9]+\.[0-9]+\.[0-9]+$'
check "an unknown workload is refused before any run" refuses "no workload 'x'" -w lone,x
check "an unknown peer is refused" refuses "no peer 'x'" -p x
check "an unknown option is refused" refuses "unrecognized option" --x
check "an argument is refused" refuses "unexpected argument" x
check "numbers and names are read as people type them" gave typed \
	'[.results[].timers] == [1100, 2000, 300, 1000]'
check "lists add up, and may have spaces" gave lists '.results | length == 18 and
	(map(.timers) | unique) == [100, 200, 100000] and (map(.peer) | unique | length) == 3'
check "a list that could be a number is refused" ambiguous_lists_are_refused
check "an unquoted list is explained" refuses "a list is one word" -p heap, twheel
check "an empty list is refused" refuses "the list is empty" -w ,
check "a second value is not dropped" refuses "given twice" -w crowd -r 2 -r 3
check "what was typed stays text" refuses "no peer '?\[2J'" -p $'\e[2J'
check "help is understood" says help '^Usage: twheel-bench'
check "lost output is a failure" lost_output_is_a_failure
check "bad numbers are refused" bad_numbers_are_refused
check "comparing with an absent peer is refused" refuses "not among" -p heap --against twheel
check "a size beyond a peer is explained" beyond_its_size_is_explained
check "the man page names every workload, peer and option" manual_names_everything

check "a target that is reached is met" verdict 700 ' met '
check "a target that is not is missed" verdict 699 missed
check "an event loop's target is met at its bound" loop_verdict 130 ' met '
check "and missed beyond it" loop_verdict 131 missed
check "shares of the rivals' time leave noise out" shares_are_reported
check "the manual's tables and plots are rewritten" manual_is_refreshed
plan
