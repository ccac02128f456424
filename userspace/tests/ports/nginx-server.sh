# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154
# Sourced by nginx.t in its guest: a server for each test, and ways to watch it.

# A millisecond each for nginx's clock, the tick and epoll's rounding, and two for epoll's slack.
late_us=5000
nobody=65534
dir=/tmp/nginx
nginx=("$programs/nginx" -p "$dir" -c conf -e log)

echo "nobody:x:$nobody:$nobody::/:" >/etc/passwd
echo "nogroup:x:$nobody:" >/etc/group
mkdir /tmp/pages
echo small >/tmp/pages/small
echo endless >/tmp/pages/endless
truncate -s 512000 /tmp/pages/limited
truncate -s 1M /tmp/pages/large

# The first connect() after boot spends 5 ms on a table of random numbers. This one is refused.
(: <>/dev/tcp/127.0.0.1/8080) 2>/dev/null

# For $engine and $access_log, with $main, $http and $server added to those contexts.
configure() {
	cat >"$dir/conf" <<-END
		${main:-}
		timer_engine $engine;
		user nobody nogroup;
		pid pid;
		error_log log notice;
		events { worker_connections 1100; }
		http {
			${http:-}
			access_log ${access_log:-off};
			$(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
			root /tmp/pages;
			client_header_timeout 2s;
			client_body_timeout 700ms;
			keepalive_timeout 1s;
			send_timeout 900ms;
			lingering_close off;
			server {
				# A delayed ACK would free enough of a smaller buffer to restart send_timeout.
				listen 127.0.0.1:8080 sndbuf=200k;
				${server:-}
				location /endless { keepalive_timeout 18446744073710ms; }
				location /limited { limit_rate 250k; }
				location /large { reset_timedout_connection on; }
				location /proxy { proxy_pass http://127.0.0.1:8081; proxy_read_timeout 300ms; }
			}
			# An upstream that waits for a body that was promised and is not sent.
			proxy_set_header Content-Length 1;
			server { listen 127.0.0.1:8081; location / { proxy_pass http://127.0.0.1:8080; } }
		}
	END
}

now_ms() {
	echo $((${EPOCHREALTIME/./} / 1000))
}

# await COMMAND...
await() {
	local end=$(($(now_ms) + ${patience_ms:-5000}))

	until "$@"; do
		(($(now_ms) < end)) || { echo "gave up waiting for: $*"; return 1; }
		sleep 0.01
	done
}

same() {
	[[ $1 == "$2" ]] || { echo "'$1' should be '$2'"; return 1; }
}

# between LEAST VALUE MOST
between() {
	(($1 <= $2 && $2 <= $3)) || { echo "$2 should be from $1 to $3"; return 1; }
}

alive() {
	[[ -e /proc/$1/exe ]]
}

gone() {
	! alive "$1"
}

shutting_down() {
	grep -q 'shutting down' "/proc/$1/cmdline"
}

logged() {
	grep -q "$1" "$dir/log"
}

# status_of PID FIELD
status_of() {
	awk -v field="$2:" '$1 == field { print $2 }' "/proc/$1/status"
}

cpu_ms() {
	awk '{ print int($1 / 1000000) }' "/proc/$1/schedstat"
}

get() {
	wget -qO- "http://127.0.0.1:8080$1"
}

find_master() {
	[[ -s $dir/pid ]] && master=$(<"$dir/pid")
}

# The master's worker that takes connections. It takes this title once it is ready.
find_worker() {
	local title

	for worker in $(<"/proc/$master/task/$master/children"); do
		IFS= read -rd '' title <"/proc/$worker/cmdline"
		[[ $title =~ 'worker process'\ *$ ]] && return
	done
	return 1
}

start() {
	configure && "${nginx[@]}" && await find_master &&
		{ [[ ${main:-} == 'master_process off;' ]] || await find_worker; }
}

# begin_clients COUNT TIMEOUT_MS TEXT...: returns once all is sent.
# Without real-time priority they might see the last close only after the worker has exited.
begin_clients() {
	exec {clients}< <(timeout 30 /usr/bin/chrt --fifo 1 "$programs/timed-clients" "${port:-8080}" "$@")
	read -r _ <&"$clients"
}

end_clients() {
	local earliest latest

	read -r earliest latest <&"$clients" || { echo "a client was never closed"; return 1; }
	echo "closed $earliest to $latest us late" >>/tmp/notes
	between 0 "$earliest" "$late_us" && between 0 "$latest" "$late_us"
}

times_out() {
	begin_clients "$@" && end_clients
}

# Then stop the server, which must have had nothing to complain of.
run_scenario() {
	local status=0

	rm -rf "$dir" && mkdir -m 777 "$dir" || return
	"$@" || status=1
	[[ ${master:-} ]] || return "$status"
	gone "$master" || kill "$master"
	await gone "$master" && ! grep -Em 5 '\[(crit|alert|emerg)\]' "$dir/log" && return "$status"
}

# scenario DESCRIPTION COMMAND...
scenario() {
	: >/tmp/notes
	check "$engine: $1" run_scenario "${@:2}"
	sed 's/^/# /' /tmp/notes
}
