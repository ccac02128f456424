// SPDX-License-Identifier: MIT
/* What twheelctl prints. Scripts and dashboards rely on each key and name here. */
#include <jansson.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "rig.h"

#define CAP_PARAMETER "/sys/module/twheel/parameters/user_max_bytes"

static json_t *parse(const char *text)
{
	json_error_t error;
	json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, &error);

	if (!json)
		fail_msg("%s in:\n%s", error.text, text);
	return json;
}

/* @object has just these members: a key, and then its value as JSON text. */
static void assert_members(json_t *object, const char *members[][2], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		json_t *value = json_object_get(object, members[i][0]);

		assert_non_null(value);
		assert_string_equal(json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT),
				    members[i][1]);
	}
	assert_int_equal(json_object_size(object), count);
}

static const char *number(__u64 figure)
{
	return format("%llu", figure);
}

static const char *array(const __u64 *figures, size_t count)
{
	const char *text = number(*figures);

	for (size_t i = 1; i < count; i++)
		text = format("%s,%llu", text, figures[i]);
	return format("[%s]", text);
}

/* Deliver @count records that are @late_ns late, or more. */
static void read_late(struct twheel *wheel, int count, uint64_t late_ns)
{
	for (int i = 0; i < count; i++)
		assert_int_equal(twheel_insert(wheel, 100 + i, 0), 0);
	sleep_ns(late_ns + TWHEEL_TICK_DEFAULT_NS);
	read_records(wheel, count, true);
}

/* The tool goes first: its process closes an inherited descriptor, and that is a wake-up. */
static void json_agrees_with_the_library(void **state)
{
	struct twheel *wheel = open_busy_wheel("busy");
	json_t *shown = parse(twheelctl(format("show %u --json", id_of(wheel))));
	struct twheel_stats stats = stats_of(wheel);
	const struct twheel_counters *counters = &stats.counters;
	const char *members[][2] = {
		{ "id", number(id_of(wheel)) },
		{ "name", "\"busy\"" },
		{ "process", "\"watch\"" },
		{ "pid", number(getpid()) },
		{ "uid", "0" },
		{ "clock", "\"monotonic\"" },
		{ "tick_ns", "1000000" },
		{ "limit", "16777216" },
		{ "capacity", "512" },
		{ "armed", "6" },
		{ "due", "1" },
		{ "unclaimed", "1" },
		{ "memory_bytes", number(stats.memory_bytes) },
		{ "occupied_slots", array(stats.occupied_slots, 7) },
		{ "fired", "3" },
		{ "cascaded", number(counters->cascaded) },
		{ "interrupts", number(counters->interrupts) },
		{ "kicks", number(counters->kicks) },
		{ "wakeups", number(counters->wakeups) },
		{ "lateness_sum_us", number(counters->lateness_sum_us) },
		{ "lateness", array(counters->lateness, 24) },
		{ "user_bytes", number(stats.memory_bytes) },
		{ "user_max_bytes", number(strtoull(read_file(CAP_PARAMETER), NULL, 10)) },
	};
	json_t *listed = parse(twheelctl("-j list"));

	assert_int_equal(json_array_size(json_object_get(shown, "readers")), 1);
	json_object_del(shown, "readers");
	assert_members(shown, members, COUNT_OF(members));
	json_object_set_new(shown, "wakeups", json_integer(stats_of(wheel).counters.wakeups));
	assert_true(json_equal(listed, json_pack("[o]", shown)));
}

static void nothing_to_list_is_an_empty_array(void **state)
{
	assert_string_equal(twheelctl("list --json"), "[\n]\n");
	assert_string_equal(twheelctl(format("timers --json %u", id_of(open_wheel(NULL)))),
			    "[\n]\n");
}

static void list_and_show_are_in_readable_units(void **state)
{
	struct twheel *wheel = open_wheel("big");
	const char *text;

	read_late(wheel, 3, 4200 * MSEC);
	arm_range(wheel, 1000, 12345);
	text = twheelctl("list");
	assert_matches(text, "^ *ID +PID USER +ARMED DUE UNCL FIRED LATE99 MEMORY PROCESS NAME$");
	assert_matches(text,
		       format("^ *%u +%d (0|root) +12.3k +0 +0 +3 >4.19s +[0-9]{3}KiB watch +big$",
			      id_of(wheel), getpid()));
	text = twheelctl(format("show %u", id_of(wheel)));
	assert_matches(text, "^tick +1ms$");
	assert_matches(text, "^armed +12345$");
	assert_matches(text, "^lateness +mean [0-9.]+s, median >4.19s, p99 >4.19s$");
	assert_matches(text, "^ +>4.19s +3 +#{40}$");
}

static void stop_here(void *context, const struct twheel_expiry *expiry)
{
	raise(SIGSTOP);
}

static pid_t start_reader(struct twheel *wheel, int handles)
{
	pid_t reader = fork();
	int status;

	if (!reader) {
		while (handles--)
			MUST(!twheel_attach(&wheel, twheel_fd(wheel)));
		twheel_dispatch(wheel, stop_here, NULL);
		_exit(raise(SIGSTOP));
	}
	assert_int_equal(waitpid(reader, &status, WUNTRACED), reader);
	assert_true(WIFSTOPPED(status));
	return reader;
}

static void end_reader(pid_t reader)
{
	kill(reader, SIGKILL);
	waitpid(reader, NULL, 0);
}

static void show_has_each_reader_and_its_records(void **state)
{
	struct twheel *wheel = open_wheel(NULL);
	const char *command = format("show %u", id_of(wheel)), *text;
	struct twheel_expiry records[3];
	pid_t idlers[20], reader;

	/* More journals than one part of a dump has. */
	for (size_t i = 0; i < COUNT_OF(idlers); i++)
		idlers[i] = start_reader(wheel, 60);
	for (uint64_t id = 0; id < 10; id++)
		twheel_insert(wheel, id, 0);
	assert_int_equal(twheel_read(wheel, records, 3), 3);
	reader = start_reader(wheel, 1);
	assert_contains(twheelctl(format("%s --json", command)),
			format("{\"pid\":%d,\"records\":7}]", reader));
	text = twheelctl(command);
	assert_matches(text, format("^reader +pid %d holds 3\n(.* holds 0\n){20}.* %d holds 7$",
				    getpid(), reader));

	end_reader(reader);
	text = twheelctl(command);
	assert_matches(text, "^reader +those gone, .* hold 7$");
	assert_false(matches(text, format("pid %d holds", reader)));
	for (size_t i = 0; i < COUNT_OF(idlers); i++)
		end_reader(idlers[i]);
}

static void sorting_puts_the_culprit_first(void **state)
{
	struct twheel *late;

	open_wheel("quiet");
	open_busy_wheel("stuck");
	arm_range(open_wheel("leaky"), 0, 5000);
	late = open_wheel("late");
	read_late(late, 10, 4200 * MSEC);
	assert_matches(twheelctl("list"), "NAME\n.* quiet\n.* stuck\n.* leaky\n.* late$");
	assert_matches(twheelctl("list --sort armed"), "NAME\n.* leaky\n.* stuck\n.* quiet$");
	assert_matches(twheelctl("list --sort memory"), "NAME\n.* leaky$");
	assert_matches(twheelctl("list --sort due"), "NAME\n.* stuck$");
	assert_matches(twheelctl("list --sort unclaimed"), "NAME\n.* stuck$");
	assert_matches(twheelctl("list --sort fired"), "NAME\n.* late\n.* stuck$");
	assert_matches(twheelctl("list -s late"), "NAME\n(.* stuck\n)?.* late$");
}

static void every_heading_is_a_sort_key(void **state)
{
	static const char *const commands[] = { "LIST", "Top -n 1" };
	static const char *const cases[][2] = {
		{ "ARMED", "armed" },	{ "late99", "late" },	      { "uncl", "unclaimed" },
		{ "Fired/s", "fired" }, { "UNCLAIMED", "unclaimed" },
	};

	open_wheel("b");
	open_wheel("C");
	open_wheel("a");
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		char *headings = format("%s", strstr(twheelctl(commands[i]), "ID "));
		int count = 0;

		*strchr(headings, '\n') = '\0';
		for (char *word; (word = strtok_r(headings, " ", &headings)); count++)
			assert_contains(twheelctl(format("%s -s %s", commands[i], word)), " a\n");
		assert_int_equal(count, 11);
	}
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_contains(twheelctl(format("top -n 1 -s %s", cases[i][0])),
				format("; by %s\n", cases[i][1]));
	assert_matches(twheelctl("list -s NAME"), "NAME\n.* a\n.* b\n.* C$");
}

static void timers_shows_each_kind(void **state)
{
	struct twheel *wheel = open_busy_wheel(NULL);
	const char *text = twheelctl(format("timers %u", id_of(wheel)));

	assert_matches(text, "^ +INDEX TAG STATE +PRIORITY DEADLINE +PERIOD$");
	assert_matches(text, "^ +0 +0 waiting +normal +in (10|9.9[0-9]?)h +-$");
	assert_matches(text, "^ +5 +0 unclaimed normal +[0-9.]+[mu]?s ago +-$");
	assert_matches(text, "^ +6 +9 due +high +[0-9.]+[mu]?s ago +-$");
	assert_matches(text, "^ +7 +0 waiting +low +in (2|1.9[0-9]?)h +1.5min, burst$");
	assert_matches(text, "^ +8 +0 waiting +normal +never +-$");
}

static void deadlines_on_a_wall_clock_are_dates(void **state)
{
	const struct {
		uint32_t flag;
		const char *name, *zone;
	} clocks[] = { { TWHEEL_SETUP_REALTIME, "realtime", "UTC" },
		       { TWHEEL_SETUP_TAI, "tai", "TAI" } };

	for (size_t i = 0; i < COUNT_OF(clocks); i++) {
		struct twheel *wheel =
			open_wheel_with(&(struct twheel_options){ .flags = clocks[i].flag });
		const char *zone = clocks[i].zone;
		const char *text;

		assert_int_equal(twheel_insert(wheel, 0, 951825600 * SEC), 0);
		assert_int_equal(twheel_insert(wheel, 1, 7258118400 * SEC + 250 * MSEC), 0);
		assert_int_equal(twheel_insert(wheel, 2, TWHEEL_NEVER), 0);
		text = twheelctl(format("timers %u", id_of(wheel)));
		assert_matches(text, format(" 2000-02-29 12:00:00.000 %s, [0-9.]+y ago +-$", zone));
		assert_matches(text, format(" 2200-01-01 00:00:00.250 %s, in [0-9]+y +-$", zone));
		assert_matches(text, " waiting +normal +never +-$");
		assert_contains(twheelctl(format("timers %u --json", id_of(wheel))),
				"\"deadline_ns\":7258118400250000000,");
		assert_matches(twheelctl(format("show %u", id_of(wheel))),
			       format("^clock +%s$", clocks[i].name));
		assert_contains(read_file(format("/proc/self/fdinfo/%d", twheel_fd(wheel))),
				format("twheel-clock:\t%s\n", clocks[i].name));
	}
}

static void stopped_timers_are_neither_counted_nor_listed(void **state)
{
	struct twheel *wheel = open_wheel_with(&(struct twheel_options){ .flags = BOTH_FLAGS });
	const size_t size = TWHEEL_MAP_WORDS + 100 * sizeof(uint64_t);
	struct twheel_map *map = mmap(NULL, size, PROT_READ, MAP_SHARED, twheel_fd(wheel), 0);
	const uint64_t *words = (uint64_t *)(map + 1);
	json_t *shown, *timers;

	assert_ptr_not_equal(map, MAP_FAILED);
	arm_range(wheel, 0, 100);
	/* Two are due. While they wait, the wheel lets go of nothing behind the first. */
	assert_int_equal(twheel_insert(wheel, 100, 0), 0);
	assert_int_equal(twheel_insert(wheel, 101, 0), 0);
	assert_int_equal(twheel_ioctl_kick(wheel, 0), 0);
	for (uint32_t index = 1; index < 100; index++) {
		assert_int_equal(twheel_cancel(wheel, index), 1);
		assert_int_equal(words[index] & (TWHEEL_WORD_STATE_MASK | TWHEEL_WORD_FILED),
				 TWHEEL_WORD_FILED);
	}
	assert_int_equal(twheel_cancel(wheel, 101), 1);
	arm_range(wheel, 50, 1);
	munmap(map, size);

	shown = parse(twheelctl(format("show %u --json", id_of(wheel))));
	assert_int_equal(json_integer_value(json_object_get(shown, "armed")), 3);
	assert_int_equal(json_integer_value(json_object_get(shown, "due")), 1);
	assert_true(json_equal(json_object_get(shown, "unclaimed"), json_integer(0)));
	timers = parse(twheelctl(format("timers %u --json", id_of(wheel))));
	assert_int_equal(json_array_size(timers), 3);
	for (size_t i = 0; i < 3; i++)
		assert_true(json_equal(json_object_get(json_array_get(timers, i), "index"),
				       json_integer(50 * i)));
}

static void timers_in_json_have_every_key(void **state)
{
	struct twheel *wheel = open_busy_wheel(NULL);
	json_t *timers = parse(twheelctl(format("timers %u --json", id_of(wheel))));
	json_t *overdue = json_object_get(json_array_get(timers, 4), "remaining_ns");
	json_t *remaining = json_object_get(json_array_get(timers, 5), "remaining_ns");
	struct twheel_result timer;
	int found = twheel_peek(wheel, 7, &timer);
	const char *periodic[][2] = {
		{ "index", "7" },
		{ "tag", "0" },
		{ "state", "\"waiting\"" },
		{ "priority", "\"low\"" },
		{ "deadline_ns", number(timer.deadline_ns) },
		{ "remaining_ns", number(json_integer_value(remaining)) },
		{ "period_ns", "90000000000" },
		{ "missed", "\"burst\"" },
	};
	const char *never[][2] = {
		{ "index", "8" },	    { "tag", "0" },
		{ "state", "\"waiting\"" }, { "priority", "\"normal\"" },
		{ "deadline_ns", "null" },  { "remaining_ns", "null" },
		{ "period_ns", "null" },    { "missed", "null" },
	};

	assert_int_equal(found, 1);
	assert_int_equal(json_array_size(timers), 7);
	assert_true(json_integer_value(overdue) < 0);
	assert_in_range(json_integer_value(remaining), HOUR, 2 * HOUR);
	assert_members(json_array_get(timers, 5), periodic, COUNT_OF(periodic));
	assert_members(json_array_get(timers, 6), never, COUNT_OF(never));
}

/* Less than the timers below would take in any form. */
static void with_little_memory(void)
{
	MUST(!setrlimit(RLIMIT_DATA, &(struct rlimit){ 768 << 10, 768 << 10 }));
}

static void timers_are_streamed(void **state)
{
	struct twheel *wheel = open_wheel(NULL);
	struct outcome outcome;
	size_t lines = 0;

	arm_range(wheel, 0, 30000);
	outcome = twheelctl_after(with_little_memory, format("timers -j %u", id_of(wheel)));
	assert_int_equal(outcome.status, 0);
	for (const char *at = outcome.out; (at = strchr(at, '\n')); at++)
		lines++;
	assert_int_equal(lines, 30000 + 2);
}

static void metrics_agree_with_the_library(void **state)
{
	struct twheel *wheel = open_busy_wheel("busy");
	const char *text = twheelctl("metrics");
	struct twheel_stats stats = stats_of(wheel);
	const struct {
		const char *name, *type;
		__u64 value;
	} plain[] = {
		{ "armed_timers", "gauge", 6 },
		{ "due_timers", "gauge", 1 },
		{ "unclaimed_records", "gauge", 1 },
		{ "memory_bytes", "gauge", stats.memory_bytes },
		{ "fired_total", "counter", 3 },
		{ "cascaded_total", "counter", stats.counters.cascaded },
		{ "interrupts_total", "counter", stats.counters.interrupts },
		{ "kicks_total", "counter", stats.counters.kicks },
		{ "wakeups_total", "counter", stats.counters.wakeups },
	};
	const char *labels = format("{wheel=\"%u\",name=\"busy\",process=\"watch\"", id_of(wheel));
	const char *owner = format("pid=\"%d\",uid=\"0\",clock=\"monotonic\"", getpid());
	__u64 total = 0;

	for (size_t i = 0; i < COUNT_OF(plain); i++)
		assert_contains(text,
				format("# TYPE twheel_%s %s\ntwheel_%s%s} %llu\n", plain[i].name,
				       plain[i].type, plain[i].name, labels, plain[i].value));
	assert_contains(text, format("\ntwheel_wheel_info%s,%s} 1\n", labels, owner));
	assert_contains(text, format("\ntwheel_tick_seconds%s} 0.001000\n", labels));
	for (int level = 0; level < 7; level++)
		assert_contains(text, format("\ntwheel_occupied_slots%s,level=\"%d\"} %llu\n",
					     labels, level, stats.occupied_slots[level]));
	for (int bucket = 0; bucket < 24; bucket++) {
		const char *bound = format("%d.%06d", (1 << bucket) / 1000000,
					   (1 << bucket) % 1000000);

		total += stats.counters.lateness[bucket];
		assert_contains(text, format("\ntwheel_lateness_seconds_bucket%s,le=\"%s\"} %llu\n",
					     labels, bucket < 23 ? bound : "+Inf", total));
	}
	assert_contains(text, format("\ntwheel_lateness_seconds_count%s} 3\n", labels));
	assert_contains(text, format("\ntwheel_lateness_seconds_sum%s} %llu.%06llu\n", labels,
				     stats.counters.lateness_sum_us / 1000000,
				     stats.counters.lateness_sum_us % 1000000));
}

static void each_user_is_shown_against_the_cap(void **state)
{
	const char *cap = read_file(CAP_PARAMETER), *text;
	struct twheel *first = open_wheel_as(ALICE, NULL);
	struct twheel *bobs = open_wheel_as(BOB, NULL);
	struct twheel *second = open_wheel_as(ALICE, NULL);

	assert_int_equal(twheel_reserve(first, 1 << 19), 0);
	assert_int_equal(twheel_reserve(second, 1 << 18), 0);
	write_file(CAP_PARAMETER, "20M");
	assert_matches(twheelctl("list"), "\n\nuser 1000: 15.2MiB of a cap of 20MiB\n"
					  "user 1001: [0-9.]+KiB of a cap of 20MiB$");
	assert_matches(twheelctl(format("show %u", id_of(second))),
		       "^user total +15.2MiB of a cap of 20MiB$");
	text = twheelctl("metrics");
	write_file(CAP_PARAMETER, cap);
	assert_contains(text, format("# TYPE twheel_user_bytes gauge\n"
				     "twheel_user_bytes{uid=\"1000\"} %llu\n"
				     "twheel_user_bytes{uid=\"1001\"} %llu\n#",
				     stats_of(first).memory_bytes + stats_of(second).memory_bytes,
				     stats_of(bobs).memory_bytes));
	assert_contains(text, "# TYPE twheel_user_max_bytes gauge\n"
			      "twheel_user_max_bytes{uid=\"1000\"} 20971520\n"
			      "twheel_user_max_bytes{uid=\"1001\"} 20971520\n");
}

/* Stops for its uids to be mapped, and again when two of them have a wheel each. */
static void be_a_rootless_container(void)
{
	struct twheel *wheel;

	become(ALICE);
	MUST(!unshare(CLONE_NEWUSER));
	raise(SIGSTOP);
	for (uid_t uid = 0; uid < 2; uid++) {
		MUST(!seteuid(uid) && !twheel_open(&wheel, NULL));
		MUST(!twheel_reserve(wheel, 10000 << uid));
	}
	raise(SIGSTOP);
	_exit(0);
}

static void a_rootless_containers_uids_add_up_to_what_it_holds(void **state)
{
	struct twheel *makers = open_wheel_as(ALICE, NULL);
	const char *text, *own = "", *charged = "";
	const uid_t uids[] = { ALICE, 100000, 100001 };
	struct wheels all;
	__u64 total = 0;
	pid_t child;

	assert_int_equal(chmod(TWHEEL_DEVICE, 0666), 0);
	child = fork();
	if (!child)
		be_a_rootless_container();
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	write_file(format("/proc/%d/uid_map", child), "0 100000 2");
	kill(child, SIGCONT);
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	assert_int_equal(chmod(TWHEEL_DEVICE, 0600), 0);
	text = twheelctl("metrics");
	assert_int_equal(client_get_wheels(&client, &all), 0);
	kill(child, SIGKILL);
	expect_child(child, SIGKILL);

	assert_int_equal(all.count, COUNT_OF(uids));
	assert_int_equal(all.items[0].id, id_of(makers));
	for (size_t i = 0; i < COUNT_OF(uids); i++) {
		own = format("%stwheel_user_bytes{uid=\"%u\"} %llu\n", own, uids[i],
			     all.items[i].stats.memory_bytes);
		total += all.items[i].stats.memory_bytes;
	}
	for (size_t i = 0; i < COUNT_OF(uids); i++)
		charged = format("%stwheel_user_charged_bytes{uid=\"%u\"} %llu\n", charged, uids[i],
				 total);
	assert_contains(text, format("gauge\n%s#", own));
	assert_contains(text, format("gauge\n%s#", charged));
	free(all.items);
}

/* What twheelctl prints, which is nothing but lines of printable ASCII. */
static const char *plain_output(const char *words)
{
	const char *text = twheelctl(words);

	for (const char *c = text; *c; c++)
		assert_true(*c == '\n' || (*c >= ' ' && *c <= '~'));
	return text;
}

static struct twheel *open_under_name(const char *name)
{
	struct twheel *wheel;

	prctl(PR_SET_NAME, name);
	wheel = open_wheel(name);
	prctl(PR_SET_NAME, "watch");
	return wheel;
}

static void awkward_names_stay_text(void **state)
{
	const char *label = "\"a\\\"'\\\\x1b[2J\\\\x0a\\\\x5c\\\\xff\"";
	uint32_t id = id_of(open_under_name(AWKWARD_NAME));
	json_t *json = parse(plain_output(format("show -j %u", id)));

	assert_contains(plain_output("list"), " " AWKWARD_ESCAPED " " AWKWARD_ESCAPED "\n");
	assert_contains(plain_output("top -n 1"), " " AWKWARD_ESCAPED " " AWKWARD_ESCAPED "\n");
	assert_contains(plain_output(format("show %u", id)),
			" " AWKWARD_ESCAPED "\nprocess     " AWKWARD_ESCAPED "\n");
	assert_contains(plain_output("metrics"), format(",name=%s,process=%s} 0\n", label, label));
	assert_string_equal(json_string_value(json_object_get(json, "name")), AWKWARD_ESCAPED);
	assert_string_equal(json_string_value(json_object_get(json, "process")), AWKWARD_ESCAPED);
}

static void json_keeps_a_name_that_is_utf8(void **state)
{
	/* An accent, a terminal's CSI and a right-to-left override among them. */
	const char *name = "\"\\\n\033\xc3\xa9\xc2\x9b\xe2\x80\xae";
	json_t *json;

	open_under_name(name);
	json = json_array_get(parse(plain_output("list --json")), 0);
	assert_string_equal(json_string_value(json_object_get(json, "name")), name);
	assert_string_equal(json_string_value(json_object_get(json, "process")), name);
}

static void the_longest_escaped_name_is_whole(void **state)
{
	char name[TWHEEL_NAME_SIZE] = {};

	open_under_name(memset(name, 0x7f, sizeof(name) - 1));
	assert_matches(plain_output("list"), " (\\\\x7f){15} (\\\\x7f){31}$");
}

int run_formats_tests(void)
{
	const struct CMUnitTest formats[] = {
		WATCH_TEST(json_agrees_with_the_library),
		WATCH_TEST(nothing_to_list_is_an_empty_array),
		WATCH_TEST(timers_shows_each_kind),
		WATCH_TEST(deadlines_on_a_wall_clock_are_dates),
		WATCH_TEST(stopped_timers_are_neither_counted_nor_listed),
		WATCH_TEST(timers_in_json_have_every_key),
		WATCH_TEST(timers_are_streamed),
		WATCH_TEST(metrics_agree_with_the_library),
		WATCH_TEST(each_user_is_shown_against_the_cap),
		WATCH_TEST(a_rootless_containers_uids_add_up_to_what_it_holds),
		WATCH_TEST(awkward_names_stay_text),
		WATCH_TEST(json_keeps_a_name_that_is_utf8),
		WATCH_TEST(the_longest_escaped_name_is_whole),
		WATCH_TEST(list_and_show_are_in_readable_units),
		WATCH_TEST(show_has_each_reader_and_its_records),
		WATCH_TEST(sorting_puts_the_culprit_first),
		WATCH_TEST(every_heading_is_a_sort_key),
	};

	return cmocka_run_group_tests(formats, NULL, NULL);
}
