/* SPDX-License-Identifier: MIT */
/* A handle of libtwheel in another process: what it knows of each timer. */
#ifndef CTL_REMOTE_H
#define CTL_REMOTE_H

#include "debug-format.h"
#include "process.h"

/* No window crosses from one segment into the next. */
#define WINDOW_ITEMS 256

/* What a timer is grouped by. */
enum kind {
	KIND_FUNCTION,
	KIND_TEXT,
	KIND_RAW,
	KIND_UNLABELLED,
	/* Its object has just been destroyed, or it or its text cannot be read. */
	KIND_UNKNOWN,
	/* There were too many groups. */
	KIND_OTHER,
};

struct origin {
	enum kind kind;
	/* Of the function or the text. */
	uint64_t address;
};

/* A copy of part of an array. */
struct window {
	/* Where the process has the starts of its segments. */
	uint64_t starts_at;
	size_t item_size;
	uint32_t first, count;
	unsigned char bytes[WINDOW_ITEMS * (sizeof(struct tw_owner_head) + 2 * sizeof(uint64_t))];
};

struct handle {
	const struct process *process;
	struct window owners, labels;
	size_t pointer_size;
	/* Not 0 once the process has ended, or may be read no longer. */
	int error;
};

/* Where a search has got to. Start with zeroes. */
struct handle_search {
	size_t mapping;
	uint64_t address;
	uint32_t pages;
	/* It passed over a debug page that it could not understand. */
	bool met_other_version;
};

/* Find the process's next handle on that wheel. If there is none, look at the error. */
bool handle_next(struct handle *handle, const struct process *process, uint32_t wheel_id,
		 struct handle_search *search);
/* Drop the copies, which know nothing of the objects made since. */
void handle_forget(struct handle *handle);

struct origin handle_callback(struct handle *handle, uint64_t id);
struct origin handle_label(struct handle *handle, uint64_t id);
/* The text of an origin, cut to fit. Returns whether it could be read. */
bool handle_text(struct handle *handle, uint64_t address, char *to, size_t size);

#endif /* CTL_REMOTE_H */
