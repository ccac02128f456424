// SPDX-License-Identifier: MIT
/* Usage: watch-groups TWHEELCTL. Its timers --by looks into this process and its children. */
#include <jansson.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "owner.h"
#include "rig.h"

#define PAGE 4096
/* For a label: a probe, the debug page, two for each of the two arrays, and the text. */
#define LEAST_READS 7

static struct twheel_timer timers[20000];
static int idle_calls, retry_calls;

static void on_idle(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	idle_calls++;
}

static void on_retry(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	retry_calls++;
}

static void begin(struct twheel *wheel, int i, twheel_callback *callback, const char *label)
{
	assert_int_equal(twheel_timeout_begin(wheel, &timers[i], callback, 10 * HOUR), 0);
	if (label)
		assert_int_equal(twheel_timer_label(&timers[i], label), 0);
}

static const char *grouped(struct twheel *wheel, const char *what)
{
	return twheelctl(format("timers %u --by %s", id_of(wheel), what));
}

/* "COUNT NAME;" for each group of that JSON, with the kind for want of a name. */
static const char *summary(const char *text)
{
	json_t *groups = json_loads(text, 0, NULL), *group;
	const char *all = "";
	size_t i;

	assert_non_null(groups);
	json_array_foreach(groups, i, group)
	{
		const char *name = json_string_value(json_object_get(group, "name"));

		all = format("%s%lld %s;", all, json_integer_value(json_object_get(group, "armed")),
			     name ?: json_string_value(json_object_get(group, "kind")));
	}
	json_decref(groups);
	return all;
}

static void expect_groups(struct twheel *wheel, const char *what, const char *groups)
{
	assert_string_equal(summary(grouped(wheel, format("%s --json", what))), groups);
}

static void expect_refusal(void (*prepare)(void), const char *words, int status, const char *why)
{
	struct outcome outcome = twheelctl_after(prepare, words);

	assert_contains(outcome.err, why);
	assert_string_equal(outcome.out, "");
	assert_int_equal(outcome.status, status);
}

static void armed_objects_are_counted_by_callback(void **state)
{
	struct twheel *other = open_wheel(NULL), *wheel = open_wheel(NULL);
	uint64_t soon_ns = twheel_now(wheel) + 2 * HOUR, id;
	struct twheel_result soon;
	const char *text;

	expect_groups(wheel, "callback", "");
	begin(other, 5000, on_retry, NULL);
	for (int i = 0; i < 3000; i++)
		begin(wheel, i, i % 3 ? on_idle : on_retry, NULL);
	assert_int_equal(twheel_timer_stop(&timers[1]), 1);
	assert_int_equal(twheel_timer_destroy_nowait(&timers[2], NULL), 1);
	assert_int_equal(twheel_timer_start(&timers[1000], soon_ns), 1);
	assert_int_equal(twheel_peek(wheel, twheel_timer_id(&timers[1000]), &soon), 1);
	assert_int_equal(twheel_timer_start(&timers[2001], TWHEEL_NEVER), 1);
	assert_int_equal(twheel_timer_start_every(&timers[2004], 3 * HOUR), 1);
	/* One is read and not claimed, and so is not armed. */
	assert_int_equal(twheel_timer_start(&timers[3], 0), 1);
	read_records(wheel, 1, false);
	assert_int_equal(twheel_id_alloc(wheel, &id), 0);
	assert_int_equal(twheel_insert_after(wheel, id, 5 * HOUR), 0);

	expect_groups(wheel, "callback", "1998 on_idle;999 on_retry;1 raw;");
	expect_groups(other, "CALLBACK", "1 on_retry;");
	assert_matches(grouped(wheel, "callback"),
		       "^ +ARMED NEAREST +FURTHEST +CALLBACK\n"
		       " +1998 in [12][.0-9]*h +in [.0-9]+h +on_idle at /.*\\+0x[0-9a-f]+\n"
		       " +999 in [23][.0-9]*h +never +on_retry at .*\n"
		       " +1 in [.0-9]+h +in [.0-9]+h +\\(raw ids\\)$");
	text = grouped(wheel, "callback -j");
	assert_contains(text, format("\"address\":\"%p\",\"nearest_deadline_ns\":%llu,", on_idle,
				     soon.deadline_ns));
	assert_contains(text, "\"furthest_deadline_ns\":null,\"furthest_remaining_ns\":null}");
}

static void a_label_lasts_as_long_as_its_object(void **state)
{
	uint32_t flags = 0;

	do {
		struct twheel *wheel = open_wheel_with(&(struct twheel_options){ .flags = flags });
		uint64_t id;

		/* Equal texts are one group, wherever they are. */
		for (int i = 0; i < 600; i++)
			begin(wheel, i, on_idle, i < 3 ? format("upload") : "keepalive");
		assert_int_equal(twheel_timer_start(&timers[0], 0), 1);
		assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), 1);
		assert_int_equal(twheel_timer_start_after(&timers[0], HOUR), 0);
		expect_groups(wheel, "label", "597 keepalive;3 upload;");

		id = twheel_timer_id(&timers[1]);
		/* A label is not taken for a call. */
		assert_int_equal(twheel_timeout_end(&timers[1]), 1);
		assert_int_equal(twheel_timer_label(&timers[1], "late"), -EINVAL);
		assert_int_equal(twheel_label(wheel, id, "late"), -ENOENT);
		begin(wheel, 1, on_idle, NULL);
		assert_int_equal(twheel_timer_id(&timers[1]), id);
		assert_int_equal(twheel_timer_label(&timers[599], NULL), 0);
		assert_int_equal(twheel_label(wheel, TWHEEL_ID_INDEX(id), "raw"), -EEXIST);
		assert_int_equal(twheel_label(wheel, twheel_timer_id(&timers[9]), "upload"), 0);
		expect_groups(wheel, "label", "595 keepalive;3 upload;2 unlabelled;");
		flags = next_flags(flags);
	} while (flags);
}

static void raw_ids_have_labels_too(void **state)
{
	uint32_t flags = 0;

	do {
		struct twheel *wheel =
			open_wheel_with(&(struct twheel_options){ .flags = flags, .limit = 1000 });
		uint64_t id;

		arm_range(wheel, 1, 999);
		expect_groups(wheel, "label", "999 unlabelled;");
		expect_groups(wheel, "callback", "999 raw;");
		assert_int_equal(twheel_label(wheel, 1, "a"), 0);
		assert_int_equal(twheel_label(wheel, 999, "a"), 0);
		assert_int_equal(twheel_label_function(wheel, 2, (void (*)(void))on_retry), 0);
		assert_int_equal(twheel_label(wheel, TWHEEL_ID(3, 1), "another id's"), 0);
		assert_int_equal(twheel_label(wheel, 1000, "a"), -ERANGE);
		assert_int_equal(twheel_label(wheel, 1ULL << 40, "a"), -EINVAL);

		assert_int_equal(twheel_id_alloc(wheel, &id), 0);
		assert_int_equal(twheel_label(wheel, id, "freed"), 0);
		assert_int_equal(twheel_id_free(wheel, id), 0);
		assert_int_equal(twheel_id_take(wheel, id), 0);
		assert_int_equal(twheel_insert(wheel, id, TWHEEL_NEVER), 0);
		expect_groups(wheel, "label", "997 unlabelled;2 a;1 on_retry;");
		flags = next_flags(flags);
	} while (flags);
}

static void labels_stay_text(void **state)
{
	struct twheel *wheel = open_wheel(NULL);
	const char *text;

	begin(wheel, 0, on_idle, AWKWARD_NAME);
	begin(wheel, 1, on_idle, "b\xc2\x9b\n\xc3\xa9");
	begin(wheel, 2, on_idle, format("c%0999d", 0));
	text = grouped(wheel, "label");
	assert_contains(text, " " AWKWARD_ESCAPED "\n");
	assert_contains(text, " b\\xc2\\x9b\\x0a\\xc3\\xa9\n");
	assert_contains(text, format(" c%0254d\n", 0));
	text = grouped(wheel, "label --json");
	assert_contains(text, "\"b\\u009B\\n\\u00E9\"");
	assert_string_equal(summary(text),
			    format("1 %s;1 b\xc2\x9b\n\xc3\xa9;1 c%0254d;", AWKWARD_ESCAPED, 0));
}

static void bad_pointers_spoil_only_their_own_timers(void **state)
{
	char *page = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			  0);
	struct twheel *wheel = open_wheel(NULL);
	struct tw_segments owners, labels;

	assert_int_equal(mprotect(page + PAGE, PAGE, PROT_NONE), 0);
	begin(wheel, 0, on_idle, strcpy(page + PAGE - sizeof("last"), "last"));
	begin(wheel, 1, on_idle, page + PAGE);
	begin(wheel, 2, (twheel_callback *)16, (const char *)UINTPTR_MAX);
	begin(wheel, 3, on_idle, "d");
	expect_groups(wheel, "label", "2 unknown;1 d;1 last;");
	assert_matches(grouped(wheel, "callback"), "^ +1 .*h +0x10$");
	page[PAGE - 1] = '!';
	expect_groups(wheel, "label", "3 unknown;1 d;");

	/* An object that is freed without a destroy still has its callback named. */
	memset(&timers[0], 0, sizeof(*timers));
	tw_owner_of(wheel, 1)->use = TW_FREE;
	tw_owner_of(wheel, 2)->use = UINT8_MAX;
	expect_groups(wheel, "callback", "2 on_idle;2 unknown;");

	owners = wheel->owners;
	labels = wheel->labels;
	wheel->labels.starts[TW_FIRST_SEGMENT] = page + PAGE - 8;
	expect_groups(wheel, "label", "4 unknown;");
	wheel->owners.starts[TW_FIRST_SEGMENT] = (void *)-8;
	expect_groups(wheel, "callback", "4 unknown;");
	wheel->owners.starts[TW_FIRST_SEGMENT] = NULL;
	expect_groups(wheel, "callback", "4 unknown;");
	wheel->owners = owners;
	wheel->labels = labels;
	munmap(page, 2 * PAGE);
}

static void a_strange_debug_page_is_refused(void **state)
{
	static const size_t fields[] = {
		offsetof(struct tw_debug_page, version),
		offsetof(struct tw_debug_page, pointer_size),
	};

	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		struct twheel *wheel = open_wheel(NULL);
		char *page;

		begin(wheel, 0, on_idle, NULL);
		page = (char *)wheel->debug_page;
		assert_int_equal(mprotect(page, PAGE, PROT_READ | PROT_WRITE), 0);
		page[fields[i]] = 32;
		assert_int_equal(mprotect(page, PAGE, PROT_READ), 0);
		expect_refusal(NULL, format("timers %u --by callback", id_of(wheel)), 1,
			       "this release, or its memory is damaged");
		close_wheel(wheel);
		assert_int_equal(msync(page, PAGE, MS_ASYNC), -1);
	}
}

static void groups_are_limited_in_number(void **state)
{
	static char labels[10005][8];
	struct twheel *wheel = open_wheel(NULL);

	for (size_t i = 0; i < COUNT_OF(labels); i++) {
		sprintf(labels[i], "%zu", i);
		begin(wheel, i, on_idle, labels[i]);
	}
	begin(wheel, COUNT_OF(labels), on_idle, "7");
	assert_matches(grouped(wheel, "label"),
		       "LABEL\n +5 [^(\n]*\\(others\\)\n +2 .* 7\n +1 .* 0$");
}

static void await_stop(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, WUNTRACED), child);
	assert_true(WIFSTOPPED(status));
}

/* A child that has called @work, and has stopped. */
static pid_t stopped_child(void (*work)(struct twheel *wheel), struct twheel *wheel)
{
	pid_t child = fork();

	if (!child) {
		work(wheel);
		raise(SIGSTOP);
		_exit(0);
	}
	await_stop(child);
	return child;
}

static void end_child(pid_t child)
{
	kill(child, SIGKILL);
	expect_child(child, SIGKILL);
}

static void go_on(struct twheel *wheel)
{
	MUST(!twheel_timeout_begin(wheel, &timers[1], on_retry, HOUR));
	MUST(!twheel_timeout_begin(wheel, &timers[2], on_retry, HOUR));
}

static void stay_idle(struct twheel *wheel)
{
}

static void go_on_later(struct twheel *wheel)
{
	raise(SIGSTOP);
	go_on(wheel);
}

/* Close the wheel. Return: a stopped child, which has taken it over and gone on. */
static pid_t hand_over(struct twheel *wheel)
{
	pid_t child = stopped_child(go_on_later, wheel);

	close_wheel(wheel);
	kill(child, SIGCONT);
	await_stop(child);
	return child;
}

static void the_process_that_went_on_is_read(void **state)
{
	struct twheel *wheel = open_wheel(NULL);
	const char *words = format("timers %u --by callback -j", id_of(wheel));
	struct outcome outcome;
	pid_t idler, heir;

	begin(wheel, 0, on_idle, NULL);
	idler = stopped_child(stay_idle, wheel);
	assert_contains(twheelctl_after(NULL, words).err,
			format("has 2 handles; using that of process %d", getpid()));

	heir = hand_over(wheel);
	outcome = twheelctl_after(NULL, words);
	assert_string_equal(summary(outcome.out), "2 on_retry;1 on_idle;");
	assert_contains(outcome.err, format("has 2 handles; using that of process %d", heir));
	assert_string_equal(summary(twheelctl(format("%s --pid %d", words, idler))),
			    "2 unknown;1 on_idle;");
	expect_refusal(NULL, format("%s --pid 1", words), 1, "process 1 does not hold");

	end_child(idler);
	assert_string_equal(summary(twheelctl(words)), "2 on_retry;1 on_idle;");
	end_child(heir);
	expect_refusal(NULL, words, 1, "there is no wheel");
}

/* What the hooks of twheelctl_stepped() work on, and at which read. */
static struct {
	struct twheel *wheel;
	pid_t child;
	int read;
	bool reached;
	struct tw_owner *owners;
	struct tw_label *labels;
	unsigned int seed;
} step;

static bool has_come(int read)
{
	step.reached |= read == step.read;
	return read == step.read;
}

/* Each call lets one more read pass. */
static void run_to_step(void (*hook)(int read), const char *words, struct outcome *outcome)
{
	step.reached = false;
	*outcome = twheelctl_stepped(hook, words);
	step.read++;
	assert_true(step.reached || step.read > LEAST_READS);
}

static void end_target(int read)
{
	if (has_come(read))
		end_child(step.child);
}

/* There is no answer until every timer has been read, and from then on a whole one. */
static void a_process_may_end_at_any_read(void **state)
{
	struct outcome outcome;

	step.read = 0;
	do {
		struct twheel *wheel = open_wheel(NULL);
		const char *words = format("timers %u --by label -j", id_of(wheel));

		begin(wheel, 0, on_idle, "a");
		step.child = hand_over(wheel);
		run_to_step(end_target, format("%s -p %d", words, step.child), &outcome);
		if (outcome.status) {
			assert_contains(outcome.err, format("process %d ended while", step.child));
			assert_string_equal(outcome.out, "");
			assert_int_equal(outcome.status, 1);
		}
	} while (outcome.status);
	if (!step.reached)
		end_child(step.child);
	assert_true(step.read > LEAST_READS);
	assert_string_equal(summary(outcome.out), "2 unlabelled;1 a;");
}

/* As at a reload. The holder that ends has the lower pid, and so is read first. */
static void another_holder_serves_if_one_ends_at_any_read(void **state)
{
	step.read = 0;
	do {
		struct twheel *wheel = open_wheel(NULL);
		const char *words = format("timers %u --by callback -j", id_of(wheel));
		struct outcome outcome;
		pid_t heir;

		/* So many that the dump has a second part, which could be left unread. */
		for (int i = 3; i < 1003; i++)
			begin(wheel, i, on_idle, NULL);
		step.child = stopped_child(stay_idle, wheel);
		heir = hand_over(wheel);
		run_to_step(end_target, words, &outcome);
		end_child(heir);
		if (outcome.status)
			fail_msg("at read %d: %s", step.read - 1, outcome.err);
		assert_string_equal(summary(outcome.out), "1000 on_idle;2 on_retry;");
	} while (step.reached);
	end_child(step.child);
}

static const char *own_groups(const char *what)
{
	return format("timers %u --by %s -j -p %d", id_of(step.wheel), what, getpid());
}

/* Each array gets a new segment, with an armed object in it. */
static void grow_arrays(int read)
{
	const uint32_t index = 70000;

	if (!has_come(read))
		return;
	assert_null(tw_owner_find(step.wheel, index));
	assert_int_equal(twheel_timer_adopt(step.wheel, &timers[2], on_idle,
					    TWHEEL_ID(index, TWHEEL_TIMER_TAG)),
			 0);
	assert_int_equal(twheel_timer_label(&timers[2], "far"), 0);
	assert_int_equal(twheel_timer_start_after(&timers[2], HOUR), 0);
}

static void the_arrays_may_grow_at_any_read(void **state)
{
	step.read = 0;
	do {
		struct outcome outcome;

		step.wheel = open_wheel(NULL);
		begin(step.wheel, 0, on_idle, "a");
		begin(step.wheel, 1, on_idle, "b");
		run_to_step(grow_arrays, own_groups("label"), &outcome);
		assert_matches(summary(outcome.out),
			       step.read == 1 ? "^1 a;1 b;1 far;$" : "^1 a;1 b;(1 far;)?$");
		close_wheel(step.wheel);
	} while (step.reached);
}

#define SCRIBBLED 40

static void scribble_on(void *memory, size_t size)
{
	((unsigned char *)memory)[rand_r(&step.seed) % size] = (unsigned char)rand_r(&step.seed);
}

static void scribble(int read)
{
	scribble_on(timers, SCRIBBLED * sizeof(*timers));
	scribble_on(step.owners, SCRIBBLED * sizeof(*step.owners));
	scribble_on(step.labels, SCRIBBLED * sizeof(*step.labels));
	scribble_on(&step.wheel->owners, sizeof(step.wheel->owners));
	scribble_on(&step.wheel->labels, sizeof(step.wheel->labels));
}

static void scribbling_changes_no_total(void **state)
{
	for (unsigned int seed = 0; seed < 12; seed++) {
		const char *what = seed % 2 ? "label" : "callback";
		json_t *groups, *group;
		struct tw_segments owners, labels;
		struct outcome outcome;
		const char *sound;
		json_int_t armed = 0;
		size_t i;

		step.wheel = open_wheel(NULL);
		for (int j = 0; j < SCRIBBLED; j++)
			begin(step.wheel, j, on_idle, "a");
		sound = summary(twheelctl(own_groups(what)));
		owners = step.wheel->owners;
		labels = step.wheel->labels;
		step.owners = owners.starts[TW_FIRST_SEGMENT];
		step.labels = labels.starts[TW_FIRST_SEGMENT];
		step.seed = seed;
		outcome = twheelctl_stepped(scribble, own_groups(what));
		step.wheel->owners = owners;
		step.wheel->labels = labels;
		close_wheel(step.wheel);

		assert_int_equal(outcome.status, 0);
		assert_false(matches(outcome.out, "[^ -~]"));
		groups = json_loads(outcome.out, 0, NULL);
		json_array_foreach(groups, i, group)
			armed += json_integer_value(json_object_get(group, "armed"));
		json_decref(groups);
		assert_int_equal(armed, SCRIBBLED);
		assert_string_not_equal(summary(outcome.out), sound);
	}
}

static void label_without_memory(struct twheel *wheel)
{
	MUST(!setrlimit(RLIMIT_AS, &(struct rlimit){}));
	MUST(twheel_label(wheel, 10000000, "far") == -ENOMEM);
	MUST(!twheel_timer_label(&timers[1], "near"));
}

static void want_of_memory_loses_no_label(void **state)
{
	struct twheel *wheel = open_wheel(NULL);
	pid_t child;

	begin(wheel, 0, on_idle, "kept");
	begin(wheel, 1, on_idle, NULL);
	child = stopped_child(label_without_memory, wheel);
	expect_groups(wheel, format("label --pid %d", child), "1 kept;1 near;");
	end_child(child);
}

static void part_ways(struct twheel *wheel)
{
	MUST(!twheel_fork_child(wheel));
	go_on(wheel);
}

static void a_child_with_its_own_wheel_is_read_apart(void **state)
{
	struct twheel *wheel = open_wheel(NULL);
	struct wheels all;
	pid_t child;

	begin(wheel, 0, on_idle, "inherited");
	child = stopped_child(part_ways, wheel);
	expect_groups(wheel, "label", "1 inherited;");
	assert_int_equal(client_get_wheels(&client, &all), 0);
	assert_string_equal(summary(twheelctl(format("timers %u -j -b label",
						     all.items[all.count - 1].id))),
			    "2 unlabelled;1 inherited;");
	free(all.items);
	end_child(child);
}

static void as_alice(void)
{
	become(ALICE);
}

static void be_traceable(struct twheel *wheel)
{
	become(ALICE);
	MUST(!prctl(PR_SET_DUMPABLE, 1));
}

static void be_untraceable(struct twheel *wheel)
{
	become(ALICE);
	MUST(!prctl(PR_SET_DUMPABLE, 0));
}

static void it_takes_the_right_to_trace(void **state)
{
	const char *scope = "/proc/sys/kernel/yama/ptrace_scope", *usual = read_file(scope);
	struct twheel *wheel = open_wheel_as(ALICE, NULL);
	const char *words = format("timers %u --by label -j", id_of(wheel));
	struct outcome outcome;
	pid_t child;

	begin(wheel, 0, on_idle, "secret");
	assert_int_equal(twheelctl_after(as_alice, format("timers %u", id_of(wheel))).status, 0);
	expect_refusal(as_alice, words, 1, format("may not read process %d", getpid()));

	child = stopped_child(be_untraceable, wheel);
	expect_refusal(as_alice, format("%s -p %d", words, child), 1, "the right to trace it");
	end_child(child);

	child = stopped_child(be_traceable, wheel);
	words = format("%s -p %d", words, child);
	write_file(scope, "0");
	assert_string_equal(summary(twheelctl_after(as_alice, words).out), "1 secret;");
	/* Yama leaves the map and the descriptors open to her. */
	write_file(scope, "1");
	outcome = twheelctl_after(as_alice, words);
	write_file(scope, usual);
	end_child(child);
	assert_contains(outcome.err, "the right to trace it");
	assert_string_equal(outcome.out, "");
}

static void wrong_groupings_are_named(void **state)
{
	expect_refusal(NULL, "timers 1 --by colour", 2, "callback or label, not 'colour'");
	expect_refusal(NULL, "timers 1 --pid 1", 2, "--pid goes only with");
	expect_refusal(NULL, "timers 1 --by label --pid 0", 2, "not '0'");
	expect_refusal(NULL, "list --by label", 2, "--by is no option of 'list'");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest groups[] = {
		WATCH_TEST(armed_objects_are_counted_by_callback),
		WATCH_TEST(a_label_lasts_as_long_as_its_object),
		WATCH_TEST(raw_ids_have_labels_too),
		WATCH_TEST(labels_stay_text),
		WATCH_TEST(bad_pointers_spoil_only_their_own_timers),
		WATCH_TEST(a_strange_debug_page_is_refused),
		WATCH_TEST(groups_are_limited_in_number),
		WATCH_TEST(the_process_that_went_on_is_read),
		WATCH_TEST(a_process_may_end_at_any_read),
		WATCH_TEST(another_holder_serves_if_one_ends_at_any_read),
		WATCH_TEST(the_arrays_may_grow_at_any_read),
		WATCH_TEST(scribbling_changes_no_total),
		WATCH_TEST(want_of_memory_loses_no_label),
		WATCH_TEST(a_child_with_its_own_wheel_is_read_apart),
		WATCH_TEST(it_takes_the_right_to_trace),
		WATCH_TEST(wrong_groupings_are_named),
	};

	if (argc != 2) {
		fputs("Usage: watch-groups TWHEELCTL\n", stderr);
		return 2;
	}
	twheelctl_path = argv[1];
	/* Children inherit no half-written line. */
	setlinebuf(stdout);
	cmocka_set_message_output(CM_OUTPUT_TAP);
	return !!cmocka_run_group_tests(groups, NULL, NULL);
}
