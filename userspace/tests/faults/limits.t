#!/bin/bash
# SPDX-License-Identifier: MIT
# Wheels at the limits of a cgroup, the machine, a user and a process.
# variants: 6.1 6.12 debug
# needs: tests/faults module-%

set -e

guest=(scripts/vm --kernel "$1" --memory 256 --timeout 900)
faults=$BUILD/tests/faults

# The debug kernel has no disks, and its checkers' memory would spoil the sums.
if [[ $1 == debug ]]; then
	exec "${guest[@]}" --memory 512 --kmemleak "$faults" quota
fi

TWHEEL_BRD=$(find "$(realpath "$(scripts/kernel "$1")/build")/../../../lib/modules" -name 'brd.ko*')
TWHEEL_BRD=$(realpath "$TWHEEL_BRD")
export TWHEEL_BRD

"${guest[@]}" --cpus 4 --take-turns --with "$TWHEEL_BRD" "$faults" headroom reclaim
"${guest[@]}" --memory 512 "$faults" quota rlimits
"${guest[@]}" --counted "$faults" refusal-time
