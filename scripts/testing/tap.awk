# SPDX-License-Identifier: MIT
# Read one suite's TAP, given its exit status, and print "PASSED FAILED REASON".

/^1\.\.[0-9]+/ {
	tests = substr($1, 4) + 0
	planned += tests
	if (!tests)
		reason = "an empty plan"
}

/^Bail out!/ { reason = "bailed out" }

/^not ok( |$)/ { failed++ }

/^ok( |$)/ {
	if (toupper($0) ~ /# *(SKIP|TODO)/)
		skipped++
	else
		passed++
}

END {
	ran = passed + failed + skipped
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

	failed += skipped
	if (reason && !failed)
		failed = 1
	print passed + 0, failed, reason
}
