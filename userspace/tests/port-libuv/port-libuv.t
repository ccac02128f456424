#!/bin/bash
# SPDX-License-Identifier: MIT
# The libuv port under programs built for a stock one: libuv's own tests, ours of
# order, and Lua. The guest is counted, since several of libuv's tests judge time.
# variants: device process
# packages: port-libuv ctl
# needs: port-libuv ports/libuv/stock/libuv.so.1 bin/twheelctl module-6.12
# needs: tests/libuv-own tests/libuv-order tests/libuv-labels
# shellcheck disable=SC2317

here=userspace/tests/port-libuv

if [[ ${2:-} != guest ]]; then
	set -e -o pipefail
	# Every test of timers and of the loop, and of fs_poll, which has a timer inside.
	names=$(cd "$BUILD/ports/libuv/source/test" &&
		sed -En 's/^TEST_IMPL\((.*)\).*/\1/p' test-{timer*,loop-*,run-*,default-loop-close}.c \
			test-{idle,embed,fork,metrics,active,walk-handles,close-order}.c \
			test-{callback-stack,fs-poll,signal-multiple-loops}.c)
	mapfile -t names <<<"$names"
	luv=$(lua5.4 -e 'print((package.searchpath("luv", package.cpath)))')
	exec scripts/vm --counted --timeout 900 --with "$BUILD/ports/libuv/lib" \
		--with "$BUILD/tests/libuv-own" --with "$BUILD/tests/libuv-order" \
		--with /usr/bin/lua5.4 --with "$luv" --with "$here/timers.lua" \
		--with "$BUILD/tests/libuv-labels" --with "$BUILD/bin/twheelctl" \
		--with "$BUILD/ports/libuv/stock/libuv.so.1" --with scripts/testing/tap.sh \
		--with /usr/bin/setpriv \
		"$0" "$1" guest "$(realpath -s "$BUILD")" "${names[@]}" timer_ref timer_ref2
fi

. scripts/testing/tap.sh
engine=$1
built=$3
script=$PWD/$here/timers.lua
# libuv's tests make files where they run.
cd /tmp || exit

ported() {
	LD_LIBRARY_PATH=$built/ports/libuv/lib TWHEEL_ENGINE=$engine "$@"
}

loads_the_port() {
	ported env LD_TRACE_LOADED_OBJECTS=1 "$1" | grep -F "=> $built/ports/libuv/lib/libuv.so.1"
}

# A skip is a failure too. Root is the guest's only user.
passes() {
	local output

	output=$(UV_RUN_AS_ROOT=1 ported "$built/tests/libuv-own" "$1")
	echo "$output"
	[[ $output == "ok 1 - $1" ]]
}

same_trace() {
	LD_LIBRARY_PATH=$built/ports/libuv/stock "$built/tests/libuv-order" "$1" >stock &&
		ported "$built/tests/libuv-order" "$1" >port && cmp stock port
}

# lua_sees TEXT [COMMAND...]
lua_sees() {
	local output

	output=$("${@:2}" /usr/bin/lua5.4 "$script")
	echo "$output"
	[[ $output == "$1"$'\nfired 1000 in order' ]]
}

# The build may be in a home that others cannot enter.
nobody_sees() {
	cp "$script" "$built/ports/libuv/lib/libuv.so.1" . && chmod a+r timers.lua libuv.so.1 &&
		script=/tmp/timers.lua LD_LIBRARY_PATH=/tmp TWHEEL_ENGINE='' \
			lua_sees "$1" /usr/bin/setpriv --reuid 65534
}

# labelled [fork]
labelled() {
	local id

	coproc ported "$built/tests/libuv-labels" "$@"
	read -r _ <&"${COPROC[0]}" || return
	id=$("$built/bin/twheelctl" list | awk '$1 ~ /^[0-9]+$/ { id = $1 } END { print id }')
	"$built/bin/twheelctl" timers "$id" --by label | awk 'NR > 1 { print $1, $6 }' | xargs |
		grep -x '3 on_request 1 on_flush'
}

# refused TEXT COMMAND...
refused() {
	local output

	! output=$("${@:2}" "$built/tests/libuv-order" 1 2>&1) && grep -F "$1" <<<"$output"
}

for program in libuv-own libuv-order; do
	check "$program loads the port" loads_the_port "$built/tests/$program"
done
for name in "${@:4}"; do
	check "libuv's $name" passes "$name"
done
for seed in 1 2 3; do
	check "seed $seed keeps the order, and gives stock's trace" same_trace "$seed"
done

check "Lua on stock libuv has no wheel" lua_sees 'no wheel'
if [[ $engine == device ]]; then
	check "Lua's timers are on the device" lua_sees 'device: 1000 armed, 1000 fired' ported
	engine='' check "the device is the default" lua_sees 'device: 1000 armed, 1000 fired' ported
	check "but not for a user who may not open it" nobody_sees 'process: timerfd set'
	check "twheelctl names the callbacks" labelled
	check "and those of a child of fork()" labelled fork
	engine=heap check "an unknown engine is refused" refused 'the engines are' ported
else
	check "Lua's timers are on the process engine" lua_sees 'process: timerfd set' ported
	rmmod twheel
	engine='' check "it is the default with no device" lua_sees 'process: timerfd set' ported
	engine=device check "a missing device is refused" refused 'TWHEEL_ENGINE=device: ' ported
fi
plan
