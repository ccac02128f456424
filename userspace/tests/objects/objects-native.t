#!/bin/bash
# SPDX-License-Identifier: MIT
# Timer objects, allocated ids and the helpers, on the engines inside the process.
# variants: asan tsan
# tier(asan): quick
# needs: %/tests/objects

"$BUILD/$1/tests/objects" process && "$BUILD/$1/tests/objects" manual
