// SPDX-License-Identifier: MIT
/* A merge sort on the timers' own links, so that running timers needs no memory. */
#include "queue.h"

static bool is_later(struct node *one, struct node *other)
{
	const uv_timer_t *a = timer_of(one), *b = timer_of(other);

	return a->timeout != b->timeout ? a->timeout > b->timeout : a->start_id > b->start_id;
}

static struct node *merge(struct node *a, struct node *b)
{
	struct node *merged, **end = &merged;

	while (a && b) {
		struct node **latest = is_later(a, b) ? &a : &b;

		*end = *latest;
		end = &(*latest)->next;
		*latest = *end;
	}
	*end = a ? a : b;
	return merged;
}

/* Cut off the start of *@chain, as far as it is sorted already. */
static struct node *take_run(struct node **chain)
{
	struct node *run = *chain, *last = run;

	while (last->next && is_later(last, last->next))
		last = last->next;
	*chain = last->next;
	last->next = NULL;
	return run;
}

static struct node *sort_latest_first(struct node *chain)
{
	/* A binary counter: digit n is NULL, or 2^n runs merged. */
	struct node *digits[32], *sorted = NULL;
	unsigned int width = 0, n;

	while (chain) {
		struct node *carry = take_run(&chain);

		for (n = 0; n < width && digits[n]; n++) {
			carry = merge(digits[n], carry);
			digits[n] = NULL;
		}
		digits[n] = carry;
		width += n == width;
	}
	for (n = 0; n < width; n++)
		sorted = merge(digits[n], sorted);
	return sorted;
}

/* From the back, since newcomers nearly always belong there. */
void queue_add(struct node *queue, struct node *chain)
{
	struct node *before = queue->previous;

	for (chain = sort_latest_first(chain); chain;) {
		struct node *node = chain;

		chain = node->next;
		while (before != queue && is_later(before, node))
			before = before->previous;
		queue_insert(before, node);
	}
}
