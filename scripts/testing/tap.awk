# SPDX-License-Identifier: MIT
# Make one suite's output, given its exit status, into TAP that prove judges as we
# do. cmocka prints a plan for each group, where prove takes only one, and prove
# lets a skip pass. The last line is "# PASSED FAILED REASON".

/^1\.\.[0-9]+/ {
	tests = substr($1, 4) + 0
	planned += tests
	if (!tests)
		reason = "an empty plan"
}

/^Bail out!/ { reason = "bailed out" }

/^(not )?ok( |$)/ {
	ran++
	verdict = "not ok"
	if (/^not/) {
		failed++
	} else if (toupper($0) ~ /# *(SKIP|TODO)/) {
		skipped++
	} else {
		passed++
		verdict = "ok"
	}
	print verdict
}

END {
	if (failed)
		reason = failed " failed"
	else if (status)
		reason = "exit status " status
	else if (skipped)
		reason = skipped " skipped"
	else if (!ran)
		reason = "no tests"
	else if (ran != planned)
		reason = "planned " planned + 0 ", ran " ran

	if (reason && ran == passed) {
		ran++
		print "not ok"
	}
	print "1.." ran
	print "#", passed + 0, ran - passed, reason
}
