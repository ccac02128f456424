#!/bin/sh
# SPDX-License-Identifier: MIT
# Hundreds of default wheels in one 32-bit program.
# packages: cross
# needs: i386/tests/many-wheels module-6.12

exec scripts/vm --memory 512 "$BUILD/i386/tests/many-wheels"
