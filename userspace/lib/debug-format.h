/* SPDX-License-Identifier: MIT */
/*
 * What twheelctl reads in a program's memory. The two may differ in release and in
 * word size, so every field has one size, and a change of meaning takes a new version.
 */
#ifndef TW_SIGN_FORMAT_H
#define TW_SIGN_FORMAT_H

#include <stdint.h>

#define TW_SIGN_MAGIC	"libtwheel sign\n"
#define TW_SIGN_VERSION 1

/* It starts a private, anonymous, read-only page. Addresses are the program's. */
struct tw_sign {
	/* These four are the same in every version. */
	char magic[16];
	/* Its own address, which a copy does not have. */
	uint64_t self;
	uint32_t version;
	/* The wheel's descriptor. Its id would not do, for twheel_fork_child() changes that. */
	int32_t fd;

	/* The handle, which each of its objects points to. */
	uint64_t wheel;
	/* Two arrays by index, which move: where the pointer to each is, and its 32-bit length. */
	uint64_t owners_at, owner_count_at;
	uint64_t labels_at, label_count_at;

	/* An owner is a pointer: to an object, unless it is 0 or odd. */
	uint8_t pointer_size;
	/* Within an object: two pointers, 32 bits, and a byte. */
	uint8_t wheel_offset, callback_offset, index_offset, marks_offset;
	/* Without this mark, the label at an object's index is an earlier object's. */
	uint8_t labelled_mark;
	uint8_t unused[2];
};

enum tw_label_kind {
	TW_LABEL_TEXT,
	TW_LABEL_FUNCTION,
};

struct tw_label {
	/* 0 for no label. */
	uint64_t address;
	uint32_t kind;
	/* Of the id that it was given to. */
	uint32_t tag;
};

#endif /* TW_SIGN_FORMAT_H */
