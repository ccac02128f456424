// SPDX-License-Identifier: MIT
/*
 * The program runs on, and may have written anything. So no chain of pointers is
 * followed, each read has a fixed bound, and an object must name its own index and wheel.
 */
#include <errno.h>
#include <string.h>
#include <twheel.h>
#include <unistd.h>

#include "remote.h"

#define SEARCH_PAGES_MAX (1 << 18)
/* Neighbouring signs merge into one mapping, but no more than this many. */
#define MAPPING_PAGES_MAX (1 << 16)
/* An array has moved some time before its pointer says so. A damaged one is waited for in vain. */
#define MOVE_PAUSE_US	10000
#define MOVE_PAUSES_MAX 25

struct object {
	uint64_t callback;
	bool labelled;
};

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

static bool fetch_number(struct handle *handle, uint64_t address, size_t size, uint64_t *number)
{
	unsigned char bytes[sizeof(uint64_t)];

	if (!fetch(handle, address, bytes, size))
		return false;
	*number = number_at(bytes, size);
	return true;
}

static bool is_sound(const struct tw_sign *sign)
{
	const size_t size = sizeof(struct twheel_timer);

	return (sign->pointer_size == 4 || sign->pointer_size == 8) &&
	       sign->wheel_offset <= size - sign->pointer_size &&
	       sign->callback_offset <= size - sign->pointer_size &&
	       sign->index_offset <= size - sizeof(uint32_t) && sign->marks_offset < size;
}

/* The next page that could have a sign, or 0. */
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

static void aim_windows(struct handle *handle)
{
	const struct tw_sign *sign = &handle->sign;

	handle->owners = (struct window){
		.array_at = sign->owners_at,
		.length_at = sign->owner_count_at,
		.item_size = sign->pointer_size,
	};
	handle->labels = (struct window){
		.array_at = sign->labels_at,
		.length_at = sign->label_count_at,
		.item_size = sizeof(struct tw_label),
	};
}

bool handle_next(struct handle *handle, const struct process *process, uint32_t wheel_id,
		 struct handle_search *search)
{
	struct tw_sign *sign = &handle->sign;
	uint64_t address;

	*handle = (struct handle){ .process = process };
	while (!handle->error && (address = next_page(process, search))) {
		if (!fetch(handle, address, sign, sizeof(*sign)) ||
		    memcmp(sign->magic, TW_SIGN_MAGIC, sizeof(sign->magic)) != 0 ||
		    sign->self != address || !process_fd_is_wheel(process->pid, sign->fd, wheel_id))
			continue;
		if (sign->version == TW_SIGN_VERSION && is_sound(sign)) {
			aim_windows(handle);
			return true;
		}
		search->met_other_version = true;
	}
	/* Or a process that has ended would pass for one with no sign. */
	handle->error = handle->error ?: process_probe(process);
	return false;
}

void handle_forget(struct handle *handle)
{
	handle->owners.count = 0;
	handle->labels.count = 0;
}

/* Copy from @index on, or nothing if the array is shorter. Return: false if it cannot be read. */
static bool fill_window(struct handle *handle, struct window *window, uint32_t index)
{
	const size_t pointer_size = handle->sign.pointer_size, size = window->item_size;
	uint64_t length, array, array_after;
	uint32_t count;

	window->first = index;
	window->count = 0;
	if (!fetch_number(handle, window->length_at, sizeof(uint32_t), &length))
		return false;
	if (index >= length)
		return true;
	count = length - index < WINDOW_ITEMS ? length - index : WINDOW_ITEMS;
	if (!fetch_number(handle, window->array_at, pointer_size, &array) ||
	    !fetch(handle, array + (uint64_t)index * size, window->bytes, count * size) ||
	    !fetch_number(handle, window->array_at, pointer_size, &array_after) ||
	    array_after != array)
		return false;
	window->count = count;
	return true;
}

/* NULL if the array cannot be read. Beyond its end, every item is zeroes. */
static const unsigned char *item_at(struct handle *handle, struct window *window, uint32_t index)
{
	static const unsigned char zeroes[sizeof(struct tw_label)];

	while (index - window->first >= window->count && !fill_window(handle, window, index)) {
		if (handle->error || handle->pauses == MOVE_PAUSES_MAX)
			return NULL;
		handle->pauses++;
		usleep(MOVE_PAUSE_US);
	}
	return window->count ? window->bytes + (index - window->first) * window->item_size : zeroes;
}

static bool fetch_object(struct handle *handle, uint32_t index, struct object *object)
{
	const struct tw_sign *sign = &handle->sign;
	const unsigned char *owner = item_at(handle, &handle->owners, index);
	uint64_t address = owner ? number_at(owner, sign->pointer_size) : 0;
	unsigned char bytes[sizeof(struct twheel_timer)];

	if (!address || address % 2 || !fetch(handle, address, bytes, sizeof(bytes)) ||
	    number_at(bytes + sign->wheel_offset, sign->pointer_size) != sign->wheel ||
	    number_at(bytes + sign->index_offset, sizeof(uint32_t)) != index)
		return false;
	object->callback = number_at(bytes + sign->callback_offset, sign->pointer_size);
	object->labelled = bytes[sign->marks_offset] & sign->labelled_mark;
	return true;
}

struct origin handle_callback(struct handle *handle, uint64_t id)
{
	struct object object;

	if (TWHEEL_ID_TAG(id) != TWHEEL_TIMER_TAG)
		return (struct origin){ .kind = KIND_RAW };
	if (!fetch_object(handle, TWHEEL_ID_INDEX(id), &object))
		return (struct origin){ .kind = KIND_UNKNOWN };
	return (struct origin){ .kind = KIND_FUNCTION, .address = object.callback };
}

struct origin handle_label(struct handle *handle, uint64_t id)
{
	struct object object = { .labelled = true };
	struct tw_label label = {};

	if (TWHEEL_ID_TAG(id) == TWHEEL_TIMER_TAG &&
	    !fetch_object(handle, TWHEEL_ID_INDEX(id), &object))
		return (struct origin){ .kind = KIND_UNKNOWN };
	if (object.labelled) {
		const unsigned char *item = item_at(handle, &handle->labels, TWHEEL_ID_INDEX(id));

		if (!item)
			return (struct origin){ .kind = KIND_UNKNOWN };
		memcpy(&label, item, sizeof(label));
	}
	if (!label.address || label.tag != TWHEEL_ID_TAG(id))
		return (struct origin){ .kind = KIND_UNLABELLED };
	return (struct origin){
		.kind = label.kind == TW_LABEL_FUNCTION ? KIND_FUNCTION : KIND_TEXT,
		.address = label.address,
	};
}

bool handle_text(struct handle *handle, uint64_t address, char *to, size_t size)
{
	return succeeded(handle, process_read_text(handle->process, address, to, size));
}
