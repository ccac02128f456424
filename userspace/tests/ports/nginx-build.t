#!/bin/bash
# SPDX-License-Identifier: MIT
# The nginx port is built as Debian 13 builds nginx, and refuses what it does not know.
# packages: source port-nginx-build
# needs: port-nginx
# shellcheck disable=SC2317

. scripts/testing/tap.sh

port=$(realpath "$BUILD/ports/nginx")
source=$(scripts/source nginx trixie) || exit
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

has_debians_options() {
	local built option

	built=$("$port/nginx" -V 2>&1) && grep -F nginx/1.26. <<<"$built" || return
	for option in --with-debug --with-http_v3_module \
		$(sed -En 's/^\t+(--[^" ]+)( \\)?$/\1/p' "$source/debian/rules"); do
		[[ $built == *" $option "* ]] || { echo "no $option"; return 1; }
	done
}

# loads MODULE...
loads() {
	{
		printf 'load_module %s;\n' "$@"
		echo 'timer_engine process; pid pid; events {}'
	} >"$work/conf"
	"$port/nginx" -t -p "$work" -c conf 2>&1
}

# The same options, so only the port sets the two apart.
stock_module_is_refused() {
	local said

	cc -shared -fPIC -o "$work/stock.so" -I"$port/twheel/objs" \
		-I"$source"/src/{core,event,event/quic,os/unix} -x c - <<-'EOF' || return
			#include <ngx_config.h>
			#include <ngx_core.h>

			static ngx_module_t module = { NGX_MODULE_V1 };
			ngx_module_t *ngx_modules[] = { &module, NULL };
			char *ngx_module_names[] = { "stock", NULL };
		EOF
	! said=$(loads "$work/stock.so") && grep 'is not binary compatible' <<<"$said"
}

# refused FILE SED-COMMAND MESSAGE
refused() {
	local said

	rm -rf "$work/src" && cp -R "$source/src" "$work" && sed -i "$2" "$work/src/$1" || return
	! said=$(userspace/ports/nginx/apply "$work" 2>&1) && grep "$3" <<<"$said"
}

check "it is 1.26, with Debian's options" has_debians_options
check "its dynamic modules load" loads "$port"/modules/ngx_{stream,stream_geoip,mail}_module.so \
	"$port"/modules/ngx_http_{geoip,image_filter,perl,xslt_filter}_module.so
check "a module that was built for stock nginx does not" stock_module_is_refused
check "an edit that does not apply is an error" \
	refused event/ngx_event.h s/cancelable/optional/ 'ngx_event.h has 0 lines'
for version in 1.22.1 1.28.0; do
	check "nginx $version is refused by its number" refused core/nginx.h \
		"s/\"1.26.*\"/\"$version\"/" "knows only nginx 1.26, and .* is $version\$"
done
plan
