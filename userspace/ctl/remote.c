// SPDX-License-Identifier: MIT
/* The program runs on, and may have written anything. So each read has a fixed bound. */
#include <errno.h>
#include <string.h>
#include <twheel.h>
#include <unistd.h>

#include "core/segments.h"
#include "remote.h"

#define SEARCH_PAGES_MAX (1 << 18)
/* Neighbouring debug pages merge into one mapping, but no more than this many. */
#define MAPPING_PAGES_MAX (1 << 16)

/* A bad address spoils only that read. */
static bool succeeded(struct handle *handle, int ret)
{
	if (ret && ret != -EFAULT)
		handle->error = ret;
	return !ret;
}

static bool fetch(struct handle *handle, uint64_t address, void *to, size_t size)
{
	return succeeded(handle, process_read(handle->process, address, to, size));
}

static uint64_t number_at(const unsigned char *bytes, size_t size)
{
	uint32_t narrow;
	uint64_t wide;

	if (size == sizeof(narrow)) {
		memcpy(&narrow, bytes, sizeof(narrow));
		return narrow;
	}
	memcpy(&wide, bytes, sizeof(wide));
	return wide;
}

/* The next page that could be a debug page, or 0. */
static uint64_t next_page(const struct process *process, struct handle_search *search)
{
	const uint64_t page = (uint64_t)getpagesize();

	for (; search->mapping < process->count; search->mapping++) {
		const struct mapping *mapping = &process->mappings[search->mapping];

		if (mapping->path || mapping->end - mapping->start > MAPPING_PAGES_MAX * page)
			continue;
		search->address = search->address < mapping->start ? mapping->start :
								     search->address + page;
		if (search->address < mapping->end)
			return search->pages++ < SEARCH_PAGES_MAX ? search->address : 0;
		search->address = 0;
	}
	return 0;
}

bool handle_next(struct handle *handle, const struct process *process, uint32_t wheel_id,
		 struct handle_search *search)
{
	struct tw_debug_page page;
	uint64_t address;

	*handle = (struct handle){ .process = process };
	while (!handle->error && (address = next_page(process, search))) {
		if (!fetch(handle, address, &page, sizeof(page)) ||
		    memcmp(page.magic, TW_DEBUG_MAGIC, sizeof(page.magic)) != 0 ||
		    page.self != address || !process_fd_is_wheel(process->pid, page.fd, wheel_id))
			continue;
		if (page.version != TW_DEBUG_VERSION ||
		    (page.pointer_size != 4 && page.pointer_size != 8)) {
			search->met_other_version = true;
			continue;
		}
		handle->pointer_size = page.pointer_size;
		handle->owners.starts_at = page.owners_at;
		handle->owners.item_size = sizeof(struct tw_owner_head) + 2 * handle->pointer_size;
		handle->labels.starts_at = page.labels_at;
		handle->labels.item_size = sizeof(struct tw_label);
		return true;
	}
	/* Or a process that has ended would pass for one with no debug page. */
	handle->error = handle->error ?: process_probe(process);
	return false;
}

void handle_forget(struct handle *handle)
{
	handle->owners.count = 0;
	handle->labels.count = 0;
}

/* A segment that is absent reads as zeroes. Return: false if it cannot be read. */
static bool fill_window(struct handle *handle, struct window *window, uint32_t index)
{
	const size_t segment = tw_segment_of(index), size = WINDOW_ITEMS * window->item_size;
	unsigned char pointer[sizeof(uint64_t)];
	uint64_t start;

	window->first = index - index % WINDOW_ITEMS;
	window->count = 0;
	if (!fetch(handle, window->starts_at + segment * handle->pointer_size, pointer,
		   handle->pointer_size))
		return false;
	start = number_at(pointer, handle->pointer_size);
	memset(window->bytes, 0, size);
	if (start &&
	    !fetch(handle,
		   start + (window->first - tw_segment_first_index(segment)) * window->item_size,
		   window->bytes, size))
		return false;
	window->count = WINDOW_ITEMS;
	return true;
}

/* NULL if the array cannot be read. */
static const unsigned char *item_at(struct handle *handle, struct window *window, uint32_t index)
{
	if (index - window->first >= window->count && !fill_window(handle, window, index))
		return NULL;
	return window->bytes + (index - window->first) * window->item_size;
}

/* Return: false if it cannot be read, or @id has the objects' tag and no object. */
static bool fetch_owner(struct handle *handle, uint64_t id, struct tw_owner_head *head,
			uint64_t *callback)
{
	const unsigned char *owner = item_at(handle, &handle->owners, TWHEEL_ID_INDEX(id));

	if (!owner)
		return false;
	memcpy(head, owner, sizeof(*head));
	*callback = number_at(owner + sizeof(*head) + handle->pointer_size, handle->pointer_size);
	return TWHEEL_ID_TAG(id) != TWHEEL_TIMER_TAG || head->use == TW_OBJECT;
}

struct origin handle_callback(struct handle *handle, uint64_t id)
{
	struct tw_owner_head head;
	uint64_t callback;

	if (TWHEEL_ID_TAG(id) != TWHEEL_TIMER_TAG)
		return (struct origin){ .kind = KIND_RAW };
	if (!fetch_owner(handle, id, &head, &callback))
		return (struct origin){ .kind = KIND_UNKNOWN };
	return (struct origin){ .kind = KIND_FUNCTION, .address = callback };
}

struct origin handle_label(struct handle *handle, uint64_t id)
{
	const unsigned char *item = item_at(handle, &handle->labels, TWHEEL_ID_INDEX(id));
	struct tw_owner_head head;
	struct tw_label label;
	uint64_t callback;

	if (!item || !fetch_owner(handle, id, &head, &callback))
		return (struct origin){ .kind = KIND_UNKNOWN };
	memcpy(&label, item, sizeof(label));
	if (!label.address || label.tag != TWHEEL_ID_TAG(id) || label.generation != head.generation)
		return (struct origin){ .kind = KIND_UNLABELLED };
	return (struct origin){
		.kind = label.is_function ? KIND_FUNCTION : KIND_TEXT,
		.address = label.address,
	};
}

bool handle_text(struct handle *handle, uint64_t address, char *to, size_t size)
{
	return succeeded(handle, process_read_text(handle->process, address, to, size));
}
