#!/bin/bash
# SPDX-License-Identifier: MIT
# Lateness, and the features at full size, where times do not depend on the host.
# variants: 6.1 6.12
# length: long
# packages: contract
# needs: tests/contract module-%

exec scripts/vm --kernel "$1" --counted --timeout 900 "$BUILD/tests/contract" counted
