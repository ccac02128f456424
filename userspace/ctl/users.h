/* SPDX-License-Identifier: MIT */
/* Each user's memory against the module's cap. */
#ifndef CTL_USERS_H
#define CTL_USERS_H

#include "text.h"

struct user {
	uint32_t uid;
	uint64_t bytes;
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
