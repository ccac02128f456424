// SPDX-License-Identifier: MIT
/*
 * A server's idle timeouts. The timers share a 30 s timeout and go through twelve
 * rounds, each in a fresh random order: one inserts, ten move each timer to now
 * plus 30 s, and the last cancels nine in ten. The rest fire. A round is 100
 * turns of the event loop, with one clock reading a turn.
 *
 * Churn differs in the ten middle rounds: each connection enters its next phase,
 * so its timer is cancelled and inserted anew, with that phase's timeout.
 *
 * In the embedded form and in restart, the server touches a timer's connection
 * before each change. In restart each move is a stop and then a start.
 */
#include "../connection.h"
#include "../workload.h"

#define TIMEOUT_NS (30 * SEC)
#define TAIL_NS	   (33 * SEC)
#define ROUNDS	   12
#define TURNS	   100
#define PHASES	   3
#define KEEP_EVERY 10

/* What a turn does to its share of the timers. */
typedef void step(const uint32_t *index, const uint32_t *end, uint64_t now_ns);

static uint32_t *order;
static step *middle_step;
static bool embedded;
static unsigned int this_round, this_turn;
static uint64_t last_turn_ns;

static void set_each(int (*set)(uint32_t index, uint64_t deadline_ns), const uint32_t *index,
		     const uint32_t *end, uint64_t deadline_ns)
{
	uint64_t *deadlines = ledger_deadlines;

	for (; index < end; index++) {
		if (embedded)
			connection_touch(*index);
		deadlines[*index] = deadline_ns;
		check(set(*index, deadline_ns), "insert or move");
	}
}

static void move_each(const uint32_t *index, const uint32_t *end, uint64_t now_ns)
{
	set_each(run.peer->move, index, end, now_ns + TIMEOUT_NS);
}

static void restart_each(const uint32_t *index, const uint32_t *end, uint64_t now_ns)
{
	int (*start)(uint32_t index, uint64_t deadline_ns) = run.peer->start ?: run.peer->insert;
	int (*stop)(uint32_t index) = run.peer->stop ?: run.peer->cancel;

	for (; index < end; index++) {
		connection_touch(*index);
		ledger_deadlines[*index] = now_ns + TIMEOUT_NS;
		check(stop(*index), "stop");
		check(start(*index, now_ns + TIMEOUT_NS), "start");
	}
}

static void change_phase(const uint32_t *index, const uint32_t *end, uint64_t now_ns)
{
	for (; index < end; index++) {
		unsigned int phase = (*index + this_round) % PHASES;

		ledger_deadlines[*index] = now_ns + TIMEOUT_NS / PHASES * (phase + 1);
		check(run.peer->cancel(*index), "cancel");
		check(run.peer->insert(*index, ledger_deadlines[*index]), "insert");
	}
}

static void cancel_most(const uint32_t *index, const uint32_t *end)
{
	for (; index < end; index++) {
		if (*index % KEEP_EVERY == 0)
			continue;
		if (embedded)
			connection_touch(*index);
		ledger_deadlines[*index] = 0;
		check(run.peer->cancel(*index), "cancel");
	}
}

static void take_turn(uint64_t now_ns)
{
	uint32_t from = (uint64_t)run.timers * this_turn / TURNS;
	uint32_t to = (uint64_t)run.timers * (this_turn + 1) / TURNS;

	workload_shuffle(order, from, to);
	if (this_round == 0)
		set_each(run.peer->insert, order + from, order + to, now_ns + TIMEOUT_NS);
	else if (this_round < ROUNDS - 1)
		middle_step(order + from, order + to, now_ns);
	else
		cancel_most(order + from, order + to);
	last_turn_ns = now_ns;
}

static uint32_t survivors(void)
{
	return divide_up(run.timers, KEEP_EVERY);
}

/* Return: how far @meter moved from the first insert until 33 s after the last turn. */
static uint64_t play(step *middle, uint64_t round_ns, uint64_t (*meter)(void))
{
	const struct peer_setup setup = { .timers = run.timers,
					  .timeout_ns = middle == change_phase ? 0 : TIMEOUT_NS };
	uint64_t turn_ns = round_ns / TURNS;
	uint64_t next_ns, reading;

	middle_step = middle;
	order = workload_order();
	ledger_open(run.timers);
	if (embedded)
		connections_open(run.timers);
	loop_open(run.peer, &setup, embedded ? connection_fired : ledger_note);
	/* The first reading is the dearest, and fails if the meter is not to be had. */
	meter();
	next_ns = workload_start(ROUNDS * round_ns + TAIL_NS) + (uint64_t)(run.stagger * turn_ns);

	reading = meter();
	for (this_round = 0; this_round < ROUNDS; this_round++)
		for (this_turn = 0; this_turn < TURNS; this_turn++, next_ns += turn_ns)
			loop_at(next_ns, take_turn);
	loop_drain(last_turn_ns + TAIL_NS, survivors());
	reading = meter() - reading;

	workload_verify();
	return reading;
}

static void record_cost(step *middle, uint64_t round_ns)
{
	record_busy("per-timer", UNIT_COST, play(middle, round_ns, meter_busy_ns), run.timers);
}

static void run_keepalive(void)
{
	record_cost(move_each, 3 * SEC);
}

static void run_burst(void)
{
	record_cost(move_each, 100 * MSEC);
}

static void run_slow(void)
{
	record_cost(move_each, 12 * SEC);
}

static void run_churn(void)
{
	record_cost(change_phase, 3 * SEC);
}

static void run_embedded(void)
{
	embedded = true;
	record_cost(move_each, 3 * SEC);
}

static void run_restart(void)
{
	embedded = true;
	record_cost(restart_each, 3 * SEC);
}

/* A run of its own, because counting makes each system call dearer. */
static void run_calls(void)
{
	record("added", UNIT_CALLS, (double)play(move_each, 3 * SEC, meter_system_calls));
	record("operations", UNIT_COUNT, (double)run.timers * ROUNDS - survivors());
}

#define IN_ROUNDS .default_timers = 100000, .baseline = true, .overlaps = true

const struct workload keepalive_workload = {
	.name = "keepalive",
	.summary = "a 30 s timeout is moved ten times, 3 s apart; one in ten fires",
	.run = run_keepalive,
	.suits = workload_suits_all,
	IN_ROUNDS,
};

const struct workload burst_workload = {
	.name = "keepalive-burst",
	.summary = "keepalive, with the moves 0.1 s apart",
	.run = run_burst,
	.suits = workload_suits_all,
	IN_ROUNDS,
};

const struct workload slow_workload = {
	.name = "keepalive-slow",
	.summary = "keepalive, with the moves 12 s apart",
	.run = run_slow,
	.suits = workload_suits_all,
	IN_ROUNDS,
};

const struct workload calls_workload = {
	.name = "keepalive-calls",
	.summary = "the system calls that a peer adds to keepalive",
	.run = run_calls,
	.suits = workload_suits_all,
	IN_ROUNDS,
};

const struct workload embedded_workload = {
	.name = "keepalive-embedded",
	.summary = "keepalive, on 256-byte connections that the server touches",
	.run = run_embedded,
	.suits = workload_suits_all,
	IN_ROUNDS,
};

const struct workload restart_workload = {
	.name = "restart",
	.summary = "keepalive-embedded, with each move a stop and then a start",
	.run = run_restart,
	.suits = workload_suits_all,
	IN_ROUNDS,
};

const struct workload churn_workload = {
	.name = "churn",
	.summary = "a timer is cancelled and inserted anew ten times, for 10 to 30 s",
	.run = run_churn,
	IN_ROUNDS,
};
