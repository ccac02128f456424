// SPDX-License-Identifier: MIT
/*
 * The files are the other process's, and may be anything. So this uses elfutils'
 * libelf alone: libdwfl would follow paths that a file names, unpack its contents,
 * and ask debuginfod servers. Files are read, as a mapped one could be cut short.
 */
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "symbols.h"

#define NAME_LENGTH_MAX 1024
/* Of all files together. A sparse one can claim any size for nothing. */
#define TABLE_BYTES_MAX (1ULL << 30)
#define BUILD_ID_MAX	64
#define DEBUG_FILES	"/usr/lib/debug/.build-id/"

/* The symbols within one mapping. */
struct search {
	struct symbol **symbols;
	size_t count;
	uint64_t bytes_left;
};

static bool afford(struct search *search, uint64_t bytes)
{
	if (bytes > search->bytes_left)
		return false;
	search->bytes_left -= bytes;
	return true;
}

/* libelf allocates for each section at once, and a count of 0 stands for one of any size. */
static Elf *begin(struct search *search, int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	uint64_t sections, segments;
	bool wide;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return NULL;
	wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	sections = wide ? header.wide.e_shnum : header.narrow.e_shnum;
	segments = wide ? header.wide.e_phnum : header.narrow.e_phnum;
	if ((!sections && (wide ? header.wide.e_shoff : header.narrow.e_shoff)) ||
	    segments == PN_XNUM || !afford(search, (sections + segments) * sizeof(Elf64_Shdr)))
		return NULL;
	return elf_begin(fd, ELF_C_READ, NULL);
}

static Elf_Data *contents(struct search *search, Elf_Scn *section)
{
	GElf_Shdr header;
	Elf_Data *data;

	if (!gelf_getshdr(section, &header) || header.sh_flags & SHF_COMPRESSED ||
	    !afford(search, header.sh_size))
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf ? data : NULL;
}

static void find_offsets(const struct search *search, Elf *elf, const struct mapping *mapping)
{
	GElf_Phdr segment;

	for (int i = 0; i < PN_XNUM && gelf_getphdr(elf, i, &segment); i++) {
		for (size_t j = 0; segment.p_type == PT_LOAD && j < search->count; j++) {
			struct symbol *symbol = search->symbols[j];
			uint64_t in_file = symbol->address - mapping->start + mapping->offset;

			if (in_file - segment.p_offset < segment.p_filesz)
				symbol->offset = in_file - segment.p_offset + segment.p_vaddr;
		}
	}
}

static int compare_to_offset(const void *key, const void *item)
{
	uint64_t a = *(const uint64_t *)key, b = (*(struct symbol *const *)item)->offset;

	return (a > b) - (a < b);
}

static int by_offset(const void *left, const void *right)
{
	return compare_to_offset(&(*(struct symbol *const *)left)->offset, right);
}

/* A callback is where a function starts, so no nearby name is ever taken for it. */
static void name_from_table(struct search *search, const Elf_Data *names, Elf_Data *table)
{
	GElf_Sym entry;

	for (int i = 0; names && table && gelf_getsym(table, i, &entry); i++) {
		struct symbol **found;
		size_t room;

		if (GELF_ST_TYPE(entry.st_info) != STT_FUNC || !entry.st_value || !entry.st_name ||
		    entry.st_name >= names->d_size)
			continue;
		found = bsearch(&entry.st_value, search->symbols, search->count, sizeof(void *),
				compare_to_offset);
		room = names->d_size - entry.st_name;
		if (found && !(*found)->name)
			(*found)->name = strndup((const char *)names->d_buf + entry.st_name,
						 room < NAME_LENGTH_MAX ? room : NAME_LENGTH_MAX);
	}
}

/* Return: whether it has a table of that @type. */
static bool name_from(struct search *search, Elf *elf, GElf_Word type)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_type == type) {
			name_from_table(search, contents(search, elf_getscn(elf, header.sh_link)),
					contents(search, section));
			return true;
		}
	}
	return false;
}

static int open_by_build_id(const unsigned char *id, size_t size)
{
	char path[sizeof(DEBUG_FILES "/.debug") + 2 * (size_t)BUILD_ID_MAX];
	char *end = stpcpy(path, DEBUG_FILES);

	for (size_t i = 0; i < size; i++)
		end += sprintf(end, "%s%02x", i == 1 ? "/" : "", id[i]);
	stpcpy(end, ".debug");
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* On our side, where a distribution's packages of symbols put it. */
static int open_debug_file(struct search *search, Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section))) {
		bool has_notes = gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE;
		Elf_Data *notes = has_notes ? contents(search, section) : NULL;
		size_t next = 0, name, id;
		GElf_Nhdr note;

		while (notes && (next = gelf_getnote(notes, next, &note, &name, &id)))
			if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= BUILD_ID_MAX &&
			    note.n_namesz == sizeof(ELF_NOTE_GNU) &&
			    !memcmp((char *)notes->d_buf + name, ELF_NOTE_GNU, note.n_namesz))
				return open_by_build_id((unsigned char *)notes->d_buf + id,
							note.n_descsz);
	}
	return -1;
}

static void name_stripped(struct search *search, Elf *stripped)
{
	int fd = open_debug_file(search, stripped);

	if (fd >= 0) {
		Elf *elf = begin(search, fd);

		name_from(search, elf, SHT_SYMTAB);
		elf_end(elf);
		close(fd);
	}
	name_from(search, stripped, SHT_DYNSYM);
}

static void search_file(struct search *search, const struct process *process,
			const struct mapping *mapping)
{
	int fd = process_open_file(process, mapping);
	Elf *elf;

	if (fd < 0)
		return;
	elf = begin(search, fd);
	if (elf) {
		find_offsets(search, elf, mapping);
		qsort(search->symbols, search->count, sizeof(void *), by_offset);
		if (!name_from(search, elf, SHT_SYMTAB))
			name_stripped(search, elf);
		elf_end(elf);
	}
	close(fd);
}

static int by_address(const void *left, const void *right)
{
	const struct symbol *a = *(struct symbol *const *)left, *b = *(struct symbol *const *)right;

	return (a->address > b->address) - (a->address < b->address);
}

void symbols_find(const struct process *process, struct symbol **symbols, size_t count)
{
	struct search search = { .bytes_left = TABLE_BYTES_MAX };

	elf_version(EV_CURRENT);
	qsort(symbols, count, sizeof(void *), by_address);
	for (size_t next = 0; next < count;) {
		const struct mapping *mapping = process_code_at(process, symbols[next]->address);

		if (!mapping) {
			next++;
			continue;
		}
		search.symbols = &symbols[next];
		for (search.count = 0; next < count && symbols[next]->address < mapping->end;
		     search.count++)
			symbols[next++]->file = strdup(mapping->path);
		search_file(&search, process, mapping);
	}
}

void symbol_free(struct symbol *symbol)
{
	free(symbol->name);
	free(symbol->file);
}
