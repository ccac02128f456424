/* SPDX-License-Identifier: MIT */
/* The engine inside the process. */
#ifndef TW_PROCESS_H
#define TW_PROCESS_H

#include "process-state.h"

extern const struct tw_alarm tw_timerfd_alarm;

/* Fills in a zeroed @engine, and @info. On failure it leaves nothing to undo. */
int tw_process_open(struct tw_engine *engine, const struct tw_alarm *alarm,
		    struct twheel_setup *setup, struct twheel_info *info);
void tw_process_lock(struct tw_engine *engine);
void tw_process_unlock(struct tw_engine *engine);
/* In a child of fork(): leave the descriptor to the parent, and take a new one in its place. */
int tw_process_renew_alarm(struct tw_engine *engine);
/* Under the lock. */
void tw_process_pass(struct tw_engine *engine, bool after_read);

static inline u64 tw_process_alarm(const struct tw_engine *engine)
{
	return READ_ONCE(engine->process->alarm_ns);
}

/*
 * Whether a wheel's one thread may file @word, for *@tick, with no announcement. The
 * alarm must do for it, and it must not pass timers that wait in the queue.
 */
static __always_inline bool tw_process_can_file(const struct tw_process *process, u64 word,
						u64 *tick)
{
	const struct tw_table *table = &process->table;

	*tick = tw_tick_of_time(&table->scale, tw_word_time(word));
	/* A wake time of 0 fails too. */
	return likely(tw_word_time(word) > table->wake - 1 && *tick > table->now_tick &&
		      tw_queue_tail(table->map) == table->head);
}

static __always_inline void tw_process_file(struct tw_process *process, u64 *shared, u64 word,
					    u64 tick)
{
	struct tw_table *table = &process->table;

	tw_word_change(shared, 0, word, true);
	tw_table_link(table->wheel, &table->wheel->lanes[tw_word_priority(word)],
		      shared - table->words, tick, shared, word, false);
}

/* After a timer was filed so. A slot that grows crowded needs an earlier start. */
static __always_inline bool tw_process_must_replan(const struct tw_process *process)
{
	return unlikely(process->table.wheel->unplanned);
}

#endif /* TW_PROCESS_H */
