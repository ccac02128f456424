#!/bin/bash
# SPDX-License-Identifier: MIT
# Failed allocations, memory limits, CPUs that go offline, and unloading.
# variants: debug 6.12
# length: long
# needs: tests/faults module-%

set -e

guest=(scripts/vm --kernel "$1" --cpus 4 --memory 512 --timeout 900)
faults=$BUILD/tests/faults

# Hotplug and the first cgroup flip static keys in busy code, so their CPUs take turns.
# Only the debug kernel injects faults, and its checkers would spoil a count of free memory.
if [[ $1 == debug ]]; then
	"${guest[@]}" --kmemleak --take-turns "$faults" hotplug
	"${guest[@]}" --kmemleak "$faults" allocation unloading
else
	"${guest[@]}" --take-turns "$faults" cgroup hotplug
	# Each CPU has pools of its own, which would still be filling during the count.
	"${guest[@]}" --cpus 1 "$faults" reloading
fi
