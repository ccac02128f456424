#!/bin/sh
# SPDX-License-Identifier: MIT
# Counts and times as people type them.
# tier: quick
# packages: ctl
# needs: tests/watch-numbers

exec "$BUILD/tests/watch-numbers"
