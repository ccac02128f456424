#!/bin/bash
# SPDX-License-Identifier: MIT
# Failed allocations, memory limits, CPUs that go offline, and unloading.
# variants: debug 6.12
# length: long
# needs: tests/faults module-%

guest=(scripts/vm --kernel "$1" --cpus 4 --memory 512 --timeout 900)

# Only the debug kernel injects faults, and its checkers would spoil a count of free memory.
if [[ $1 == debug ]]; then
	exec "${guest[@]}" --kmemleak "$BUILD/tests/faults" allocation hotplug unloading
fi
exec "${guest[@]}" "$BUILD/tests/faults" cgroup hotplug reloading
