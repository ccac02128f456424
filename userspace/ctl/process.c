// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/major.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "process.h"
#include "text.h"

/* A process can add to its map while we read it. */
#define MAP_LINES_MAX (1 << 22)
#define MAPPINGS_MAX  (1 << 16)
/* Every size of page is a multiple. */
#define SMALLEST_PAGE 4096

bool process_fd_is_wheel(pid_t pid, int fd, uint32_t wheel_id)
{
	struct statx status;
	char info[512] = {};
	bool found;
	int file;

	/* Other files can have text of their owner's choice in fdinfo. No server is asked. */
	if (statx(AT_FDCWD, text_printf("/proc/%d/fd/%d", pid, fd).s, AT_STATX_DONT_SYNC,
		  STATX_TYPE, &status) ||
	    !S_ISCHR(status.stx_mode) || status.stx_rdev_major != MISC_MAJOR)
		return false;
	file = open(text_printf("/proc/%d/fdinfo/%d", pid, fd).s, O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return false;
	found = read(file, info, sizeof(info) - 1) > 0 &&
		strstr(info, text_printf("\ntwheel-id:\t%u\n", wheel_id).s);
	close(file);
	return found;
}

int process_holds_wheel(pid_t pid, uint32_t wheel_id)
{
	const struct dirent *entry;
	bool found = false;
	char byte;
	DIR *fds;

	/* The list of descriptors may be open to someone who cannot look at them. */
	if (readlink(text_printf("/proc/%d/exe", pid).s, &byte, 1) < 0 && errno == EACCES)
		return -EACCES;
	fds = opendir(text_printf("/proc/%d/fd", pid).s);
	if (!fds)
		return -errno;
	while (!found && (entry = readdir(fds)))
		found = *entry->d_name != '.' &&
			process_fd_is_wheel(pid, (int)strtol(entry->d_name, NULL, 10), wheel_id);
	closedir(fds);
	return found;
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static int add_mapping(struct process *process, char *line)
{
	struct mapping mapping = {};
	const char *permissions;

	mapping.start = strtoull(strsep(&line, "-"), NULL, 16);
	mapping.end = strtoull(strsep(&line, " "), NULL, 16);
	permissions = strsep(&line, " ");
	mapping.offset = strtoull(strsep(&line, " "), NULL, 16);
	strsep(&line, " ");
	mapping.inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';

	if (*line == '/' && permissions[2] == 'x') {
		mapping.path = strdup(line);
		if (!mapping.path)
			return -ENOMEM;
	} else if (*line || strncmp(permissions, "r-", 2) != 0) {
		return 0;
	}
	process->mappings[process->count++] = mapping;
	return 0;
}

int process_probe(const struct process *process)
{
	char byte;
	int ret = process_read(process, 0, &byte, 1);

	return ret == -EFAULT ? 0 : ret;
}

int process_open(struct process *process, pid_t pid)
{
	char *line = NULL;
	size_t size = 0;
	FILE *map;
	int ret;

	*process = (struct process){ .pid = pid };
	/* Memory takes more of a right than the map does, so ask for it first. */
	ret = process_probe(process);
	if (ret)
		return ret;
	process->mappings = calloc(MAPPINGS_MAX, sizeof(*process->mappings));
	if (!process->mappings)
		return -ENOMEM;
	map = fopen(text_printf("/proc/%d/maps", pid).s, "re");
	if (!map)
		return errno == ENOENT ? -ESRCH : -errno;
	for (int lines = 0; !ret && lines < MAP_LINES_MAX && process->count < MAPPINGS_MAX;
	     lines++) {
		ssize_t length = getline(&line, &size, map);

		if (length <= 0 || line[length - 1] != '\n')
			break;
		ret = add_mapping(process, line);
	}
	free(line);
	fclose(map);
	return ret;
}

void process_close(struct process *process)
{
	while (process->count)
		free(process->mappings[--process->count].path);
	free(process->mappings);
	process->mappings = NULL;
}

/* Unlike /proc/PID/mem, this call keeps out of devices' memory and of protected pages. */
int process_read(const struct process *process, uint64_t address, void *to, size_t size)
{
	const struct iovec there = { .iov_base = (void *)(uintptr_t)address, .iov_len = size };
	const struct iovec here = { .iov_base = to, .iov_len = size };
	ssize_t done;

	if (address != (uintptr_t)address)
		return -EFAULT;
	done = process_vm_readv(process->pid, &here, 1, &there, 1, 0);
	if (done < 0)
		return -errno;
	return (size_t)done == size ? 0 : -EFAULT;
}

int process_read_text(const struct process *process, uint64_t address, char *to, size_t size)
{
	to[--size] = '\0';
	/* By pages, as the one after the text's end may not be there. */
	while (size) {
		size_t left = SMALLEST_PAGE - address % SMALLEST_PAGE;
		size_t part = left < size ? left : size;
		int ret = process_read(process, address, to, part);

		if (ret || memchr(to, '\0', part))
			return ret;
		address += part;
		to += part;
		size -= part;
	}
	return 0;
}

static int compare_to_mapping(const void *key, const void *item)
{
	const struct mapping *mapping = item;
	uint64_t address = *(const uint64_t *)key;

	return (address >= mapping->end) - (address < mapping->start);
}

const struct mapping *process_code_at(const struct process *process, uint64_t address)
{
	const struct mapping *mapping = bsearch(&address, process->mappings, process->count,
						sizeof(*mapping), compare_to_mapping);

	return mapping && mapping->path ? mapping : NULL;
}

/*
 * Closes @handle, which has O_PATH: a device or a pipe that was put in the file's place
 * is never opened. Device numbers are not compared, since the map's differ from stat()'s
 * on Btrfs and overlays.
 */
static int open_if_mapped(int handle, const struct mapping *mapping)
{
	struct stat status;
	int fd = -1;

	if (handle < 0)
		return -1;
	if (!fstat(handle, &status) && S_ISREG(status.st_mode) && status.st_ino == mapping->inode)
		fd = open(text_printf("/proc/self/fd/%d", handle).s,
			  O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	close(handle);
	return fd;
}

static int find(const char *path)
{
	return open(path, O_PATH | O_CLOEXEC);
}

/* The map's paths have no links, so one that has is not the file's. */
static int find_below(const char *root, const char *path)
{
	const struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS,
	};
	int directory = find(root), handle;

	if (directory < 0)
		return -1;
	handle = (int)syscall(SYS_openat2, directory, path, &how, sizeof(how));
	close(directory);
	return handle;
}

int process_open_file(const struct process *process, const struct mapping *mapping)
{
	const pid_t pid = process->pid;
	const struct text link = text_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
					     mapping->start, mapping->end);
	/* These two reach a file that an upgrade has deleted. The first is for root alone. */
	int fd = open_if_mapped(find(link.s), mapping);

	if (fd < 0)
		fd = open_if_mapped(find(text_printf("/proc/%d/exe", pid).s), mapping);
	/* The path starts at its root if it has its own mounts, and at ours after a chroot(). */
	if (fd < 0)
		fd = open_if_mapped(find_below(text_printf("/proc/%d/root", pid).s, mapping->path),
				    mapping);
	if (fd < 0)
		fd = open_if_mapped(find_below("/", mapping->path), mapping);
	return fd;
}
