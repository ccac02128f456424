// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "users.h"

/* A user's wheels are sampled at different moments. The highest figure comes first. */
static int by_uid(const void *left, const void *right)
{
	const struct user *a = left, *b = right;

	if (a->uid != b->uid)
		return a->uid > b->uid ? 1 : -1;
	return (a->charged_bytes < b->charged_bytes) - (a->charged_bytes > b->charged_bytes);
}

int users_collect(struct users *users, const struct wheels *wheels)
{
	struct user *items;

	*users = (struct users){};
	if (!wheels->count)
		return 0;
	items = calloc(wheels->count, sizeof(*items));
	if (!items)
		return -ENOMEM;
	for (size_t i = 0; i < wheels->count; i++) {
		const struct wheel *wheel = &wheels->items[i];

		items[i] = (struct user){ wheel->uid, wheel->stats.memory_bytes,
					  wheel->user_bytes };
	}
	qsort(items, wheels->count, sizeof(*items), by_uid);
	for (size_t i = 0; i < wheels->count; i++)
		if (!users->count || items[i].uid != items[users->count - 1].uid)
			items[users->count++] = items[i];
		else
			items[users->count - 1].own_bytes += items[i].own_bytes;
	users->items = items;
	users->max_bytes = wheels->items[0].user_max_bytes;
	return 0;
}

struct text text_quota(uint64_t bytes, uint64_t max_bytes)
{
	return text_printf("%s of a cap of %s", text_bytes(bytes).s, text_bytes(max_bytes).s);
}
