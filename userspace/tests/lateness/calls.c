// SPDX-License-Identifier: MIT
#include "calls.h"

#include <pthread.h>
#include <sched.h>

#include "../../bench/bench.h"

struct job {
	struct twheel *wheel;
	enum long_call call;
	uint32_t timers;
	struct twheel_timer *objects;
	uint64_t deadline_ns, worst_ns;
};

static void on_probe(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	struct job *job = context;
	uint64_t late_ns = clock_now() - job->deadline_ns;

	if (late_ns > job->worst_ns)
		job->worst_ns = late_ns;
}

static void fill_table(struct job *job)
{
	const uint64_t far_ns = clock_now() + 3600 * SEC;

	if (job->call != CALL_ALLOC_AFTER_DESTROYS) {
		/* The probe has the first index. */
		for (uint32_t index = 1; index <= job->timers; index++)
			check(twheel_insert(job->wheel, index, far_ns), "twheel_insert");
		return;
	}
	job->objects = allocate(job->timers, sizeof(*job->objects));
	for (uint32_t i = 0; i < job->timers; i++)
		check(twheel_timer_init(job->wheel, &job->objects[i], on_probe), "init");
	for (uint32_t i = 0; i < job->timers; i++)
		check(twheel_timer_destroy(&job->objects[i]), "destroy");
}

/* It gives way to the dispatcher, or on one CPU the scheduler would decide the result. */
static void *make_call(void *argument)
{
	const struct job *job = argument;
	struct twheel_stats stats;
	uint64_t id;

	must(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 }), "sched_setscheduler");
	if (job->call == CALL_GET_STATS)
		check(twheel_get_stats(job->wheel, &stats), "twheel_get_stats");
	else if (job->call == CALL_EARLIEST)
		twheel_earliest(job->wheel);
	else if (job->call == CALL_REDELIVER)
		check(twheel_redeliver(job->wheel), "twheel_redeliver");
	else if (job->call == CALL_RESERVE)
		check(twheel_reserve(job->wheel, 2 * job->timers), "twheel_reserve");
	else
		check(twheel_id_alloc(job->wheel, &id), "twheel_id_alloc");
	return NULL;
}

uint64_t lateness_during(enum twheel_engine engine, enum long_call call, uint32_t timers)
{
	struct job job = { .call = call, .timers = timers };
	struct twheel_timer probe;
	pthread_t thread;

	check(twheel_open(&job.wheel, &(struct twheel_options){ .engine = engine }), "twheel_open");
	check(twheel_timer_init(job.wheel, &probe, on_probe), "init");
	fill_table(&job);
	check(-pthread_create(&thread, NULL, make_call, &job), "pthread_create");
	do {
		/* Just after a tick, where rounding leaves the least room. */
		job.deadline_ns = clock_now();
		check(twheel_timer_start(&probe, job.deadline_ns), "start");
		check(twheel_wait(job.wheel, TWHEEL_NEVER, NULL, &job), "twheel_wait");
	} while (pthread_tryjoin_np(thread, NULL));
	twheel_close(job.wheel);
	free(job.objects);
	return job.worst_ns;
}
