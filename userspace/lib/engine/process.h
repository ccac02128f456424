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
 * Arm a timer for the filed @word with no announcement, as the one thread of a
 * wheel can. Return: false, with nothing changed, unless the alarm does for it.
 */
static __always_inline bool tw_process_file_alone(struct tw_engine *engine, size_t index, u64 word)
{
	struct tw_table *table = &engine->process->table;
	u64 tick = tw_tick_of_time(&table->scale, tw_word_time(word));
	u64 *shared = &table->words[index];

	/* A wake time of 0 fails too. */
	if (unlikely(tw_word_time(word) <= table->wake - 1 || tick <= table->now_tick))
		return false;
	/* It must not pass timers that wait in the queue. */
	if (unlikely(tw_queue_tail(table->map) != table->head))
		return false;
	tw_word_change(shared, 0, word, true);
	tw_table_link(table->wheel, &table->wheel->lanes[tw_word_priority(word)], index, tick,
		      shared, word, false);
	/* A slot that grows crowded needs an earlier start than was planned. */
	if (unlikely(++table->filed_since_pass >= TW_CROWDED))
		tw_process_pass(engine, false);
	return true;
}

#endif /* TW_PROCESS_H */
