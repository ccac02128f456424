/* SPDX-License-Identifier: MIT */
/* What the tests of watching share. They run as root, alone in a guest. */
#ifndef WATCH_RIG_H
#define WATCH_RIG_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../ctl/client.h"
#include "support.h"

#define HOUR  (3600 * SEC)
#define ALICE 1000
#define BOB   1001

/* Quotes, an escape sequence, a new line, a backslash and a byte that is never UTF-8. */
#define AWKWARD_NAME	"a\"'\033[2J\n\\\xff"
#define AWKWARD_ESCAPED "a\"'\\x1b[2J\\x0a\\x5c\\xff"

#define WATCH_TEST(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

/* In a child, where cmocka must not take over. */
#define MUST(condition)                     \
	do {                                \
		if (!(condition)) {         \
			perror(#condition); \
			_exit(99);          \
		}                           \
	} while (0)

struct outcome {
	int status;
	const char *out;
	const char *err;
};

extern const char *twheelctl_path;
/* Root's, open for the length of a test. */
extern struct client client;

int rig_setup(void **state);
int rig_teardown(void **state);

/* The teardown closes these. */
struct twheel *open_wheel_with(const struct twheel_options *options);
struct twheel *open_wheel(const char *name);
struct twheel *open_wheel_as(uid_t uid, const char *name);
/* Three waiting, one due, one unclaimed, one periodic, one for never; two delivered. */
struct twheel *open_busy_wheel(const char *name);
void close_wheel(struct twheel *wheel);

uint32_t id_of(struct twheel *wheel);
struct twheel_stats stats_of(struct twheel *wheel);
void arm_range(struct twheel *wheel, uint32_t first, uint32_t count);
/* Wait for @count records, and claim them if asked. */
void read_records(struct twheel *wheel, int count, bool claim);

void become(uid_t uid);
void expect_child(pid_t child, int status);
void write_file(const char *path, const char *text);
/* These results last until the teardown. */
const char *read_file(const char *path);
__attribute__((format(printf, 1, 2))) char *format(const char *pattern, ...);
/* Run twheelctl with @words, split at spaces. @prepare, unless NULL, runs in the child first. */
struct outcome twheelctl_after(void (*prepare)(void), const char *words);
/* The same, but it is held for @before_read at each read of a process, counted from 0. */
struct outcome twheelctl_stepped(void (*before_read)(int number), const char *words);
/* Its stdout, given that it succeeds and says nothing on stderr. */
const char *twheelctl(const char *words);

void assert_contains(const char *text, const char *part);
/* An extended regular expression, in which ^ and $ match at each line. */
bool matches(const char *text, const char *pattern);
void assert_matches(const char *text, const char *pattern);

int run_netlink_tests(void);
int run_access_tests(void);
int run_files_tests(void);
int run_formats_tests(void);
int run_failures_tests(void);
int run_top_tests(void);

#endif /* WATCH_RIG_H */
