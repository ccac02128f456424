// SPDX-License-Identifier: MIT
#include <linux/capability.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "visibility.h"

/* The same on every kernel since 3.8. */
#define INITIAL_USER_NAMESPACE_INODE 0xEFFFFFFDU

static bool may_trace(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, sets) &&
	       (sets[CAP_TO_INDEX(CAP_SYS_PTRACE)].effective & CAP_TO_MASK(CAP_SYS_PTRACE));
}

/* A kernel without user namespaces lacks the file. Without /proc, there is no telling. */
static bool in_initial_user_namespace(void)
{
	struct stat namespace;

	if (stat("/proc/self/ns/user", &namespace))
		return !access("/proc/self/ns", F_OK);
	return namespace.st_ino == INITIAL_USER_NAMESPACE_INODE;
}

enum visibility visibility(void)
{
	if (may_trace() && in_initial_user_namespace())
		return VISIBILITY_ALL;
	return geteuid() ? VISIBILITY_USER : VISIBILITY_CONFINED_ROOT;
}
