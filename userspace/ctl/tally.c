// SPDX-License-Identifier: MIT
/* The kernel says which timers are armed, and for when. The process only names them. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <twheel.h>

#include "tally.h"

/* Of functions and texts. Each other kind has one more. */
#define NAMED_MAX  10000
#define GROUPS_MAX (NAMED_MAX + KIND_OTHER + 1)
#define LABEL_MAX  255
/* A prime, so that addresses spread over it. */
#define RECENT_SIZE 1021

struct counting {
	struct tally *tally;
	struct handle *handle;
	bool by_label;
	/* The groups, for tsearch(). */
	void *tree;
	size_t named;
	/* Saves reading one text for each of its timers. */
	struct recent {
		struct origin origin;
		struct group *group;
	} recent[RECENT_SIZE];
};

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_name(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	if (a->kind != b->kind)
		return compare(a->kind, b->kind);
	return a->text ? strcmp(a->text, b->text) : compare(a->symbol.address, b->symbol.address);
}

static int by_size(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

	return compare(b->armed, a->armed) ?: by_name(a, b);
}

/* NULL if there is no memory. */
static struct group *group_like(struct counting *counting, struct group key)
{
	struct group **found = tfind(&key, &counting->tree, by_name), *group;

	if (!found && key.kind <= KIND_TEXT && counting->named == NAMED_MAX) {
		key = (struct group){ .kind = KIND_OTHER };
		found = tfind(&key, &counting->tree, by_name);
	}
	if (found)
		return *found;
	group = malloc(sizeof(*group));
	if (!group)
		return NULL;
	*group = key;
	group->nearest_ns = TWHEEL_NEVER;
	group->text = key.text ? strdup(key.text) : NULL;
	counting->tally->groups[counting->tally->count++] = group;
	counting->named += key.kind <= KIND_TEXT;
	if (key.text && !group->text)
		return NULL;
	return tsearch(group, &counting->tree, by_name) ? group : NULL;
}

static struct group *group_of(struct counting *counting, struct origin origin)
{
	struct recent *recent = &counting->recent[(origin.address + origin.kind) % RECENT_SIZE];
	struct group key = { .kind = origin.kind };
	char text[LABEL_MAX + 1];

	if (recent->group && recent->origin.kind == origin.kind &&
	    recent->origin.address == origin.address)
		return recent->group;
	if (origin.kind != KIND_TEXT)
		key.symbol.address = origin.address;
	else if (!handle_text(counting->handle, origin.address, text, sizeof(text)))
		key.kind = KIND_UNKNOWN;
	else
		key.text = text;
	*recent = (struct recent){ .origin = origin, .group = group_like(counting, key) };
	return recent->group;
}

static struct origin origin_of(const struct counting *counting, uint64_t id)
{
	if (!counting->handle)
		return (struct origin){ .kind = counting->by_label ? KIND_UNLABELLED : KIND_RAW };
	return (counting->by_label ? handle_label : handle_callback)(counting->handle, id);
}

static int count_timer(void *context, const struct twheel_lookup *timer, uint64_t now_ns)
{
	const bool is_object = TWHEEL_ID_TAG(timer->id) == TWHEEL_TIMER_TAG;
	const uint64_t deadline_ns = timer->result.deadline_ns;
	struct counting *counting = context;
	struct tally *tally = counting->tally;
	struct group *group;

	if (timer->result.state == TWHEEL_FIRED)
		return 0;
	/* Each of the kernel's replies has a time of its own. */
	if (counting->handle && now_ns != tally->now_ns)
		handle_forget(counting->handle);
	tally->now_ns = now_ns;
	group = group_of(counting, origin_of(counting, timer->id));
	if (!group)
		return -ENOMEM;
	group->armed++;
	if (deadline_ns < group->nearest_ns)
		group->nearest_ns = deadline_ns;
	if (deadline_ns > group->furthest_ns)
		group->furthest_ns = deadline_ns;
	tally->objects += is_object;
	tally->unexplained += group->kind == KIND_UNKNOWN ||
			      (group->kind == KIND_UNLABELLED && !is_object);
	return counting->handle ? counting->handle->error : 0;
}

static void keep(void *group)
{
}

static int name_functions(const struct tally *tally, const struct process *process)
{
	struct symbol **symbols = calloc(GROUPS_MAX, sizeof(void *));
	size_t count = 0;

	if (!symbols)
		return -ENOMEM;
	for (size_t i = 0; i < tally->count; i++)
		if (tally->groups[i]->kind == KIND_FUNCTION)
			symbols[count++] = &tally->groups[i]->symbol;
	symbols_find(process, symbols, count);
	free(symbols);
	return 0;
}

int tally_take(struct tally *tally, struct client *client, uint32_t wheel_id, struct handle *handle,
	       bool by_label)
{
	struct counting counting = { .tally = tally, .handle = handle, .by_label = by_label };
	int ret;

	*tally = (struct tally){ .groups = calloc(GROUPS_MAX, sizeof(void *)) };
	if (!tally->groups)
		return -ENOMEM;
	ret = client_visit_timers(client, wheel_id, count_timer, &counting);
	tdestroy(counting.tree, keep);
	if (ret)
		return ret == -ENOENT ? -ESTALE : ret;
	qsort(tally->groups, tally->count, sizeof(void *), by_size);
	return handle ? name_functions(tally, handle->process) : 0;
}

void tally_free(struct tally *tally)
{
	for (size_t i = 0; i < tally->count; i++) {
		symbol_free(&tally->groups[i]->symbol);
		free(tally->groups[i]->text);
		free(tally->groups[i]);
	}
	free(tally->groups);
	*tally = (struct tally){};
}
