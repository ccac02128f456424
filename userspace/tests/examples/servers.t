#!/bin/bash
# SPDX-License-Identifier: MIT
# The examples that use sockets, in the counted guest, where lateness repeats.
# tier: quick
# length: long
# packages: examples
# needs: example-programs tests/stalled-clients module-6.12
# shellcheck disable=SC2317

if [[ ${1:-} != guest ]]; then
	exec scripts/vm --counted --timeout 900 \
		--with "$BUILD/examples" --with "$BUILD/tests/stalled-clients" \
		--with /usr/bin/wrk --with scripts/testing/tap.sh --with scripts/guest/demo "$0" guest "$BUILD"
fi

. scripts/testing/tap.sh

BUILD=$2
examples=$BUILD/examples

# 16 connections, each held to 50 requests a second, for 7 s.
wrk_was_served() {
	cat /tmp/wrk
	! grep -E 'Socket errors|Non-2xx' /tmp/wrk &&
		awk '/requests in/ { count = $1 } END { exit count < 5000 || count > 6400 }' /tmp/wrk
}

# serve_http KIND TIMERFDS PORT [OPTION]
serve_http() {
	local server load

	"$examples/http-server" "$3" 2 "${@:4}" &
	server=$!
	sleep 1
	wrk --threads 2 --connections 16 --duration 7s "http://127.0.0.1:$3/" >/tmp/wrk 2>&1 &
	load=$!
	sleep 1
	check "$1: 16 connections and 2 listeners hold $2 timerfds" \
		test "$(find "/proc/$server/fd" -type l -exec readlink {} \; | grep -c timerfd)" = "$2"
	check "$1: each stalled client is closed on time, and streams get their heartbeat" \
		"$BUILD/tests/stalled-clients" "$3"
	wait "$load"
	check "$1: no request of wrk's fails, and the rate limit holds" wrk_was_served
	kill "$server"
}

retry_backs_off_and_gives_up() {
	! "$examples/retry" 7100 >/tmp/retry && cat /tmp/retry && awk '
		{ most = NR == 1 ? 100 : NR < 5 ? 2 * most : 1000 }
		{ bad += $3 > most || $3 < most * 0.75 }
		END { exit bad || NR != 6 }' /tmp/retry
}

# The delays put the fourth attempt before 0.71 s, and the fifth after 1.12 s.
retry_reaches_a_late_server() {
	(sleep 0.9 && exec timeout 2 "$examples/idle-server" 7101 1000) >/dev/null 2>&1 &
	"$examples/retry" 7101 >/tmp/retry && cat /tmp/retry &&
		[[ $(grep -c retrying /tmp/retry) == 4 && $(tail -n 1 /tmp/retry) == connected ]]
}

# rests_when_full PROGRAM PORT ARGUMENT: it has room for one client, and two come.
rests_when_full() {
	local server reply ticks

	(ulimit -n 7 && exec "$examples/$1" "${@:2}") &
	server=$!
	sleep 1
	exec 3<>"/dev/tcp/127.0.0.1/$2" 4<>"/dev/tcp/127.0.0.1/$2"
	printf 'GET / HTTP/1.1\r\n\r\n' >&4
	! read -rt 0.5 -u 4 reply || return
	ticks=$(awk '{ print $14 + $15 }' "/proc/$server/stat")
	exec 3>&-
	read -rt 1 -u 4 reply
	exec 4>&-
	kill "$server"
	((ticks < 10)) && [[ $reply == *HTTP/1.1* ]]
}

check "the demo keeps busy clients, and closes silent ones on time" scripts/guest/demo "$examples" idle
check "prefork loses no timeout to an upgrade, or to workers that are killed" \
	scripts/guest/demo "$examples" prefork
serve_http wheel 0 8000
serve_http timerfd 66 8001 --timerfd
check "idle-server waits quietly for a descriptor" rests_when_full idle-server 7102 9000
check "http-server waits quietly for a descriptor" rests_when_full http-server 7103 1
check "retry doubles its delay up to the cap, and gives up" retry_backs_off_and_gives_up
check "retry connects once the server is there" retry_reaches_a_late_server
plan
