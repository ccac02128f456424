#!/bin/bash
# SPDX-License-Identifier: MIT
# The libuv port has the ABI of Debian 13's libuv, and refuses a source that it does not know.
# packages: port-libuv
# needs: port-libuv ports/libuv/cost
# shellcheck disable=SC2317

. scripts/testing/tap.sh
set -o pipefail

port=$BUILD/ports/libuv/lib/libuv.so.1
source=$BUILD/ports/libuv/stock/source
# This machine's, which on Debian 12 is an older release with the same layouts.
stock=$(cc -print-file-name=libuv.so.1)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

exports() {
	nm -D --defined-only "$1" | cut -d' ' -f3 | sort
}

same_exports() {
	diff <(sed -En 's/^ (uv_\w+)@Base .*/\1/p' "$source"/debian/*.symbols | sort) \
		<(exports "$port" || echo none)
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
			printf("loop %zu\n", uv_loop_size());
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

# refused FILE SED-COMMAND MESSAGE
refused() {
	local output

	rm -rf "$work/tree" && mkdir "$work/tree" && cp -R "$source"/{include,src} "$work/tree" &&
		sed -i "$2" "$work/tree/$1" || return
	! output=$(userspace/ports/libuv/edit "$work/tree" 2>&1) && grep "$3" <<<"$output"
}

check "it exports the symbols that Debian lists" same_exports
check "it has the same name, and needs no other library" same names
check "it reports the same sizes" same sizes
check "it is built from the same headers, so every field is in its place" \
	diff -r "$source/include" "$BUILD/ports/libuv/source/include"
check "an edit that does not apply is an error" \
	refused src/unix/linux.c s/real_timeout/left/ 'linux.c.* 0 lines'
for minor in 44 51; do
	check "libuv 1.$minor is refused by its number" refused include/uv/version.h \
		"s/MINOR 50/MINOR $minor/" "knows only libuv 1.50, and .* is 1.$minor\$"
done
plan
