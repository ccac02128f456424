/* SPDX-License-Identifier: MIT */
/* Which wheels the module shows to this process. It does not say when it hides one. */
#ifndef CTL_SIGHT_H
#define CTL_SIGHT_H

#define CONFINED_ADVICE \
	"wheels may be hidden from this root; seeing all takes CAP_SYS_PTRACE on the host"

enum sight {
	SIGHT_ALL,
	SIGHT_USER,
	/* Root in name only, as in a container. */
	SIGHT_CONFINED_ROOT,
};

enum sight sight(void);

#endif /* CTL_SIGHT_H */
