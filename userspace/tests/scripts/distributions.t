#!/bin/bash
# SPDX-License-Identifier: MIT
# What the set-up scripts ask of apt on each distribution, or say instead.
# tier: quick
# shellcheck disable=SC2016,SC2317

. scripts/testing/tap.sh

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# fake PROGRAM COMMAND
fake() {
	printf '#!/bin/sh\n%s\n' "$2" >"$tmp/bin/$1"
	chmod +x "$tmp/bin/$1"
}

mkdir "$tmp/bin"
fake apt-get 'echo "$@" >>"$APT_LOG"'
fake apt-cache true
fake sudo 'exec "$@"'

# on ID VERSION COMMAND...: with an empty cache.
on() {
	printf 'ID=%s\nVERSION_ID="%s"\n' "$1" "$2" >"$tmp/os-release"
	rm -rf "$tmp/cache"
	: >"$tmp/apt"
	TWHEEL_OS_RELEASE=$tmp/os-release XDG_CACHE_HOME=$tmp/cache APT_LOG=$tmp/apt \
		PATH=$tmp/bin:$PATH "${@:3}" 2>"$tmp/said"
}

# fetches VERSION KERNEL NAME: the script then fails, since nothing arrives.
fetches() {
	on debian "$1" scripts/kernel "$2"
	grep " download linux-headers-$3 linux-image-$3\$" "$tmp/apt"
}

# refuses TEXT ID VERSION COMMAND...
refuses() {
	! on "${@:2}" && grep -- "$1" "$tmp/said" && [[ ! -s $tmp/apt ]]
}

installs_only_what_is_missing() {
	fake dpkg-query 'printf "%s\n" "installed gcc c-compiler" "installed make " \
		"installed libelf1t64 libelf1 (= 0.192-4)" "config-files pkgconf "'
	on debian 13 scripts/deps build && grep ' install .* pkgconf' "$tmp/apt" &&
		! grep -Ew 'gcc|make|libelf1' "$tmp/apt"
}

lists_every_package_without_dpkg() {
	fake dpkg-query 'exit 127'
	refuses 'Install what Debian calls' fedora 42 scripts/deps vm test &&
		diff <(sed '/^#/d' scripts/packages/{vm,test} | sort) <(sed -n 's/^    //p' "$tmp/said")
}

check 'Debian 12 has 6.1 as its own kernel' fetches 12 6.1 cloud-amd64
check 'Debian 12 has 6.12 under its number' fetches 12 6.12 6.12-cloud-amd64
check 'Debian 13 has 6.12 as its own kernel' fetches 13 6.12 cloud-amd64
check 'Debian 13 is not given 6.12 for 6.1' refuses 'need Debian 12' debian 13 scripts/kernel 6.1
check 'another distribution is told where the kernels come from' \
	refuses 'Use Debian 12 or 13' ubuntu 24.04 scripts/kernel 6.12
check 'only what is missing is installed' installs_only_what_is_missing
check 'another distribution is told what to install' lists_every_package_without_dpkg
plan
