#!/bin/bash
# SPDX-License-Identifier: MIT
# The bound on lateness, under seeded loads, where times do not depend on the host.
# variants: device process
# length: long
# needs: tests/lateness module-6.12

exec scripts/vm --counted --memory 2048 --timeout 900 "$BUILD/tests/lateness" "$1"
