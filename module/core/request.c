// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The ioctls change a word as the mapped path does, racing with it, and then
 * bring the wheel up to date at once.
 */
#include "request.h"

/* Userspace could make an exchange fail for ever, and interrupts are off. */
#define MAX_RACES 64

/* Not an error for the caller: the owner adds memory and applies it again. */
#define NEEDS_MEMORY 1
/* Likewise for an exchange that gave up, where the caller expects no EAGAIN. */
#define GAVE_UP NEEDS_MEMORY

static noinline void describe_period(const struct tw_table *table, u32 index, u64 word,
				     u64 now_tick, struct twheel_result *result)
{
	const struct tw_period *period = tw_table_period(table, index, word);
	u64 time = period ? tw_period_time(period, &table->scale) : TWHEEL_WORD_TIME_NEVER;

	result->deadline_ns = time == TWHEEL_WORD_TIME_NEVER ? TWHEEL_NEVER : period->deadline_ns;
	if (!period)
		return;
	result->period_ns = period->period_ns;
	result->missed = period->missed;
	if (tw_tick_of_time(&table->scale, time) <= now_tick)
		result->flags = TWHEEL_RESULT_DUE;
}

static __always_inline void describe(const struct tw_table *table, u32 index, u64 word,
				     u64 now_tick, struct twheel_result *result)
{
	tw_word_describe(&table->scale, word, now_tick, result);
	if (unlikely(tw_word_state(word) == TWHEEL_PERIODIC))
		describe_period(table, index, word, now_tick, result);
}

void tw_request_describe(const struct tw_table *table, u32 index, u64 word, u64 now_tick,
			 struct twheel_result *result)
{
	describe(table, index, word, now_tick, result);
}

/* Load the word first: an index's generation changes only while its word is no timer's. */
static __always_inline bool is_stale(const struct tw_table *table, size_t index, u64 id)
{
	return unlikely(id >> TW_ID_BITS) &&
	       READ_ONCE(*tw_generation_in(&table->generations, index)) != id >> 32;
}

static bool is_conditional(const struct twheel_request *request)
{
	return (request->flags & TW_CONDITIONS) || request->id >> TW_ID_BITS;
}

/* Return: 1 if @word replaced *@old, 0 if the conditions said no, or -EAGAIN. */
static int exchange_if_allowed(struct tw_table *table, u32 index,
			       const struct twheel_request *request, u64 time, u64 word, u64 *old)
{
	if (!is_conditional(request))
		return tw_word_overwrite(tw_table_word(table, index), old, word) ? 1 : -EAGAIN;
	for (u32 race = 0; race < MAX_RACES; race++) {
		u64 old_time;

		*old = tw_word_observe(tw_table_word(table, index));
		old_time = tw_word_time(*old);
		if (tw_word_state(*old) == TWHEEL_PERIODIC)
			tw_table_time(table, index, *old, &old_time);
		if (is_stale(table, index, request->id) ||
		    !tw_insert_allowed(request, time, *old, old_time))
			return 0;
		if (tw_word_replace(tw_table_word(table, index), *old, word))
			return 1;
	}
	return -EAGAIN;
}

/* For any valid insert. Its one-shot word has the filed bit, as the lock is ours. */
static int insert(struct tw_table *table, const struct twheel_request *request,
		  struct twheel_result *result)
{
	u32 index = TWHEEL_ID_INDEX(request->id);
	u64 deadline_ns = request->time_ns;
	struct tw_period *period = NULL;
	u64 time, word, old;
	int ret;

	if (index >= table->capacity)
		return request->flags & TWHEEL_IF_ARMED ? 0 : NEEDS_MEMORY;
	index = array_index_nospec(index, table->capacity);

	if (request->flags & TWHEEL_RELATIVE)
		deadline_ns = tw_add_or_never(table->now_ns, deadline_ns);
	time = tw_time_with_slack(&table->scale, deadline_ns, request->slack_ns);
	word = tw_word_filed(time, request->id, request->priority);
	if (request->period_ns) {
		period = tw_table_period_place(table, index);
		if (!period)
			return NEEDS_MEMORY;
		word = tw_word(TWHEEL_PERIODIC, ++table->last_serial, TWHEEL_ID_TAG(request->id),
			       request->priority);
	}

	ret = exchange_if_allowed(table, index, request, time, word, &old);
	if (TW_EXCHANGE_GIVES_UP && ret < 0 && !is_conditional(request))
		return GAVE_UP;
	describe(table, index, old, table->now_tick, result);
	if (ret <= 0) {
		/* The caller now relies on that timer, whose author may have died. */
		if (tw_word_unfiled(old))
			tw_table_file(table, index, table->now_tick);
		return ret;
	}
	result->flags |= TWHEEL_RESULT_APPLIED;

	if (period)
		*period = (struct tw_period){
			.deadline_ns = deadline_ns,
			.period_ns = request->period_ns,
			.slack_ns = request->slack_ns,
			.serial = tw_word_time(word),
			.missed = request->missed,
			.backdated = time <= table->now_tick * table->scale.tick_units,
		};
	table->ioctl_inserts++;
	tw_table_place(table, index, word, time, table->now_tick);
	return 0;
}

/* insert(), cut down to a request with nothing but a covered id and a deadline. */
static __always_inline int insert_plain(struct tw_table *table, size_t index,
					const struct twheel_request *request,
					struct twheel_result *result)
{
	u64 time = tw_time_from_ns(&table->scale, request->time_ns);
	u64 word = tw_word_filed(time, request->id, TWHEEL_PRIORITY_NORMAL);
	u64 now_tick = table->now_tick;
	u64 old;

	if (!tw_word_overwrite(tw_table_word(table, index), &old, word))
		return GAVE_UP;
	describe(table, index, old, now_tick, result);
	result->flags |= TWHEEL_RESULT_APPLIED;
	table->ioctl_inserts++;
	tw_table_place(table, index, word, time, table->now_tick);
	return 0;
}

/* Answer a cancel or query that met @word, and so @found its id or did not. */
static __always_inline int report(const struct tw_table *table, size_t index, u64 word, bool found,
				  struct twheel_result *result)
{
	describe(table, index, word, table->now_tick, result);
	if (found)
		result->flags |= TWHEEL_RESULT_APPLIED;
	return 0;
}

/* A cancel or a query. */
static __always_inline int look_up(struct tw_table *table, size_t index, u64 id, u8 op,
				   struct twheel_result *result)
{
	u64 *shared = tw_table_word(table, index);

	for (u32 race = 0; race < MAX_RACES; race++) {
		u64 word = tw_word_observe(shared);

		if (unlikely(!tw_word_holds(word, id)) || is_stale(table, index, id))
			return report(table, index, word, false, result);
		if (op == TWHEEL_OP_QUERY)
			return report(table, index, word, true, result);
		if (tw_word_cancel(shared, word, 0, false)) {
			tw_wheel_remove(table->wheel, index);
			return report(table, index, word, true, result);
		}
	}
	return -EAGAIN;
}

static __always_inline bool is_plain(const struct twheel_request *request)
{
	return !request->priority && !request->missed && !request->reserved &&
	       !(request->period_ns | request->slack_ns | request->flags);
}

/* Whether the plain @request is a valid cancel or query. */
static __always_inline bool is_lookup(const struct twheel_request *request)
{
	return !request->time_ns &&
	       (request->op == TWHEEL_OP_CANCEL || request->op == TWHEEL_OP_QUERY);
}

/* The general case, with no shortcut. The result says "idle" unless a word is looked at. */
static noinline int apply_unusual(struct tw_table *table, const struct twheel_request *request,
				  struct twheel_result *result)
{
	const u32 index = TWHEEL_ID_INDEX(request->id);
	struct twheel_request checked = *request;
	int ret;

	*result = (struct twheel_result){ .state = TWHEEL_IDLE };
	/* Only then may the id have more than a tag in its upper half. */
	if (index < table->capacity && tw_generation_in(&table->generations, index))
		checked.id = TW_TAGGED_ID(checked.id);
	if (request->op == TWHEEL_OP_INSERT) {
		ret = tw_insert_check(&checked, table->setup.limit);
		return ret ?: insert(table, request, result);
	}
	if (!is_plain(request) || !is_lookup(request))
		return -EINVAL;
	ret = tw_id_check(checked.id, table->setup.limit);
	if (ret || index >= table->capacity)
		return ret;
	return look_up(table, array_index_nospec(index, table->capacity), request->id, request->op,
		       result);
}

static __always_inline int apply(struct tw_table *table, const struct twheel_request *request,
				 struct twheel_result *result)
{
	size_t index = TWHEEL_ID_INDEX(request->id);

	if (likely(is_plain(request) && !(request->id >> TW_ID_BITS) && index < table->capacity)) {
		index = array_index_nospec(index, (size_t)table->capacity);
		if (request->op == TWHEEL_OP_INSERT)
			return insert_plain(table, index, request, result);
		if (is_lookup(request))
			return look_up(table, index, request->id, request->op, result);
	}
	return apply_unusual(table, request, result);
}

/**
 * tw_request_apply() - apply requests in order
 * @table: the table; if it then needs a pass, the caller runs one
 * @requests: a private copy of them
 * @results: one for each
 * @count: at most TW_REQUESTS_PER_STEP
 * @now_ns: a fresh reading of the clock
 *
 * Return: how many have a result. If fewer than @count, the next is a valid
 * insert whose index, or period, has no memory yet, or whose exchange gave up.
 */
u32 tw_request_apply(struct tw_table *table, const struct twheel_request *requests,
		     struct twheel_result *results, u32 count, u64 now_ns)
{
	u32 done;

	tw_table_drain(table, now_ns);
	for (done = 0; done < count; done++, requests++, results++) {
		int ret = apply(table, requests, results);

		if (likely(!ret))
			continue;
		if (ret == NEEDS_MEMORY)
			break;
		*results = (struct twheel_result){ .error = (s16)ret };
	}
	if (!table->capacity)
		return done;
	tw_map_set_ioctl_inserts(table->map, table->ioctl_inserts);
	/* A slot that grows crowded needs an earlier start than was planned. */
	if (table->wheel->unplanned)
		table->needs_pass = true;
	return done;
}

/*
 * Return: 0 if the record's handler may run, -ESTALE if it is to be dropped, or
 * -EAGAIN if the exchange gave up.
 */
int tw_request_claim(struct tw_table *table, const struct twheel_expiry *record)
{
	u32 index = TWHEEL_ID_INDEX(record->id);
	int ret = tw_id_check(record->id, table->capacity);
	u64 *shared;

	if (ret)
		return ret;
	if (!tw_word_is_token(record->token))
		return -EINVAL;
	index = array_index_nospec(index, table->capacity);
	shared = tw_table_word(table, index);
	if (tw_word_claim(shared, record->token, 0, false))
		return 0;
	return tw_word_gave_up(shared, tw_word_claimable(record->token)) ? -EAGAIN : -ESTALE;
}
