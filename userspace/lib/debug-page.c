// SPDX-License-Identifier: MIT
/*
 * Few of a process's anonymous pages are read-only, so a sign on one is found from
 * /proc/PID/maps with no symbol, in a static and stripped program too. Unlike a
 * global list of handles, it needs no lock that a fork could leave held.
 */
#include <sys/mman.h>

#include "object.h"
#include "debug-format.h"
#include "debug-page.h"

void tw_sign_post(const struct twheel *wheel, struct tw_ids *ids)
{
	struct tw_sign *sign;

	static_assert(sizeof(ids->size) == 4 && sizeof(ids->label_count) == 4, "as the sign says");
	static_assert(sizeof(*ids->owners) == sizeof(void *), "as the sign says");
	if (wheel->engine.kind != TWHEEL_ENGINE_DEVICE)
		return;
	sign = mmap(NULL, sizeof(*sign), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	if (sign == MAP_FAILED)
		return;
	*sign = (struct tw_sign){
		.magic = TW_SIGN_MAGIC,
		.self = (uintptr_t)sign,
		.version = TW_SIGN_VERSION,
		.fd = wheel->engine.fd,
		.wheel = (uintptr_t)wheel,
		.owners_at = (uintptr_t)&ids->owners,
		.owner_count_at = (uintptr_t)&ids->size,
		.labels_at = (uintptr_t)&ids->labels,
		.label_count_at = (uintptr_t)&ids->label_count,
		.pointer_size = sizeof(void *),
		.wheel_offset = offsetof(struct tw_timer, wheel),
		.callback_offset = offsetof(struct tw_timer, callback),
		.index_offset = offsetof(struct tw_timer, index),
		.marks_offset = offsetof(struct tw_timer, marks),
		.labelled_mark = TW_LABELLED,
	};
	mprotect(sign, sizeof(*sign), PROT_READ);
	ids->sign = sign;
}

void tw_sign_remove(struct tw_ids *ids)
{
	if (ids->sign)
		munmap(ids->sign, sizeof(*ids->sign));
}
