#!/bin/bash
# SPDX-License-Identifier: MIT
# Compile each fragment of C in the guide and the porting page, and run it on the device.
# tier: quick
# needs: lib/libtwheel.a module-6.12

set -euo pipefail

here=userspace/tests/snippets
out=$BUILD/tests/snippets

rm -rf "$out"
mkdir -p "$out"
"$here/extract" c "$out" "$here/snippets.c" docs/guide.md docs/porting.md

cc -O2 -Wall -Werror -D_GNU_SOURCE -Iuapi -Iuserspace/include -Iuserspace/tests/support -I"$out" \
	-o "$out/snippets" "$here/snippets.c" "$BUILD/lib/libtwheel.a" -lcmocka
exec scripts/vm --counted "$out/snippets"
