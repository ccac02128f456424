#!/bin/bash
# SPDX-License-Identifier: MIT
# The device's promises that still hold when a wheel gives up order, threads or both.
# variants: 6.12 counted
# packages: contract
# needs: tests/contract module-6.12

[[ $1 != counted ]] || exec scripts/vm --counted --timeout 900 "$BUILD/tests/contract" --flags counted
exec scripts/vm --memory 512 --timeout 900 "$BUILD/tests/contract" --flags device
