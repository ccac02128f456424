/* SPDX-License-Identifier: MIT */
/* Each user's memory against the module's cap. */
#ifndef CTL_USERS_H
#define CTL_USERS_H

#include "text.h"

struct user {
	uint32_t uid;
	/* Of the wheels that were opened with this uid. */
	uint64_t own_bytes;
	/* What counts against its cap. The uids of a rootless container share one such total. */
	uint64_t charged_bytes;
};

/* In order of uid. Free @items. */
struct users {
	struct user *items;
	size_t count;
	uint64_t max_bytes;
};

/* Those who opened @wheels; nobody on failure. */
int users_collect(struct users *users, const struct wheels *wheels);
struct text text_quota(uint64_t bytes, uint64_t max_bytes);

#endif /* CTL_USERS_H */
