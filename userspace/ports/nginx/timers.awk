# SPDX-License-Identifier: MIT
# From callgrind's uncompressed output, print the instructions in timers and in all,
# divided by "each". A line of source is in timers, wherever it was inlined, if its
# file is nginx's timers or tree, or libtwheel's. So is what such a line calls in libc.

function in_timers(path) {
	return path ~ /\/ngx_(event_timer|rbtree)\.[ch]$/ ||
	       path ~ /(^|\/)(userspace\/(lib|include)|module\/core|uapi\/linux)\//
}

/^ob=/ { object = substr($0, 4) }
/^fl=/ { home = substr($0, 4) }
/^f[lie]=/ { file = substr($0, 4) }
/^fn=/ { file = home }
/^cob=/ { callee = substr($0, 5) }
/^calls=/ { call = 1 }

# After "calls=" comes the whole cost of the call, which has lines of its own elsewhere.
/^[0-9]/ {
	if (!call)
		all += $2
	if (in_timers(file) && (!call || callee != "" && callee != object))
		timers += $2
	call = 0
	callee = ""
}

END {
	if (!timers) {
		print "no line is in timers: was nginx built without -g?" >"/dev/stderr"
		exit 1
	}
	printf " %14.1f %8.0f", timers / each, all / each
}
