#!/bin/bash
# SPDX-License-Identifier: MIT
# The module and the library's device engine, in each kernel.
# variants: debug rt 6.1 6.12 newest
# tier(6.12): quick
# length: long
# packages: contract
# needs: tests/contract module-%

options=(--kernel "$1" --memory 512 --timeout 900)
[[ $1 != debug ]] || options+=(--kmemleak)

exec scripts/vm "${options[@]}" "$BUILD/tests/contract" device
