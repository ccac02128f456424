// SPDX-License-Identifier: MIT
/* The event loop that plays a load. It ends the program if a timer is early, lost or extra. */
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "load.h"
#include "timeline.h"

#define PATIENCE_NS (10 * SEC)
/* Changes that are due within this time of each other share a turn. */
#define LEAST_WAIT_NS (500 * USEC)
/* Slow work is a sleep, which costs the emulator nothing. Handlers save up for one so long. */
#define LEAST_SLEEP_NS (200 * USEC)
/* A prime above any group's count, so multiplying by it shuffles. */
#define STRIDE 2654435761ULL

struct timer {
	struct twheel_timer object;
	/* The deadline is 0 while the timer is not armed. */
	uint64_t deadline_ns, since_ns;
	const struct group *group;
};

/* How far a group has got. Round 0 starts its timers, and each later one changes them. */
struct progress {
	uint32_t first_index, round, done;
};

static struct play {
	const struct load *load;
	struct twheel *wheels[MOST_WHEELS];
	struct timer *timers[MOST_WHEELS];
	struct progress progress[MOST_GROUPS];
	clockid_t clock;
	/* Add this to a load's time to get the clock's. */
	uint64_t offset_ns;
	uint64_t end_ns, delivered_ns, sleep_owed_ns;
	/* One-shot timers that are to fire by the end. */
	uint32_t awaited;
} play;

static uint64_t now(void)
{
	return clock_read(play.clock);
}

static void spend(uint64_t time_ns)
{
	if (time_ns)
		sleep_until(clock_now() + time_ns);
}

static void set_deadline(struct timer *timer, uint64_t deadline_ns)
{
	play.awaited -= timer->deadline_ns && timer->deadline_ns <= play.end_ns;
	play.awaited += deadline_ns && deadline_ns <= play.end_ns;
	timer->deadline_ns = deadline_ns;
}

static void fire(struct timer *timer, const struct twheel_expiry *expiry)
{
	const uint64_t now_ns = now();

	if (timer->group->period_ns) {
		if (expiry->deadline_ns > timer->since_ns)
			timer->since_ns = expiry->deadline_ns;
	} else if (timer->deadline_ns) {
		play.delivered_ns = now_ns;
		set_deadline(timer, 0);
	} else {
		errx(EXIT_FAILURE, "a timer fired that was not armed");
	}
	if (now_ns < timer->since_ns)
		errx(EXIT_FAILURE, "a timer fired early");
	timeline_deliver(timer->group->priority, timer->since_ns, now_ns);
	play.sleep_owed_ns += play.load->handler_ns;
	if (play.sleep_owed_ns >= LEAST_SLEEP_NS) {
		spend(play.sleep_owed_ns);
		play.sleep_owed_ns = 0;
		timeline_handler_took(now() - now_ns);
	}
}

static void handler(void *timers, const struct twheel_expiry *expiry)
{
	fire((struct timer *)timers + expiry->id, expiry);
}

static void callback(void *timers, struct twheel_timer *object, const struct twheel_expiry *expiry)
{
	fire(twheel_container_of(object, struct timer, object), expiry);
}

static int arm(uint32_t wheel, uint32_t index, uint64_t deadline_ns)
{
	struct timer *timer = &play.timers[wheel][index];
	struct twheel_request periodic = { .time_ns = deadline_ns,
					   .period_ns = timer->group->period_ns };

	if (!periodic.period_ns) {
		set_deadline(timer, deadline_ns);
		return play.load->objects ?
			       twheel_timer_start(&timer->object, deadline_ns) :
			       twheel_insert_priority(play.wheels[wheel], index, deadline_ns,
						      timer->group->priority);
	}
	if (play.load->objects)
		return twheel_timer_arm(&timer->object, &periodic, NULL);
	periodic.id = index;
	periodic.priority = timer->group->priority;
	return twheel_arm(play.wheels[wheel], &periodic, NULL);
}

/* A @deadline_ns of 0 cancels. */
static void change(uint32_t wheel, uint32_t index, uint64_t deadline_ns, uint64_t now_ns)
{
	struct timer *timer = &play.timers[wheel][index];
	const int was_armed = timer->deadline_ns != 0;
	int ret;

	if (deadline_ns) {
		timer->since_ns = deadline_ns > now_ns ? deadline_ns : now_ns;
		ret = arm(wheel, index, deadline_ns);
	} else {
		set_deadline(timer, 0);
		ret = play.load->objects ? twheel_timer_stop(&timer->object) :
					   twheel_cancel(play.wheels[wheel], index);
	}
	if (check(ret, "changing a timer") != was_armed)
		errx(EXIT_FAILURE, "a timer was lost");
}

/* Make the changes whose time has come. Return: the time of the next. */
static uint64_t change_group(const struct group *group, struct progress *at, uint64_t now_ns)
{
	for (; at->round <= group->changes; at->round++, at->done = 0) {
		const uint64_t due_ns = play.offset_ns + group->due_ns +
					at->round * group->moved_by_ns;

		for (; at->done < group->count; at->done++) {
			const uint64_t into_ns = group->spread_ns * at->done / group->count;
			const uint32_t place = group->scattered ? at->done * STRIDE % group->count :
								  at->done;
			uint64_t time_ns = play.offset_ns + group->started_ns;

			if (at->round)
				time_ns = due_ns - group->moved_by_ns - group->before_ns +
					  (group->together ? 0 : into_ns);
			if (time_ns > now_ns)
				return time_ns;
			for (uint32_t wheel = 0; wheel < play.load->wheels; wheel++)
				change(wheel, at->first_index + place,
				       at->round && !group->moved_by_ns ? 0 : due_ns + into_ns,
				       now_ns);
		}
	}
	return TWHEEL_NEVER;
}

static uint64_t change_groups(void)
{
	uint64_t next_ns = play.end_ns;

	if (now() > play.end_ns)
		return TWHEEL_NEVER;
	for (uint32_t i = 0; i < play.load->group_count; i++) {
		uint64_t time_ns = change_group(&play.load->groups[i], &play.progress[i], now());

		next_ns = time_ns < next_ns ? time_ns : next_ns;
	}
	return next_ns;
}

/* Return: when it wants its next turn at the latest. */
static uint64_t turn(int poller, uint64_t until_ns)
{
	const uint64_t now_ns = now();
	/* The kernel may add a thousandth to a timeout. */
	const uint64_t wait_ns = until_ns > now_ns ? (until_ns - now_ns) / 100 * 99 : 0;
	const struct timespec timeout = to_timespec(wait_ns < LEAST_WAIT_NS ? LEAST_WAIT_NS :
						    wait_ns < PATIENCE_NS   ? wait_ns :
									      PATIENCE_NS);
	struct epoll_event events[MOST_WHEELS];
	int count = must(epoll_pwait2(poller, events, MOST_WHEELS, &timeout, NULL), "epoll");

	timeline_begin_turn(now(), count);
	for (int i = 0; i < count; i++) {
		const uint32_t wheel = events[i].data.u32;

		timeline_begin_dispatch(wheel, now());
		check(twheel_dispatch(play.wheels[wheel], handler, play.timers[wheel]), "dispatch");
		timeline_end_dispatch(now());
	}
	until_ns = change_groups();
	spend(play.load->work_ns);
	timeline_end_turn(now());
	return until_ns;
}

static void open_wheel(uint32_t wheel, int poller)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = wheel };
	const struct load *load = play.load;
	uint32_t count = 0;

	for (uint32_t i = 0; i < load->group_count; count += load->groups[i++].count)
		play.progress[i].first_index = count;
	check(twheel_open(&play.wheels[wheel], &load->options), "twheel_open");
	check(twheel_reserve(play.wheels[wheel], count), "twheel_reserve");
	must(epoll_ctl(poller, EPOLL_CTL_ADD, twheel_fd(play.wheels[wheel]), &event), "epoll_ctl");
	play.timers[wheel] = allocate(count, sizeof(struct timer));
	for (uint32_t i = 0, index = 0; index < count; index++) {
		struct timer *timer = &play.timers[wheel][index];

		i += index == play.progress[i].first_index + load->groups[i].count;
		timer->group = &load->groups[i];
		if (!load->objects)
			continue;
		check(twheel_timer_init(play.wheels[wheel], &timer->object, callback), "init");
		if (timer->group->priority)
			check(twheel_timer_set_priority(&timer->object, timer->group->priority),
			      "twheel_timer_set_priority");
	}
}

/* A high level's boundary may be years away, so a wall clock is set to just before one. */
static void choose_boundary(const struct load *load)
{
	const uint64_t span_ns = load->options.tick_ns << 6 * load->level;
	uint64_t first_ns = BOUNDARY, ahead_ns, boundary_ns;

	for (uint32_t i = 0; i < load->group_count; i++)
		if (load->groups[i].started_ns < first_ns)
			first_ns = load->groups[i].started_ns;
	ahead_ns = BOUNDARY - first_ns + 10 * MSEC;
	boundary_ns = divide_up(now() + ahead_ns, span_ns) * span_ns;
	if (play.clock == CLOCK_REALTIME) {
		struct timespec time;

		boundary_ns = divide_up(SEC << 30, span_ns) * span_ns;
		time = to_timespec(boundary_ns - ahead_ns);
		must(clock_settime(CLOCK_REALTIME, &time), "clock_settime");
	}
	play.offset_ns = boundary_ns - BOUNDARY;
	play.end_ns = play.offset_ns + load->end_ns;
	play.delivered_ns = play.end_ns;
}

bool load_play(const struct load *load)
{
	const int poller = must(epoll_create1(0), "epoll_create1");
	uint64_t until_ns = 0;

	play = (struct play){ .load = load, .clock = CLOCK_MONOTONIC };
	if (load->options.flags & TWHEEL_SETUP_REALTIME)
		play.clock = CLOCK_REALTIME;
	must(prctl(PR_SET_TIMERSLACK, 1), "prctl");
	for (uint32_t wheel = 0; wheel < load->wheels; wheel++)
		open_wheel(wheel, poller);
	choose_boundary(load);
	timeline_begin(load->options.tick_ns, load->wheels);
	while (play.awaited || now() < play.end_ns) {
		if (now() > play.end_ns + PATIENCE_NS && now() > play.delivered_ns + PATIENCE_NS)
			errx(EXIT_FAILURE, "%u timers never fired", play.awaited);
		until_ns = turn(poller, until_ns);
	}
	for (uint32_t wheel = 0; wheel < load->wheels; wheel++) {
		twheel_close(play.wheels[wheel]);
		free(play.timers[wheel]);
	}
	close(poller);
	return timeline_judge(play.offset_ns + BOUNDARY);
}
