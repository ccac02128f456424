// SPDX-License-Identifier: MIT
#include "server.h"

#include "../connection.h"
#include "sockets.h"

#define LAST_WAVE (SERVER_WAVES - 1)
/* From this wave on, so that its timer fires before the traffic ends. */
#define SILENT_WAVE	(LAST_WAVE - SERVER_TIMEOUT_WAVES)
#define REQUESTS_A_TURN 10
#define PATIENCE_NS	(5 * SEC)
/* The clients take their turns just after a wheel's ticks, whose work must not count as theirs. */
#define PHASE_NS (MSEC / 4)

static struct server_plan plan;
static uint64_t *lateness_ns;
static uint32_t *order;
static uint32_t this_wave, this_turn, turns;
static uint32_t armed, unanswered;
static uint64_t began_ns, timeout_ns, turn_ns, clients_ns;

static bool falls_silent(uint32_t index)
{
	return index % SERVER_SILENT_EVERY == 0;
}

static void timed_out(uint32_t index)
{
	uint64_t now_ns = clock_now();

	ledger_judge(index, ledger_deadlines[index], now_ns);
	if (falls_silent(index))
		lateness_ns[index / SERVER_SILENT_EVERY] = now_ns - ledger_deadlines[index];
	ledger_deadlines[index] = 0;
	armed--;
}

/* If the machine stalls, a busy connection may time out too. It then gets a new timer. */
static void keep_alive(uint32_t index, bool last)
{
	uint64_t *deadline_ns = &ledger_deadlines[index];
	bool had_timer = *deadline_ns;

	connection_touch(index);
	*deadline_ns = last ? 0 : clock_now() + timeout_ns;
	armed += !last - had_timer;
	if (!last)
		check((had_timer ? run.peer->move : run.peer->insert)(index, *deadline_ns),
		      "starting a timer");
	else if (had_timer)
		check(run.peer->cancel(index), "ending a timer");
}

static void serve(uint32_t index)
{
	unanswered--;
	keep_alive(index, sockets_answer(index));
}

/* A tracer may slow the waves. Unless the timeout keeps pace, every timer would fire. */
static void stretch_timeout(uint64_t now_ns)
{
	uint64_t wave_ns = (now_ns - began_ns) * turns / (this_wave * turns + this_turn + 1);

	timeout_ns = SERVER_TIMEOUT_WAVES * (wave_ns > plan.wave_ns ? wave_ns : plan.wave_ns);
}

static void send_requests(uint64_t now_ns)
{
	uint32_t from = (uint64_t)run.timers * this_turn / turns;
	uint32_t to = (uint64_t)run.timers * (this_turn + 1) / turns;
	uint64_t start_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (plan.dry)
		stretch_timeout(now_ns);
	workload_shuffle(order, from, to);
	for (const uint32_t *index = order + from; index < order + to; index++) {
		if (falls_silent(*index) && this_wave >= SILENT_WAVE)
			continue;
		if (plan.dry) {
			keep_alive(*index, this_wave == LAST_WAVE);
		} else {
			sockets_ask(*index, this_wave == LAST_WAVE);
			unanswered++;
		}
	}
	clients_ns += clock_read(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

/* The pacer is no part of a real server, so each of its turns should bring several requests. */
static uint64_t choose_turn_ns(void)
{
	static const uint64_t choices_ns[] = { MSEC, 2 * MSEC, 5 * MSEC, 10 * MSEC };
	size_t i = 0;

	while (i < ARRAY_SIZE(choices_ns) - 1 &&
	       run.timers * choices_ns[i] < REQUESTS_A_TURN * plan.wave_ns)
		i++;
	return choices_ns[i];
}

static void send_waves(uint64_t start_ns)
{
	for (this_wave = 0; this_wave < SERVER_WAVES; this_wave++) {
		for (this_turn = 0; this_turn < turns; this_turn++, start_ns += turn_ns) {
			loop_at(start_ns, send_requests);
			/* Clients wait for their replies, however slow the machine is. */
			while (unanswered)
				run.peer->wait();
		}
	}
}

static void await_timeouts(void)
{
	uint64_t end_ns = clock_now() + 2 * timeout_ns + PATIENCE_NS;

	while (armed && !run.peer->empty) {
		if (clock_now() > end_ns)
			errx(EXIT_FAILURE, "%u timers never fired", armed);
		loop_at(clock_now() + 10 * MSEC, NULL);
	}
}

struct server_costs server_run(const struct server_plan *its_plan, uint64_t *late_ns)
{
	uint64_t (*busy_ns)(void) = its_plan->busy_ns ?: clock_now;
	uint64_t process_ns, all_ns;

	plan = *its_plan;
	lateness_ns = late_ns;
	timeout_ns = SERVER_TIMEOUT_WAVES * plan.wave_ns;
	turn_ns = choose_turn_ns();
	turns = plan.wave_ns / turn_ns;
	order = workload_order();
	connections_open(run.timers);
	workload_open(timed_out);
	for (uint32_t index = 0; !plan.dry && index < run.timers; index++)
		loop_watch_socket(sockets_server_end(index), index, serve);

	began_ns = clock_now();
	all_ns = busy_ns();
	process_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	send_waves(divide_up(began_ns, MSEC) * MSEC + PHASE_NS);
	await_timeouts();
	/* The kernel frees closed descriptors a little later. */
	loop_at(clock_now() + 30 * MSEC, NULL);
	process_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID) - process_ns;
	all_ns = busy_ns() - all_ns;
	return (struct server_costs){ .process_ns = (double)process_ns - (double)clients_ns,
				      .busy_ns = (double)(int64_t)all_ns - (double)clients_ns,
				      .clients_ns = (double)clients_ns,
				      .elapsed_ns = (double)(clock_now() - began_ns) };
}
