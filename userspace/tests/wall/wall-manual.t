#!/bin/sh
# SPDX-License-Identifier: MIT
# Steps of a manual wall clock, under the sanitizers.
# tier: quick
# needs: asan/tests/wall

exec "$BUILD/asan/tests/wall" manual
