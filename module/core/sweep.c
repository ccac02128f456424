// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Only the words know of silent cancels and of claims. So counts come from a
 * sweep, and the mapped path has no counter to keep.
 */
#include "sweep.h"

#define INDEXES_PER_STEP 256

static void count(const struct tw_table *table, struct tw_sweep *sweep, u32 index, u64 word,
		  u64 due_time)
{
	u64 time;

	if (tw_word_state(word) == TWHEEL_FIRED) {
		sweep->fired++;
	} else if (tw_table_time(table, index, word, &time)) {
		sweep->armed++;
		sweep->due += time <= due_time;
	}
}

/* This and redeliver() return false if the word has to be looked at again. */
static bool cancel_any(struct tw_table *table, struct tw_sweep *sweep, u32 index, u64 word)
{
	/* A marked word is no timer, and its index must not look free. */
	if (!tw_word_marked(word) && !tw_word_cancel(tw_table_word(table, index), word, 0, false))
		return false;
	sweep->armed += word & TW_WORD_WAITING;
	sweep->fired += tw_word_state(word) == TWHEEL_FIRED;
	tw_wheel_remove(table->wheel, index);
	return true;
}

/* A filed timer that is not in the wheel lost a blind store's repair, or is being read. */
static void file_if_unsure(struct tw_table *table, u32 index, u64 word)
{
	if (tw_word_unfiled(word) || !tw_wheel_holds(table->wheel, index))
		tw_table_file(table, index, table->now_tick);
}

static bool redeliver(struct tw_table *table, struct tw_sweep *sweep, u32 index, u64 word)
{
	if (tw_word_state(word) == TWHEEL_FIRED) {
		/* If this fails, the record was claimed, cancelled or replaced. */
		if (!tw_word_unfire(tw_table_word(table, index), word))
			return !tw_word_gave_up(tw_table_word(table, index), word);
		sweep->fired++;
		word = tw_word_of_token(word);
	}
	file_if_unsure(table, index, word);
	return true;
}

static void recover(struct tw_table *table, const struct tw_sweep *sweep, u32 index, u64 word)
{
	/* Only the process that took an index changes its word, so a store will do. */
	if (word == tw_word_taken(sweep->key))
		tw_word_unmark(tw_table_word(table, index), word, true);
	else
		file_if_unsure(table, index, word);
}

/* Return: whether there is more. If the table needs a pass, the caller runs one. */
bool tw_sweep_step(struct tw_table *table, struct tw_sweep *sweep, u64 now_ns)
{
	u64 due_time = tw_tick_of_clock(&table->scale, now_ns) * table->scale.tick_units;
	u32 step = INDEXES_PER_STEP;
	u32 end;

	/* What is drained counts towards the step, but cannot stop the sweep. */
	if (sweep->job == TW_SWEEP_REDELIVER || sweep->job == TW_SWEEP_RECOVER)
		step -= min(tw_table_drain(table, now_ns), step - 1);
	end = min(sweep->next_index + step, table->capacity);

	for (u32 index = sweep->next_index; index < end; index++) {
		u64 word = READ_ONCE(*tw_table_word(table, index));
		bool done = true;

		if (!word)
			continue;
		if (sweep->job == TW_SWEEP_COUNT)
			count(table, sweep, index, word, due_time);
		else if (sweep->job == TW_SWEEP_CANCEL)
			done = cancel_any(table, sweep, index, word);
		else if (sweep->job == TW_SWEEP_REDELIVER)
			done = redeliver(table, sweep, index, word);
		else
			recover(table, sweep, index, word);
		/* The next step starts with this word. */
		if (!done)
			end = index;
	}
	sweep->next_index = end;
	return end < table->capacity;
}

/* Fill in all but the memory, from a finished TW_SWEEP_COUNT. */
void tw_sweep_stats(const struct tw_table *table, const struct tw_sweep *count,
		    struct twheel_stats *stats)
{
	*stats = (struct twheel_stats){
		.armed = count->armed,
		.due = count->due,
		.unclaimed = count->fired,
		.counters = table->counters,
	};
	if (table->capacity)
		tw_wheel_count_slots(table->wheel, stats->occupied_slots);
}
