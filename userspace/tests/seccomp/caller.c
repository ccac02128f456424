// SPDX-License-Identifier: MIT
/* The innermost frame that is this project's decides, by its source file. */
#include <elfutils/libdwfl.h>
#include <fnmatch.h>
#include <string.h>

#include "caller.h"

struct walk {
	/* The function of libc that makes the call. */
	Dwarf_Addr innermost;
	/* The frame before this one, which is what this one called. */
	Dwarf_Addr callee;
	const char *verdict;
};

static Dwfl *dwfl;

static const char *function_at(Dwarf_Addr address)
{
	return dwfl_module_addrname(dwfl_addrmodule(dwfl, address), address) ?: "?";
}

static bool is_under(Dwarf_Addr address, const char *folder)
{
	Dwarf_Addr bias;
	Dwarf_Die *unit = dwfl_addrdie(dwfl, address, &bias);

	return unit && dwarf_haspc(unit, address - bias) > 0 &&
	       !strncmp(dwarf_diename(unit), folder, strlen(folder));
}

static bool is_allocator(const char *function)
{
	return !fnmatch("?(__libc_)@(malloc|calloc|realloc|reallocarray|free|cfree)?(@*)", function,
			FNM_EXTMATCH);
}

/* Two stacks have no mark at their end: the loader's, and that of a fiber which has returned. */
static bool has_unmarked_end(const struct walk *walk)
{
	const char *file = dwfl_module_info(dwfl_addrmodule(dwfl, walk->callee), NULL, NULL, NULL,
					    NULL, NULL, NULL, NULL);

	return (file && strstr(file, "/ld-linux")) ||
	       !strcmp(function_at(walk->innermost), "setcontext");
}

static int visit(Dwfl_Frame *frame, void *argument)
{
	struct walk *walk = argument;
	Dwarf_Addr address;
	bool interrupted;

	if (!dwfl_frame_pc(frame, &address, &interrupted))
		return -1;
	/* What a signal has interrupted did not make its handler's calls. */
	if (interrupted && walk->callee)
		return DWARF_CB_ABORT;
	address -= !interrupted;
	if (is_under(address, "userspace/tests/"))
		return DWARF_CB_ABORT;
	if (is_under(address, "userspace/lib/") || is_under(address, "module/core/")) {
		if (!is_allocator(function_at(walk->callee)))
			walk->verdict = function_at(address);
		return DWARF_CB_ABORT;
	}
	walk->innermost = walk->innermost ?: address;
	walk->callee = address;
	return DWARF_CB_OK;
}

/* The programs carry their own, and libc's is not needed. */
static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *file, const char *link, GElf_Word crc, char **path)
{
	return -1;
}

/* One Dwfl serves every process: it keeps the files that are still mapped at the same place. */
static bool read_mappings(pid_t thread)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = dwfl_linux_proc_find_elf,
		.find_debuginfo = no_debug_file,
	};
	const bool first = !dwfl;
	int error;

	dwfl = dwfl ?: dwfl_begin(&callbacks);
	dwfl_report_begin(dwfl);
	error = dwfl_linux_proc_report(dwfl, thread);
	return !dwfl_report_end(dwfl, NULL, NULL) && !error &&
	       !(first && dwfl_linux_proc_attach(dwfl, thread, true));
}

static bool walk_stack(pid_t thread, struct walk *walk)
{
	*walk = (struct walk){};
	return dwfl_getthread_frames(dwfl, thread, visit, walk) >= 0 || has_unmarked_end(walk);
}

const char *library_caller(pid_t thread)
{
	static pid_t last_thread;
	/* Reading the mappings takes longer than all the rest. */
	const bool known = thread == last_thread;
	struct walk walk;

	last_thread = thread;
	if ((known && walk_stack(thread, &walk)) ||
	    (read_mappings(thread) && walk_stack(thread, &walk)))
		return walk.verdict;
	return "an unreadable stack";
}
