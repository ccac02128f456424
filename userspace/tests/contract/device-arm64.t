#!/bin/bash
# SPDX-License-Identifier: MIT
# The same tests on arm64, with LSE atomics and with the exchanges that stand in for them.
# variants: lse no-lse
# length: long
# packages: contract cross vm-arm64
# needs: arm64/tests/contract module-arm64

set -euo pipefail

program=$BUILD/arm64/tests/contract
libraries=$(readelf -d "$program" | sed -n 's/.*runpath: \[\(.*\)\]/\1/p')
options=(--arch arm64 --memory 512 --timeout 900 --with "$libraries")
[[ $1 == lse ]] || options+=(--no-lse)

exec scripts/vm "${options[@]}" "$program" device
