// SPDX-License-Identifier: MIT
/*
 * The promise counts a whole dispatch as part of its turn. That would let slow work in a
 * dispatch excuse itself, so here only the handlers count, and a small allowance.
 */
#include "timeline.h"

#include <inttypes.h>
#include <stdio.h>

#define RANKS 3
/* A full batch, less the fair share of the lower priorities. */
#define FULL_BATCH (TWHEEL_JOURNAL_RECORDS - 8)
/* What a dispatch may add to its turn: for itself, and for each record. */
#define DISPATCH_NS (50 * USEC)
#define RECORD_NS   (2 * USEC)
/* The same for a poll, and for each of its events. The rest of it counts as idle. */
#define POLL_NS (50 * USEC)
/* Handlers apart, no dispatch takes longer than this, two ticks, and half of two turns. */
#define LONGEST_DISPATCH_NS MSEC
/* What the promise allows for each other wheel. */
#define NEIGHBOUR_NS	(100 * USEC)
#define MOST_TURNS	400000
#define MOST_DELIVERIES 1000000

struct turn {
	uint64_t start_ns, end_ns;
	/* What its dispatches took beyond their allowance. */
	uint64_t excess_ns;
	/* For each rank, the wheels whose whole batch went to timers of that rank or higher. */
	uint64_t full[RANKS];
};

/* The latest of one rank in a batch. The timers before it in the batch are left out. */
struct delivery {
	uint64_t since_ns, late_ns;
	uint32_t turn;
	uint16_t wheel, rank;
};

static struct turn turns[MOST_TURNS];
static struct delivery deliveries[MOST_DELIVERIES];
static uint32_t turn_count, delivery_count;
static uint64_t ticks_ns, slow_dispatch_ns;

static struct {
	uint64_t start_ns, handlers_ns, records;
	uint32_t wheel, counts[RANKS];
	struct delivery latest[RANKS];
} batch;

void timeline_begin(uint64_t tick_ns, uint32_t wheels)
{
	ticks_ns = two_ticks(tick_ns) + (wheels - 1) * NEIGHBOUR_NS;
	turn_count = 0;
	delivery_count = 0;
	slow_dispatch_ns = 0;
}

void timeline_begin_turn(uint64_t now_ns, uint32_t events)
{
	uint64_t start_ns = now_ns - (events + 1) * POLL_NS;

	if (turn_count == MOST_TURNS)
		errx(EXIT_FAILURE, "the load takes too many turns");
	if (turn_count && start_ns < turns[turn_count - 1].end_ns)
		start_ns = turns[turn_count - 1].end_ns;
	turns[turn_count] = (struct turn){ .start_ns = start_ns };
}

void timeline_end_turn(uint64_t now_ns)
{
	struct turn *turn = &turns[turn_count++];
	/* The process engine may spend a fifth of one turn's time in the next. */
	uint64_t allowed_ns = turn == turns ? 0 : (turn[-1].end_ns - turn[-1].start_ns) / 5;

	turn->end_ns = now_ns;
	turn->excess_ns = turn->excess_ns > allowed_ns ? turn->excess_ns - allowed_ns : 0;
}

void timeline_begin_dispatch(uint32_t wheel, uint64_t now_ns)
{
	memset(&batch, 0, sizeof(batch));
	batch.wheel = wheel;
	batch.start_ns = now_ns;
}

void timeline_deliver(enum twheel_priority priority, uint64_t since_ns, uint64_t now_ns)
{
	const uint32_t rank = priority == TWHEEL_PRIORITY_LOW ? 2 :
								priority != TWHEEL_PRIORITY_HIGH;
	const uint64_t excused_until_ns = since_ns + batch.handlers_ns +
					  batch.records++ * RECORD_NS;
	const uint64_t late_ns = now_ns > excused_until_ns ? now_ns - excused_until_ns : 0;

	if (!batch.counts[rank]++ || late_ns > batch.latest[rank].late_ns)
		batch.latest[rank] = (struct delivery){ since_ns, late_ns, turn_count, batch.wheel,
							rank };
}

void timeline_handler_took(uint64_t time_ns)
{
	batch.handlers_ns += time_ns;
}

void timeline_end_dispatch(uint64_t now_ns)
{
	const uint64_t took_ns = now_ns - batch.start_ns - batch.handlers_ns;
	struct turn *turn = &turns[turn_count];
	uint64_t records = 0, allowed_ns;

	for (uint32_t rank = 0; rank < RANKS; rank++) {
		records += batch.counts[rank];
		turn->full[rank] |= (uint64_t)(records >= FULL_BATCH) << batch.wheel;
		if (!batch.counts[rank])
			continue;
		if (delivery_count == MOST_DELIVERIES)
			errx(EXIT_FAILURE, "the load takes too many batches");
		deliveries[delivery_count++] = batch.latest[rank];
	}
	allowed_ns = DISPATCH_NS + records * RECORD_NS;
	turn->excess_ns += took_ns > allowed_ns ? took_ns - allowed_ns : 0;
	/* Interrupts may take half of the CPU. */
	allowed_ns = 2 * allowed_ns + ticks_ns + LONGEST_DISPATCH_NS + batch.handlers_ns / 2 +
		     (turn_count ? turn[-1].end_ns - turn[-1].start_ns : 0) / 2;
	if (took_ns > allowed_ns && took_ns > slow_dispatch_ns)
		slow_dispatch_ns = took_ns;
}

/* Return: the lateness that counts. *@turn_ns is set to the longest turn meanwhile. */
static uint64_t counted_lateness(const struct delivery *delivery, uint64_t *turn_ns)
{
	uint64_t excused_ns = 0;

	*turn_ns = 0;
	for (uint32_t i = delivery->turn + 1; i-- && turns[i].end_ns > delivery->since_ns;) {
		const struct turn *turn = &turns[i];

		if (turn->end_ns - turn->start_ns - turn->excess_ns > *turn_ns)
			*turn_ns = turn->end_ns - turn->start_ns - turn->excess_ns;
		if (i < delivery->turn && (turn->full[delivery->rank] >> delivery->wheel & 1))
			excused_ns += turn->end_ns - (turn->start_ns > delivery->since_ns ?
							      turn->start_ns :
							      delivery->since_ns);
	}
	return delivery->late_ns > excused_ns ? delivery->late_ns - excused_ns : 0;
}

bool timeline_judge(uint64_t origin_ns)
{
	const struct delivery *worst = deliveries;
	uint64_t worst_ns = 0, bound_ns = ticks_ns;

	for (uint32_t i = 0; i < delivery_count; i++) {
		uint64_t turn_ns, late_ns = counted_lateness(&deliveries[i], &turn_ns);

		if ((double)late_ns * bound_ns > (double)worst_ns * (ticks_ns + 2 * turn_ns)) {
			worst = &deliveries[i];
			worst_ns = late_ns;
			bound_ns = ticks_ns + 2 * turn_ns;
		}
	}
	printf("# at %.1f ms, rank %u: %" PRIu64 " us late of %" PRIu64 " allowed%s\n",
	       (double)(int64_t)(worst->since_ns - origin_ns) / MSEC, worst->rank,
	       (uint64_t)(worst_ns / USEC), (uint64_t)(bound_ns / USEC),
	       worst_ns > bound_ns ? ": TOO LATE" : "");
	if (slow_dispatch_ns)
		printf("# a dispatch took %" PRIu64 " us: TOO LONG\n",
		       (uint64_t)(slow_dispatch_ns / USEC));
	return delivery_count && worst_ns <= bound_ns && !slow_dispatch_ns;
}
