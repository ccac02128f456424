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

/*
 * Store @word and put its timer straight into the wheel, for a caller that is the word's
 * only writer. Return: false, with nothing done, if it needs an announcement after all,
 * because the alarm is too late for it or it would pass timers that wait in the queue.
 */
static __always_inline bool tw_process_link(struct tw_engine *engine, size_t index, u64 *shared,
					    u64 word)
{
	struct tw_process *process = engine->process;
	struct tw_table *table = &process->table;
	u64 tick = tw_tick_of_time(&table->scale, tw_word_time(word));

	/* A wake time of 0 wraps round, and fails too. */
	if (unlikely(tw_word_time(word) <= table->wake - 1 || tick <= table->now_tick ||
		     tw_queue_tail(&process->map) != table->head))
		return false;
	WRITE_ONCE(*shared, word);
	tw_table_link(table->wheel, &table->wheel->lanes[tw_word_priority(word)], index, tick,
		      shared, word, false);
	/* A slot that has grown crowded needs an earlier start. */
	if (unlikely(table->wheel->unplanned))
		engine->calls->poll(engine);
	return true;
}

#endif /* TW_PROCESS_H */
