#!/bin/bash
# SPDX-License-Identifier: MIT
# The libuv port has the ABI of Debian's libuv, and its edits fail loudly.
# packages: port-libuv
# needs: port-libuv ports/libuv/cost
# shellcheck disable=SC2317

. scripts/testing/tap.sh
set -o pipefail

port=$BUILD/ports/libuv/lib/libuv.so.1
stock=$(cc -print-file-name=libuv.so.1)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

exports() {
	nm -D --defined-only "$1" | cut -d' ' -f2-
}

names() {
	objdump -p "$1" | awk '$1 == "SONAME" || $1 == "NEEDED" && $2 !~ /^ld-/'
}

# What the library itself says of its loop, and of each kind of handle and request.
sizes() {
	cc -x c -o "$work/sizes" - -luv <<-'EOF' && LD_LIBRARY_PATH=${1%/*} "$work/sizes"
		#include <uv.h>

		int main(void)
		{
			printf("%s loop %zu\n", uv_version_string(), uv_loop_size());
			for (int type = 1; type < UV_HANDLE_TYPE_MAX; type++)
				printf("%s %zu\n", uv_handle_type_name(type), uv_handle_size(type));
			for (int type = 1; type < UV_REQ_TYPE_MAX; type++)
				printf("%s %zu\n", uv_req_type_name(type), uv_req_size(type));
		}
	EOF
}

same() {
	"$1" "$stock" >"$work/stock" && "$1" "$port" >"$work/port" && [[ -s $work/stock ]] &&
		diff "$work/stock" "$work/port"
}

same_headers() {
	local header

	for header in uv.h uv/{errno,linux,threadpool,unix,version}.h; do
		diff "/usr/include/$header" "$BUILD/ports/libuv/source/include/$header" || return
	done
}

edit_fails() {
	local output

	mkdir "$work/src" && cp -R "$(scripts/source libuv1)/src/unix" "$work/src" &&
		sed -i 's/real_timeout/left/' "$work/src/unix/epoll.c" || return
	! output=$(userspace/ports/libuv/edit "$work" 2>&1) && grep 'epoll.c.* 0 lines' <<<"$output"
}

check "it exports the same symbols" same exports
check "it has the same name, and needs no other library" same names
check "it reports the same version and sizes" same sizes
check "it is built from the same headers, so every field is in its place" same_headers
check "an edit that does not apply is an error" edit_fails
plan
