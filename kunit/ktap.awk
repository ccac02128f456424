# SPDX-License-Identifier: GPL-2.0-only
# Usage: awk -f ktap.awk SOURCE.c... RESULTS
#
# Turn KUnit's KTAP into TAP, with one test for each case in the sources. A case
# passes only if the results say so. A suite's name follows its cases in a source.

FILENAME ~ /\.c$/ {
	if (match($0, /KUNIT_CASE\([a-z0-9_]+/)) {
		cases[++count] = substr($0, RSTART + 11, RLENGTH - 11)
	} else if ($1 == ".name") {
		split($0, quoted, "\"")
		while (named < count) {
			named++
			cases[named] = quoted[2] ": " cases[named]
			expected[cases[named]] = 1
		}
	}
	next
}

$1 == "#" && $2 == "Subtest:" {
	suite = $3
	next
}

# A case's line is indented, and its suite's is not.
/^ *(not )?ok [0-9]+ / {
	name = suite ": " ($1 == "ok" ? $3 : $4)
	if (/^ / && name in expected && !(name in passed)) {
		passed[name] = $1 == "ok" && NF == 3
		report[name] = said "# " $0 "\n"
	} else if (/^ / || $1 != "ok") {
		stray[++strays] = suite ": " $0
	}
	said = ""
	next
}

{ said = said "# " $0 "\n" }

END {
	print "1.." count + strays
	for (i = 1; i <= count; i++) {
		name = cases[i]
		if (!(name in passed))
			print "not ok " i " - " name "\n# it did not run"
		else if (!passed[name])
			printf "not ok %d - %s\n%s", i, name, report[name]
		else
			print "ok " i " - " name
	}
	for (i = 1; i <= strays; i++)
		print "not ok " count + i " - unexpected result\n# " stray[i]
}
