#!/bin/sh
# SPDX-License-Identifier: MIT
# twheel-bench's statistics, its sentences, and its meter of the kernel's deferred work.
# variants: 6.1 rt newest
# packages: bench-base bench
# needs: tests/bench-parts

exec scripts/vm --counted --no-module --kernel "$1" "$BUILD/tests/bench-parts"
