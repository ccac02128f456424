#!/bin/bash
# SPDX-License-Identifier: MIT
# The process and manual engines, under the sanitizers and through the shared library.
# variants: asan tsan shared
# tier(asan shared): quick
# packages: contract
# needs(asan tsan): %/tests/contract
# needs(shared): tests/contract-shared

set -e

program=$BUILD/$1/tests/contract
[[ $1 != shared ]] || program=$BUILD/tests/contract-shared
export LD_LIBRARY_PATH=$BUILD/lib

for engine in process manual; do
	"$program" "$engine"
	"$program" --flags "$engine"
done
