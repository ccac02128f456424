#!/bin/sh
# SPDX-License-Identifier: MIT
# Real steps, TAI offsets and leap seconds, on the device and the process engine.
# variants: 6.1 6.12 debug
# tier(6.12): quick
# needs: tests/wall module-%

# The debug kernel has no userfaultfd to stall a read with.
[ "$1" = debug ] || stalled=stalled

exec scripts/vm --kernel "$1" --counted --memory 512 "$BUILD/tests/wall" real ${stalled:+"$stalled"}
