#!/bin/bash
# SPDX-License-Identifier: MIT
# twheel-bench as a new user meets it: the verdict in real time on the newest kernel, and
# the examples of its man page. Nothing here judges speed.
# length: long
# packages: bench-base bench
# needs: bin/twheel-bench module-6.12 module-newest
# shellcheck disable=SC2016,SC2317

. scripts/testing/tap.sh

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
# The build directory may be closed to other users.
chmod 755 "$tmp"
cp "$BUILD/bin/twheel-bench" "$tmp"
PATH=$tmp:$PATH

# Each line that a run prints starts with the run's name.
preamble='
	run() {
		name=$1
		shift
		{ "$@" 2>&1 >&3; echo "exit $?"; } 3>/tmp/out | sed "s/^/$name.err /"
		sed "s/^/$name.out /" /tmp/out
	}
	mkdir -p /etc
	echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd
	as_nobody() {
		su nobody -c "PATH=$PATH; ulimit -n 1024; $1"
	}'

# guest COMMANDS VM-OPTION...
guest() {
	scripts/vm "${@:2}" --timeout 600 --with "$tmp/twheel-bench" sh -c "$preamble
		$1" >"$tmp/guest" &&
		awk -v dir="$tmp" '{ file = dir "/" $1; sub(/^[^ ]* /, ""); print >file }' "$tmp/guest"
}

# ended RUN STATUS [MESSAGE]
ended() {
	cat "$tmp/$1".*
	grep -qx "exit $2" "$tmp/$1.err" && grep -Eq -- "${3:-}" "$tmp/$1.err"
}

# gave RUN JQ-CONDITION, which may use of(PEER; METRIC).
gave() {
	ended "$1" 0 >/dev/null && jq -e '. as $all |
		def of($peer; $metric): $all.results[] | select(.peer == $peer and .metric == $metric);
		'"$2" "$tmp/$1.out" && return
	cat "$tmp/$1".*
	false
}

# shows RUN PATTERN, whatever the line breaks.
shows() {
	ended "$1" 0 && tr -s ' \n' ' ' <"$tmp/$1.out" | grep -Eq -- "$2"
}

fits_one_screen() {
	awk 'length > 79 { wide = 1 } END { exit wide || NR > 23 || NR < 10 }' "$tmp/$1.out"
}

is_reported() {
	mkdir "$tmp/results" && cp "$tmp/root.out" "$tmp/results/verdict.json" &&
		scripts/benchmark/report "$tmp/results" | grep -E '^\| timerfd, [0-9,]+ .*±'
}

# refuses MESSAGE ARGUMENT...
refuses() {
	twheel-bench "${@:2}" 2>&1 | grep -- "$1"
	((PIPESTATUS[0] == 2 && PIPESTATUS[1] == 0))
}

# Those for anyone run as nobody, with no module. The guest skips their waits.
mapfile -t examples < <(sed -n '/^\.Sh EXAMPLES/,/^\.Sh SEE/s/^\.Dl //p' docs/man/twheel-bench.1)
example_runs() {
	local i

	echo "run example-0 ${examples[0]}"
	echo "run example-1 ${examples[1]}"
	echo rmmod twheel
	for ((i = 2; i < ${#examples[@]}; i++)); do
		echo "run example-$i as_nobody '${examples[i]}'"
	done
}

check "the newest kernel runs" guest '
	run root twheel-bench --json -r 6
	run named twheel-bench --json -w operations -n 1k -p twheel
	rmmod twheel
	run anyone as_nobody "twheel-bench -r 6"
	run crowded as_nobody "twheel-bench -n 600"
	ip link set lo down
	run offline twheel-bench' --kernel newest
check "each side has its six figures" gave root '(.results | length) == 18 and .failures == []'
check "the JSON has the machine, the size's reason and the sentence" gave root '
	.measure == "time" and (.cpu | test("QEMU")) and (.kernel | test("^[0-9]")) and
	(.verdict | (.why_this_size | test("^as many as")) and (.sentence | test("^Here .*\\.$")))'
check "deferred work is counted, or said to be left out" gave root \
	'(.scope == "system") == (.verdict.left_out == [])'
check "no figure is negative" gave root '.results | all(.min >= 0 and .value >= 0)'
check "descriptors are counted" gave root '(of("timerfd"; "descriptors") | .value == .timers) and
	of("objects"; "descriptors").value == 1 and of("objects-process"; "descriptors").value == 1'
check "system calls are counted" gave root 'of("timerfd"; "calls").value > 12'
check "the kernel's memory is counted" gave root 'of("timerfd"; "memory").value > 500'
check "make bench can report it" is_reported
check "progress is shown" ended root 0 'round 6 of 6'
check "a named workload measures the whole machine there" gave named \
	'.scope == "system" and (.results | length) == 6'
check "anyone gets a verdict with no module and 1,024 descriptors" shows anyone \
	'^twheel .* on QEMU.*, Linux [0-9].* a timerfd each .* Here [^H]*\. $'
check "the device is then a row with the remedy" shows anyone 'device cannot run: .*modprobe'
check "it fits one screen" fits_one_screen anyone
check "a size beyond the descriptors is explained" ended crowded 1 'raise ulimit -Hn from 1024'
check "so is a loopback interface that is down" ended offline 1 'ip link set lo up'

check "the man page's examples run" guest "$(example_runs)" --counted
check "the first of them is the verdict, with deferred work" shows example-0 \
	"CPU includes the kernel's deferred work.* Here "
for ((i = 1; i < ${#examples[@]}; i++)); do
	check "${examples[i]}" ended "example-$i" 0
done
# A live timer takes 14: create, epoll_ctl, eleven settings and close. A silent one takes 9.
check "anyone gets the count of system calls" gave example-3 \
	'(of("timerfd"; "calls").value | . > 13.4 and . < 14) and .failures[0].peer == "objects"'
check "the verdict refuses several sizes" refuses "takes one size" -n 1k,2k
check "and too few rounds" refuses "at least 6 rounds" -r 2
plan
