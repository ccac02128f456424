#!/bin/bash
# SPDX-License-Identifier: MIT
# The same tests as a 32-bit program on a 64-bit kernel.
# packages: contract cross
# needs: i386/tests/contract module-6.12

set -euo pipefail

program=$BUILD/i386/tests/contract
loader=$(readelf -p .interp "$program" | grep -o '/.*')
IFS=: read -ra directories < <(readelf -d "$program" | sed -n 's/.*runpath: \[\(.*\)\]/\1/p')

exec scripts/vm --timeout 900 --with "$loader" --with "${directories[0]}/libc.so.6" \
	--with "${directories[1]}" "$program" device
