// SPDX-License-Identifier: MIT
/* timers --by, for people and as JSON. */
#include <inttypes.h>
#include <stdio.h>

#include "holders.h"
#include "text.h"

#define LINE_START "%8s %-12s %-12s "

static const struct {
	const char *key;
	/* In the table, for a group with no name of its own. */
	const char *caption;
} kinds[] = {
	[KIND_FUNCTION] = { "function", NULL },
	[KIND_TEXT] = { "text", NULL },
	[KIND_RAW] = { "raw", "(raw ids)" },
	[KIND_UNLABELLED] = { "unlabelled", "(no label)" },
	[KIND_UNKNOWN] = { "unknown", "(unknown)" },
	[KIND_OTHER] = { "other", "(others)" },
};

static void print_symbol(const struct symbol *symbol)
{
	if (symbol->name) {
		print_escaped(symbol->name);
		fputs(" at ", stdout);
	}
	if (!symbol->offset)
		printf("0x%" PRIx64 "%s", symbol->address, symbol->file ? " in " : "");
	if (symbol->file)
		print_escaped(symbol->file);
	if (symbol->offset)
		printf("+0x%" PRIx64, symbol->offset);
}

static void print_line(const struct group *group, uint64_t now_ns)
{
	printf(LINE_START, text_printf("%" PRIu64, group->armed).s,
	       text_deadline(group->nearest_ns, now_ns).s,
	       text_deadline(group->furthest_ns, now_ns).s);
	if (group->kind == KIND_FUNCTION)
		print_symbol(&group->symbol);
	else
		print_escaped(group->text ?: kinds[group->kind].caption);
	putchar('\n');
}

static int print_text_member(const char *key, const char *text)
{
	printf(",\"%s\":", key);
	return print_json_text(text);
}

/* As text, which addr2line takes, and which no reader of JSON rounds. */
static int print_address_member(const char *key, uint64_t address)
{
	return print_text_member(key, address ? text_printf("0x%" PRIx64, address).s : NULL);
}

static void print_deadline_members(const char *key, uint64_t deadline_ns, uint64_t now_ns)
{
	if (deadline_ns == TWHEEL_NEVER)
		printf(",\"%s_deadline_ns\":null,\"%s_remaining_ns\":null", key, key);
	else
		printf(",\"%s_deadline_ns\":%" PRIu64 ",\"%s_remaining_ns\":%" PRId64, key,
		       deadline_ns, key, (int64_t)(deadline_ns - now_ns));
}

static int print_object(const struct group *group, uint64_t now_ns)
{
	const struct symbol *symbol = &group->symbol;
	int ret;

	printf("{\"armed\":%" PRIu64 ",\"kind\":\"%s\"", group->armed, kinds[group->kind].key);
	ret = print_text_member("name", group->text ?: symbol->name);
	ret = ret ?: print_text_member("file", symbol->file);
	ret = ret ?: print_address_member("offset", symbol->offset);
	ret = ret ?: print_address_member("address", symbol->address);
	print_deadline_members("nearest", group->nearest_ns, now_ns);
	print_deadline_members("furthest", group->furthest_ns, now_ns);
	putchar('}');
	return ret;
}

static int print_array(const struct tally *tally)
{
	int ret = 0;

	putchar('[');
	for (size_t i = 0; i < tally->count && !ret; i++) {
		fputs(i ? ",\n" : "\n", stdout);
		ret = print_object(tally->groups[i], tally->now_ns);
	}
	if (!ret)
		puts("\n]");
	return ret;
}

int command_groups(struct client *client, const struct options *options)
{
	struct tally tally;
	int ret = holders_tally(&tally, client, options);

	if (!ret && options->json) {
		ret = print_array(&tally);
	} else if (!ret) {
		printf(LINE_START "%s\n", "ARMED", "NEAREST", "FURTHEST",
		       options->by == BY_LABEL ? "LABEL" : "CALLBACK");
		for (size_t i = 0; i < tally.count; i++)
			print_line(tally.groups[i], tally.now_ns);
	}
	tally_free(&tally);
	return ret;
}
