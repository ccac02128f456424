#!/bin/bash
# SPDX-License-Identifier: MIT
# The library on musl: shared on the process and manual engines, and static on the device.
# packages: contract musl source
# needs: musl/tests/contract musl/tests/contract-shared module-6.12

set -e

musl=$BUILD/musl

readelf --program-headers "$musl/tests/contract-shared" | grep ld-musl >&2
for engine in process manual; do
	LD_LIBRARY_PATH=$musl/lib "$musl/tests/contract-shared" "$engine"
	LD_LIBRARY_PATH=$musl/lib "$musl/tests/contract-shared" --flags "$engine"
done
exec scripts/vm --memory 512 --timeout 900 "$musl/tests/contract" device
