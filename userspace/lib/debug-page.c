// SPDX-License-Identifier: MIT
/*
 * Few of a process's anonymous pages are read-only, so this one is found from
 * /proc/PID/maps with no symbol, in a static and stripped program too. Unlike a
 * global list of handles, it needs no lock that a fork could leave held.
 */
#include <sys/mman.h>

#include "debug-format.h"
#include "debug-page.h"

void tw_debug_page_post(struct twheel *wheel)
{
	struct tw_debug_page *page;

	if (wheel->debug_page || wheel->engine.process)
		return;
	page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	if (page == MAP_FAILED)
		return;
	*page = (struct tw_debug_page){
		.magic = TW_DEBUG_MAGIC,
		.self = (uintptr_t)page,
		.version = TW_DEBUG_VERSION,
		.fd = wheel->engine.fd,
		.owners_at = (uintptr_t)wheel->owners.starts,
		.labels_at = (uintptr_t)wheel->labels.starts,
		.pointer_size = sizeof(void *),
	};
	mprotect(page, sizeof(*page), PROT_READ);
	wheel->debug_page = page;
}

void tw_debug_page_remove(struct twheel *wheel)
{
	if (wheel->debug_page)
		munmap(wheel->debug_page, sizeof(*wheel->debug_page));
}
