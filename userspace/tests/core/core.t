#!/bin/bash
# SPDX-License-Identifier: MIT
# The wheel and the table against their models, under ASan and UBSan.
# variants: wheel table delivery floor
# tier: quick
# length(table): long
# needs: asan/tests/%

exec "$BUILD/asan/tests/$1"
