/* SPDX-License-Identifier: MIT */
/* The engine inside the process, on a real clock or a manual one. */
#ifndef TW_PROCESS_H
#define TW_PROCESS_H

#include "engine.h"
#include "process-state.h"

/* Fills in @engine, which has only its lock and pid. A failure leaves nothing to undo. */
int tw_process_open(struct tw_engine *engine, enum twheel_engine kind, struct twheel_setup *setup);
/* Whether the descriptor is readable. This needs no lock, and the rest do. */
bool tw_process_due(const struct tw_engine *engine);
/* In a child of fork(): set the alarm anew, and if @replace, on a descriptor of its own. */
int tw_process_renew_alarm(struct tw_engine *engine, bool replace);
/* Move a manual clock to @now_ns: as time passes, or if @step, as a wall clock is set. */
int tw_process_move_clock(struct tw_engine *engine, u64 now_ns, bool step);

/* As tw_request_describe(). Unlike an ioctl it runs no pass, so a forked child may use it. */
void tw_process_describe(const struct tw_engine *engine, u32 index, u64 now_tick,
			 struct twheel_result *timer);

/* When the descriptor turns readable. This needs no lock. */
static inline u64 tw_process_alarm_ns(const struct tw_process *process)
{
	return READ_ONCE(process->alarm_ns);
}

/*
 * The only writer of a word may put its timer straight into the wheel. This finds the slot
 * for @word, and remembers it, as a loop's turn starts many timers for one deadline.
 * Return: false if the timer needs an announcement after all, as the alarm is too late.
 */
static __always_inline bool tw_process_find_slot(struct tw_process *process, u64 word)
{
	struct tw_table *table = &process->table;
	struct tw_lane *lane = &table->wheel->lanes[tw_word_priority(word)];
	u64 tick = tw_tick_of_time(&table->scale, tw_word_time(word));

	/* A wake time of 0 wraps round, and fails too. */
	if (unlikely(tw_word_time(word) <= table->wake - 1 || tick <= table->now_tick))
		return false;
	/* The first high timer has to tell a dispatch that is under way to look out for it. */
	if (unlikely(tw_word_priority(word) == TWHEEL_PRIORITY_HIGH && !table->mixed))
		return false;
	process->linked_word = word;
	process->linked_head = tw_lane_head(table->wheel, lane, tick);
	lane->idle_until = 0;
	return true;
}

/* Whether @word is the one whose slot it remembers. */
static __always_inline bool tw_process_has_slot(const struct tw_process *process, u64 word)
{
	return word == process->linked_word;
}

/* Store @word, and link its timer. Return: false if it would pass announced timers. */
static __always_inline bool tw_process_link(struct tw_process *process, size_t index, u64 *shared,
					    u64 word)
{
	struct tw_wheel *wheel = process->table.wheel;

	/* An announcement that races with this call has no order to keep with it. */
	if (unlikely(data_race(process->map.tail) != process->table.head))
		return false;
	WRITE_ONCE(*shared, word);
	tw_wheel_remove(wheel, index);
	tw_list_append(wheel, process->linked_head, TW_HEADS + index);
	return true;
}

/* After that: a slot that has grown crowded needs a pass, to plan an earlier start. */
static __always_inline bool tw_process_needs_plan(const struct tw_process *process)
{
	return unlikely(process->table.wheel->unplanned);
}

#endif /* TW_PROCESS_H */
