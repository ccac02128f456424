#!/bin/bash
# SPDX-License-Identifier: MIT
# nginx on twheel, in the counted guest: on the device, and then without the module.
# length: long
# packages: source port-nginx port-nginx-build ctl
# needs: port-nginx ports/nginx/timed-clients tests/nginx.pem bin/twheelctl module-6.12
# shellcheck disable=SC2317

if [[ ${1:-} != guest ]]; then
	exec scripts/vm --counted --memory 512 --timeout 900 \
		--with "$BUILD/ports/nginx/nginx" --with "$BUILD/ports/nginx/timed-clients" \
		--with "$BUILD/ports/nginx/modules/ngx_stream_module.so" \
		--with "$BUILD/tests/nginx.pem" --with /usr/bin/curl --with /usr/bin/gtlsclient \
		--with /usr/bin/setpriv --with /usr/bin/unshare --with scripts/testing/tap.sh \
		--with /usr/bin/chrt --with "$BUILD/bin/twheelctl" \
		--with userspace/tests/ports/nginx-server.sh \
		"$0" guest "$BUILD"
fi

programs=$(realpath "$2/ports/nginx")
pem=$(realpath "$2/tests/nginx.pem")
twheelctl=$(realpath "$2/bin/twheelctl")
. scripts/testing/tap.sh
. userspace/tests/ports/nginx-server.sh

# Half a request, which client_header_timeout ends after two seconds.
stalled=$'GET /small HTTP/1.1\r\n'
request=$stalled$'Host: a\r\n\r\n'
# The head of one, whose body has 700 ms for each byte.
upload=$'POST /proxy HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n'

# The configuration

# test_as USER ENGINE
test_as() {
	rm -f "$dir/pid" "$dir/log"
	engine=$2 configure
	/usr/bin/setpriv --reuid "$1" "${nginx[@]}" -t 2>&1
}

# refused USER ENGINE REASON
refused() {
	local said

	! said=$(test_as "$1" "$2") && echo "$said" && [[ $said == *timer_engine:*$3*failed* ]]
}

forbidden_device_is_reported() {
	test_as 0 device && refused "$nobody" device forbidden && refused "$nobody" auto forbidden &&
		test_as "$nobody" process
}

missing_device_is_reported() {
	refused 0 device modprobe && test_as 0 auto && test_as 0 process
}

# runs_on ENGINE PID
runs_on() {
	local -A file=([device]=/dev/twheel [process]='anon_inode:[timerfd]')

	same "$(find "/proc/$2/fd" -type l -exec readlink {} \; | grep -E 'twheel|timerfd')" "${file[$1]}"
}

worker_is_unprivileged() {
	[[ $engine == process ]] || same "$(stat -c '%u %a' /dev/twheel)" '0 600' || return
	engine=auto start && same "$(status_of "$worker" Uid)" "$nobody" &&
		runs_on "$engine" "$worker" && times_out 10 1000 "$request"
}

# Timeouts

# started COMMAND...
started() {
	start && "$@"
}

in_time_namespace() {
	nginx=(/usr/bin/unshare --time --monotonic 86400 --fork "${nginx[@]}")
	start && times_out 10 1000 "$request"
}

without_master() {
	main='master_process off;' start && times_out 10 1000 "$request"
}

endless_timeout_waits() {
	start && exec 3<>/dev/tcp/127.0.0.1/8080 && printf %s "${request/small/endless}" >&3 &&
		times_out 10 1000 "$request" && printf 'GET /small HTTP/1.0\r\n\r\n' >&3 &&
		same "$(grep -c '200 OK' <&3)" 2
}

# The loader's only timer is a minute long, and it exits when that has fired.
cache_loader_runs() {
	local began

	began=$(now_ms)
	http="proxy_cache_path $dir/cache keys_zone=cache:1m;" start && sleep 59 &&
		await logged 'http file cache:' && between 60000 $(($(now_ms) - began)) 60500
}

# 500 KB at 250 KB a second. A worker that spun would use most of that time.
rate_is_limited() {
	local began cpu

	main=$1 start || return
	began=$(now_ms)
	cpu=$(cpu_ms "$worker")
	same "$(get /limited | wc -c)" 512000 && between 1800 $(($(now_ms) - began)) 2300 &&
		between 0 $(($(cpu_ms "$worker") - cpu)) 20
}

# What Debian's options add

stream_times_out() {
	main="load_module $programs/modules/ngx_stream_module.so; stream { server {
		listen 127.0.0.1:8082; proxy_pass 127.0.0.1:8080; proxy_timeout 400ms; } }" start &&
		port=8082 times_out 50 400 "$stalled" 'Host: a'
}

# takes_two_seconds COMMAND...: it fetches /limited into $dir.
takes_two_seconds() {
	local began

	began=$(now_ms)
	"$@" && between 1800 $(($(now_ms) - began)) 2300 && cmp "$dir/limited" /tmp/pages/limited
}

# An HTTP/2 stream has events that are no connection's.
http2_rate_is_limited() {
	server='http2 on;' start &&
		takes_two_seconds /usr/bin/curl -sS --http2-prior-knowledge -o "$dir/limited" \
			http://127.0.0.1:8080/limited
}

# start_quic LOG-LEVEL
start_quic() {
	server="listen 127.0.0.1:8443 quic; ssl_certificate $pem; ssl_certificate_key $pem;
		ssl_protocols TLSv1.3; error_log log $1;" start
}

# get_by_quic PATH [OPTION...]
get_by_quic() {
	timeout 10 /usr/bin/gtlsclient --quiet --download "$dir" "${@:2}" 127.0.0.1 8443 \
		"https://localhost$1"
}

http3_rate_is_limited() {
	start_quic notice && takes_two_seconds get_by_quic /limited --exit-on-all-streams-close
}

# QUIC logs timer.key less the present, which just after a packet is all of keepalive_timeout.
quic_knows_its_deadlines() {
	local left

	start_quic debug && get_by_quic /small && cmp "$dir/small" /tmp/pages/small &&
		logged 'event timer add: [0-9]*: 1000:' && logged 'event timer del: ' || return
	mapfile -t left < <(sed -En 's/.*quic state:.* (read|send):([0-9]+).*/\2/p' "$dir/log" |
		sort -n)
	same "${left[-1]}" 1000
}

# Signals

# outlives_clients COMMAND...: the worker stays for its stalled clients, and no longer.
outlives_clients() {
	local old=$worker

	begin_clients 20 2000 "$stalled" && "$@" && alive "$old" && end_clients &&
		patience_ms=100 await gone "$old"
}

# reload ENGINE
reload() {
	local old=$worker

	engine=$1 configure && "${nginx[@]}" -s reload && await shutting_down "$old" &&
		await find_worker && runs_on "$1" "$worker"
}

reloads() {
	start && outlives_clients reload "$engine" && times_out 10 1000 "$request"
}

reload_changes_engine() {
	start && outlives_clients reload process && outlives_clients reload device
}

reload_to_missing_device_is_refused() {
	start && engine=device configure && "${nginx[@]}" -s reload &&
		await logged 'emerg.*timer_engine' && sed -i /timer_engine/d "$dir/log" &&
		times_out 10 1000 "$request" && alive "$worker"
}

upgrade() {
	local old=$master

	kill -USR2 "$old" && await test -s "$dir/pid.oldbin" && await find_master &&
		await find_worker && kill -QUIT "$old" && runs_on "$engine" "$worker"
}

upgrades() {
	local old

	start && old=$master && outlives_clients upgrade && await gone "$old" &&
		times_out 10 1000 "$request"
}

# The buffered log's timer is cancelable, and an hour away.
quits() {
	access_log="$dir/access combined flush=1h buffer=1m" start && get /small &&
		test ! -s "$dir/access" && outlives_clients kill -QUIT "$master" &&
		await gone "$master" && grep 'GET /small HTTP/1.1" 200' "$dir/access"
}

# That timer is cancelable too, but has to fire while others keep the worker.
quit_is_cut_short() {
	local began

	main='worker_shutdown_timeout 300ms;' start && begin_clients 1 700 "$upload" &&
		began=$(now_ms) && kill -QUIT "$master" && read -r _ <&"$clients" &&
		between 299 $(($(now_ms) - began)) 320 && await gone "$master"
}

# Three stuck requests keep it, and the flush timer is harmless.
old_worker_is_explained() {
	local old id groups lines

	access_log="$dir/access combined flush=1h buffer=1m" start && old=$worker && get /small &&
		begin_clients 3 2000 "$stalled" && reload device || return
	id=$("$twheelctl" list | awk -v pid="$old" '$2 == pid { print $1 }')
	groups=$("$twheelctl" timers "$id" --by label) && echo "$groups" >>/tmp/notes || return
	mapfile -t lines <<<"$groups"
	same "${#lines[@]}" 3 &&
		grep -E '^ +3 .*s +cscf->client_header_timeout at .*request.c:' <<<"${lines[1]}" &&
		grep -E '^ +1 .* cancelable: buffer->flush at .*log_module.c:' <<<"${lines[2]}" &&
		"$twheelctl" timers "$id" --by callback | grep -E '^ +4 .* ngx_twheel_expired at ' &&
		end_clients && await gone "$old"
}

on_either_engine() {
	scenario "an unprivileged worker has its wheel" worker_is_unprivileged
	scenario "1,000 header timeouts are on time" started times_out 1000 2000 "$stalled"
	scenario "keep-alive timeouts count from the last request" \
		started times_out 100 1000 "$request" "$request" "$request"
	scenario "body timeouts count from the last byte" started times_out 50 700 "$upload" 1 2
	scenario "upstream timeouts are on time" \
		started times_out 50 300 $'GET /proxy HTTP/1.0\r\n\r\n'
	scenario "a send timeout is on time" started times_out 1 900 "${request/small/large}"
	scenario "a timeout of 2^64 ns does not wrap" endless_timeout_waits
	scenario "timeouts are on time in a time namespace" in_time_namespace
	scenario "timeouts are on time without a master" without_master
	scenario "the cache loader starts after its minute" cache_loader_runs
	scenario "limit_rate holds, without spinning" rate_is_limited ''
	scenario "limit_rate holds with timer_resolution, without spinning" \
		rate_is_limited 'timer_resolution 100ms;'
	scenario "a dynamic module's timeouts are on time" stream_times_out
	scenario "limit_rate holds over HTTP/2" http2_rate_is_limited
	scenario "limit_rate holds over HTTP/3" http3_rate_is_limited
	scenario "QUIC reads the right deadlines from timer.key" quic_knows_its_deadlines
	scenario "a reload keeps the old worker's timeouts" reloads
	scenario "a binary upgrade keeps the old worker's timeouts" upgrades
	scenario "a graceful quit waits for timeouts, but not for cancelable timers" quits
	scenario "worker_shutdown_timeout cuts a graceful quit short" quit_is_cut_short
}

engine=device
scenario "nginx -t reports a forbidden device" forbidden_device_is_reported
scenario "a reload changes the engine" reload_changes_engine
scenario "twheelctl says what keeps an old worker" old_worker_is_explained
on_either_engine
check "no process is left holding the device" rmmod twheel

engine=process
scenario "nginx -t reports a missing device" missing_device_is_reported
scenario "a reload that asks for a missing device is refused" reload_to_missing_device_is_refused
on_either_engine
plan
