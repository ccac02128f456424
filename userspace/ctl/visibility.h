/* SPDX-License-Identifier: MIT */
/* Which wheels the module shows to this process. It does not say when it hides one. */
#ifndef CTL_VISIBILITY_H
#define CTL_VISIBILITY_H

#define CONFINED_ADVICE \
	"wheels may be hidden from this root; seeing all takes CAP_SYS_PTRACE on the host"

enum visibility {
	VISIBILITY_ALL,
	VISIBILITY_USER,
	/* Root in name only, as in a container. */
	VISIBILITY_CONFINED_ROOT,
};

enum visibility visibility(void);

#endif /* CTL_VISIBILITY_H */
