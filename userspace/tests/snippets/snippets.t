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
# The comment before a fragment names it.
awk -v out="$out" '
	/^```$/ { file = "" }
	file { print >file }
	/^```c$/ && !name { print FILENAME ":" FNR ": no snippet comment" >"/dev/stderr"; exit 1 }
	/^```c$/ { file = out "/" name ".inc" }
	{ name = /^<!-- snippet: / ? $3 : "" }
' docs/guide.md docs/porting.md
diff <(cd "$out" && printf '%s\n' *.inc | sort) \
	<(sed -n 's/^#include "\(.*[.]inc\)"/\1/p' "$here/snippets.c" | sort) >&2

cc -O2 -Wall -Werror -D_GNU_SOURCE -Iuapi -Iuserspace/include -Iuserspace/tests/support -I"$out" \
	-o "$out/snippets" "$here/snippets.c" "$BUILD/lib/libtwheel.a" -lcmocka
exec scripts/vm --counted "$out/snippets"
