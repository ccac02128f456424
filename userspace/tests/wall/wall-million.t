#!/bin/sh
# SPDX-License-Identifier: MIT
# Real steps under a million timers: the order, and how long the lock is held.
# needs: tests/wall module-6.12

exec scripts/vm --counted --memory 512 "$BUILD/tests/wall" million
