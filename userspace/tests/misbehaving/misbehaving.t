#!/bin/bash
# SPDX-License-Identifier: MIT
# Clients that misuse the device: lateness in the counted guest, races in the others.
# variants: counted debug rt
# length: long
# needs: tests/misbehaving
# needs(counted): module-6.12
# needs(debug rt): module-%

program=$BUILD/tests/misbehaving

if [[ $1 == counted ]]; then
	# Linux lets a CPU hoard thousands of freed pages, whoever freed them, and then
	# returns them in one go, for milliseconds. The probe is there to time the module.
	short_lists='echo 1000000 >/proc/sys/vm/percpu_pagelist_high_fraction'
	exec scripts/vm --counted --timeout 900 --with "$program" \
		sh -c "$short_lists && exec $program counted"
fi
exec scripts/vm --kernel "$1" --timeout 900 "$program" real
