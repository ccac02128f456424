#!/bin/bash
# SPDX-License-Identifier: MIT
# Timer objects, allocated ids and the helpers, on the device.
# variants: 6.1 6.12 debug
# tier(6.12): quick
# needs: tests/objects module-%

exec scripts/vm --kernel "$1" "$BUILD/tests/objects" device
