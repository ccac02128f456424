#!/bin/bash
# SPDX-License-Identifier: MIT
# Wheels at the limits of a cgroup, the machine, a user and a process.
# variants: 6.1 6.12 rt newest debug
# needs: tests/faults module-%

set -e

guest=(scripts/vm --kernel "$1" --memory 256 --timeout 900)
faults=$BUILD/tests/faults

# These kernels come with no disks, and the debug kernel's checkers would spoil the machine's sums.
case $1 in
rt | newest)
	exec "${guest[@]}" --take-turns "$faults" headroom balloon
	;;
debug)
	"${guest[@]}" --memory 512 --take-turns --kmemleak "$faults" balloon
	exec "${guest[@]}" --memory 512 --kmemleak "$faults" quota
	;;
esac

TWHEEL_DISKS=$(mktemp -d)
export TWHEEL_DISKS
trap 'rm -r "$TWHEEL_DISKS"' EXIT
find "$(realpath "$(scripts/kernel "$1")/build")/../../../lib/modules" \
	\( -name 'brd.ko*' -o -name 'null_blk.ko*' -o -name 'configfs.ko*' \) \
	-exec cp -t "$TWHEEL_DISKS" {} +
cgroups=("${guest[@]}" --take-turns --with "$TWHEEL_DISKS")

"${cgroups[@]}" --cpus 4 "$faults" headroom reclaim balloon
"${cgroups[@]}" --memory 1024 --boot kernelcore=25% "$faults" movable
# Debian's later kernels have no memory controller for cgroup v1.
[[ $1 != 6.1 ]] || "${cgroups[@]}" "$faults" cgroup-v1
"${guest[@]}" --memory 512 "$faults" quota rlimits
"${guest[@]}" --counted "$faults" refusal-time
