# SPDX-License-Identifier: MIT
# Read the headers of suites. For each run in "tier", print a rank by which long
# runs sort first, its name, and its words for "key".

# The words of "# NAME: ..." and "# NAME(... VARIANT ...): ...", with % as the variant.
function words(name, variant,    i, text, found) {
	for (i = 1; i <= lines; i++) {
		text = header[i]
		if (text !~ "^# " name "(\\(.*\\))?: ")
			continue
		if (match(text, /\(.*\):/) &&
		    !index(" " substr(text, RSTART + 1, RLENGTH - 3) " ", " " variant " "))
			continue
		found = found substr(text, index(text, ": ") + 1)
	}
	gsub(/%/, variant, found)
	return found
}

function print_runs(    suite, variants, count, i, variant) {
	suite = file
	gsub(/.*\/|\.t$/, "", suite)
	count = split(words("variants"), variants, " ")
	for (i = 1; i == 1 || i <= count; i++) {
		variant = variants[i]
		if (tier == "all" || (tier == "quick") == (words("tier", variant) == " quick"))
			print words("length", variant) == " long" ? 1 : 2, \
			      suite (count ? ":" variant : "") \
			      (key == "file" ? " " file : words(key, variant))
	}
}

FNR == 1 {
	if (file)
		print_runs()
	file = FILENAME
	lines = 0
}

/^#/ && FNR == lines + 1 { header[++lines] = $0 }

END { print_runs() }
