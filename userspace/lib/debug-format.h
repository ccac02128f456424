/* SPDX-License-Identifier: MIT */
/*
 * What twheelctl reads in a program's memory. The two may differ in release and in
 * word size, so a change of meaning takes a new version.
 */
#ifndef TW_DEBUG_FORMAT_H
#define TW_DEBUG_FORMAT_H

#include <stdint.h>

#define TW_DEBUG_MAGIC	 "libtwheel sign\n"
#define TW_DEBUG_VERSION 2

/* It starts a private, anonymous, read-only page. Addresses are the program's. */
struct tw_debug_page {
	/* These four are the same in every version. */
	char magic[16];
	/* Its own address, which a copy does not have. */
	uint64_t self;
	uint32_t version;
	/* The wheel's descriptor. Its id would not do, for twheel_fork_child() changes that. */
	int32_t fd;

	/* Two arrays by index: where the starts of their segments are. See core/segments.h. */
	uint64_t owners_at, labels_at;
	uint32_t pointer_size;
	uint32_t unused;
};

/* What an index is used for. */
enum tw_use {
	TW_FREE,
	/* It held a timer with an id that the caller named, so the allocator passed over it. */
	TW_NAMED_ID,
	TW_ALLOCATED_ID,
	TW_OBJECT,
};

/* An owner is this, and then two pointers: to its object and to the callback. */
struct tw_owner_head {
	/* Changes each time that the index is freed. In an allocated id it is the upper half. */
	uint32_t generation;
	uint8_t use;
	uint8_t library_flags[3];
};

struct tw_label {
	/* Of text, or of a function. 0 for no label. */
	uint64_t address;
	/* The label holds while its index's owner has this generation, and the timer this tag. */
	uint32_t generation;
	uint8_t tag;
	uint8_t is_function;
	uint8_t unused[2];
};

#endif /* TW_DEBUG_FORMAT_H */
