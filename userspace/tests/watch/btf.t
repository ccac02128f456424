#!/bin/bash
# SPDX-License-Identifier: MIT
# The module's types, for BPF tools, on a kernel whose headers have its vmlinux.
# needs: module-6.12
# shellcheck disable=SC2317

set -o pipefail
. scripts/testing/tap.sh

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# What the kernel shows, it has checked against its own types.
kernel_shows_the_types() {
	scripts/vm cat /sys/kernel/btf/twheel >"$tmp/twheel" &&
		pahole --btf_base="$(scripts/kernel 6.12)/build/vmlinux" -F btf -C tw_instance "$tmp/twheel" |
		grep 'struct hrtimer'
}

builds_without_pahole() {
	mkdir "$tmp/bin" && ln -s /bin/false "$tmp/bin/pahole" &&
		PATH=$tmp/bin:$PATH scripts/kbuild "$(scripts/kernel 6.12)/build" "$tmp/module" &&
		readelf --sections "$tmp/module/twheel.ko" >"$tmp/sections" && ! grep -F .BTF "$tmp/sections"
}

check "the kernel shows the module's types" kernel_shows_the_types
check 'without a working pahole, the module is built without them' builds_without_pahole
plan
