// SPDX-License-Identifier: MIT
/*
 * One round. Any later call would make up for a lost wake-up, so only a round's
 * last few can be checked: hence many rounds, and most of them short.
 */
#include "handle.h"
#include "torture.h"

#define QUOTA_BITS 15
/* On a slow kernel quotas are cut short, to leave time for other rounds. */
#define LONGEST_NS SEC
#define STUCK_NS   (300 * SEC)
#define PAUSE_NS   (2 * MSEC)

static struct log *own_log(void)
{
	return &stage->logs[ACTORS];
}

static uint64_t patience_ns(void)
{
	return stage->sabotage == SABOTAGE_SILENCE ? 2 * SEC : 60 * SEC;
}

static void pause_until(uint64_t give_up_ns, const char *complaint, uint32_t which)
{
	if (stage->cast == CAST_CREW)
		crew_check_alive();
	if (monotonic_ns() > give_up_ns)
		errx(1, "%s %u", complaint, which);
	if (stage->cast == CAST_CREW)
		sleep_ns(PAUSE_NS);
	else
		solo_wait(PAUSE_NS);
}

/* Return: how many bits a quota has. */
static uint32_t plan_round(uint64_t *random)
{
	uint32_t bits = random_below(random, 3) ? random_below(random, 8) : QUOTA_BITS;

	stage->horizon_ns = 100 * USEC << random_below(random, bits == QUOTA_BITS ? 10 : 6);
	stage->restarted = 0;
	if ((!stage->flags && !stage->company) || random_below(random, 2))
		return bits;
	stage->restarted = RESTARTED_MAX >> random_below(random, 4);
	/* At the finest tick, the longer ones are met in a cascade. */
	stage->horizon_ns = 100 * USEC << random_below(random, 5);
	return QUOTA_BITS + (stage->cast == CAST_CREW ? 0 : 2);
}

static void start_producers(uint64_t *random, uint32_t bits)
{
	for (struct actor *actor = stage->actors; actor < stage->actors + PRODUCERS; actor++) {
		actor->quota = 1 + random_below(random, 1U << bits);
		actor->resting = false;
		sem_post(&actor->start);
	}
}

static void cut_quotas(void)
{
	for (uint32_t i = 0; i < PRODUCERS; i++)
		stage->actors[i].quota = 0;
}

static void harass_until_spent(uint64_t *random)
{
	uint64_t start_ns = monotonic_ns(), give_up_ns = start_ns + STUCK_NS;
	struct twheel_stats stats;

	for (uint32_t i = 0; i < PRODUCERS; i++) {
		while (!stage->actors[i].resting) {
			crew_harass(random);
			if (monotonic_ns() - start_ns > LONGEST_NS)
				cut_quotas();
			if (stage->ceiling < INDEXES && !random_below(random, 8))
				stage->ceiling += CEILING_STEP;
			if (!random_below(random, 64))
				must(twheel_get_stats(stage->wheel, &stats), "twheel_get_stats");
			pause_until(give_up_ns, "stuck: producer", i);
		}
	}
	crew_resume();
	for (uint32_t i = PRODUCERS; i < ACTORS; i++)
		while (stage->actors[i].taking_over)
			pause_until(give_up_ns, "stuck: reader", i);
}

static bool is_periodic(uint64_t word)
{
	return (word & TWHEEL_WORD_STATE_MASK) == TWHEEL_PERIODIC;
}

uint64_t word_at(uint32_t index)
{
	return tw_has_word(stage->wheel, index) > 0 ? READ_ONCE(*tw_word_of(stage->wheel, index)) :
						      0;
}

/* Either see each periodic timer fire again, or stop it without telling the kernel. */
static void settle_periodic(uint32_t capacity, bool await)
{
	uint64_t give_up_ns = monotonic_ns() + patience_ns();
	uint32_t beats[COUNT_OF(stage->beats)];

	for (size_t i = 0; i < COUNT_OF(beats); i++)
		beats[i] = stage->beats[i];
	for (uint32_t index = PERIODIC_PLACE; index < capacity; index += CEILING_STEP) {
		uint32_t step = index / CEILING_STEP;
		uint64_t word = word_at(index);

		if (!is_periodic(word))
			continue;
		while (await && stage->beats[step] == beats[step])
			pause_until(give_up_ns, "lost wake-up: periodic index", index);
		if (twheel_cancel(stage->wheel, TWHEEL_ID(index, word >> TWHEEL_WORD_TAG_SHIFT)) ==
		    1)
			log_begin(own_log(), index, NO_KEY)->ended = UNNAMED_KEY;
	}
}

/*
 * Whether @word may stay: it is far off, or its insert was cut short by a kill. A
 * stopped word may not, as that would say that the wheel holds a timer which it has lost.
 */
static bool may_linger(uint32_t index, uint64_t word, uint64_t now_ns)
{
	uint64_t time = word >> TWHEEL_WORD_TIME_SHIFT;

	if (!(word & (TWHEEL_WORD_STATE_MASK | TWHEEL_WORD_FILED)) || time * USEC > now_ns + FAR_NS)
		return true;
	if ((word & (TWHEEL_WORD_STATE_MASK | TWHEEL_WORD_FILED)) != TWHEEL_ARMED)
		return false;
	for (uint32_t i = 0; i < PRODUCERS; i++) {
		if (log_doubts(&stage->logs[i], index, key_of_word(index, word, time * USEC))) {
			tally.unannounced++;
			return true;
		}
	}
	return false;
}

/* The director only looks at the words, which the kernel cannot notice. */
static void await_drain(uint32_t capacity)
{
	uint64_t now_ns = monotonic_ns();

	for (uint32_t index = 0; index < capacity; index++)
		while (!may_linger(index, word_at(index), now_ns))
			pause_until(now_ns + patience_ns(), "lost wake-up: index", index);
}

static void cancel_lingering(uint32_t capacity)
{
	for (uint32_t index = 0; index < capacity; index++) {
		uint64_t word = word_at(index);
		uint64_t time = word >> TWHEEL_WORD_TIME_SHIFT;

		if (word && twheel_cancel(stage->wheel,
					  TWHEEL_ID(index, word >> TWHEEL_WORD_TAG_SHIFT)) == 1)
			log_begin(own_log(), index, NO_KEY)->ended =
				key_of_word(index, word,
					    time == TWHEEL_WORD_TIME_NEVER ? TWHEEL_NEVER :
									     time * USEC);
	}
	log_finish(own_log());
}

/* With every word idle no new claim can succeed, but the last may not be in a log yet. */
static void await_readers(void)
{
	uint64_t give_up_ns = monotonic_ns() + STUCK_NS;

	for (uint32_t i = PRODUCERS; i < ACTORS; i++)
		while (stage->actors[i].claiming != NOT_CLAIMING)
			pause_until(give_up_ns, "stuck: reader", i);
}

void round_play(uint64_t *random, struct twheel_map *map)
{
	bool await_periodic = !random_below(random, 4);
	uint32_t bits = plan_round(random);
	uint32_t capacity;

	if (stage->cast == CAST_CREW) {
		start_producers(random, bits);
		harass_until_spent(random);
	} else {
		solo_play(1 + random_below(random, 1U << bits), monotonic_ns() + LONGEST_NS);
	}
	capacity = map->capacity < INDEXES ? map->capacity : INDEXES;
	settle_periodic(capacity, await_periodic);
	/* An insert that is never announced, with a deadline long past. */
	if (stage->sabotage == SABOTAGE_SILENCE && tw_has_word(stage->wheel, capacity - 1) > 0)
		*tw_word_of(stage->wheel, capacity - 1) = 1ULL << TWHEEL_WORD_TIME_SHIFT |
							  TWHEEL_ARMED;
	await_drain(capacity);
	cancel_lingering(capacity);
	await_readers();

	for (uint32_t i = 0; i < PRODUCERS; i++)
		tally.operations += stage->logs[i].done;
	for (uint32_t i = PRODUCERS; i < ACTORS; i++)
		tally.deliveries += stage->logs[i].done;
	tally.rounds++;
	ledger_audit(stage->logs, COUNT_OF(stage->logs));
}
