// SPDX-License-Identifier: MIT
/* Usage: objects device|process|manual. It runs with each setting of the flags. */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "fixture.h"

struct twheel *wheel;
struct twheel_options options;

int open_wheel(void **state)
{
	return twheel_open(&wheel, &options);
}

int close_wheel(void **state)
{
	twheel_close(wheel);
	return 0;
}

void on_probe(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	struct probe *probe = twheel_container_of(timer, struct probe, timer);

	probe->last = *expiry;
	probe->periods += expiry->count;
	probe->calls++;
	if (probe->then)
		probe->then(probe);
}

struct probe *new_probe(void (*then)(struct probe *probe))
{
	struct probe *probe = calloc(1, sizeof(*probe));

	assert_non_null(probe);
	probe->then = then;
	assert_int_equal(twheel_timer_init(wheel, &probe->timer, on_probe), 0);
	return probe;
}

void free_probe(struct probe *probe)
{
	assert_true(twheel_timer_destroy(&probe->timer) >= 0);
	free(probe);
}

int dispatch(void)
{
	return twheel_dispatch(wheel, NULL, NULL);
}

struct twheel_expiry read_record(void)
{
	struct twheel_expiry record;

	while (twheel_read(wheel, &record, 1) != 1)
		twheel_sleep_until(wheel, twheel_now(wheel) + MSEC);
	return record;
}

uint64_t new_id(void)
{
	uint64_t id;

	assert_int_equal(twheel_id_alloc(wheel, &id), 0);
	return id;
}

void in_child(void (*body)(void))
{
	int status;
	pid_t child;

	fflush(NULL);
	child = fork();
	if (!child) {
		/* Or a failed assertion would go on to the next test. */
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		alarm(120);
		body();
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

void refuse_system_call(int number)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { .len = COUNT_OF(steps), .filter = steps };

	assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
}

bool on_device(void)
{
	return options.engine == TWHEEL_ENGINE_DEVICE;
}

void wait_past(uint64_t deadline_ns)
{
	assert_int_equal(twheel_sleep_until(wheel, deadline_ns + 2 * MSEC), 0);
}

int main(int argc, char **argv)
{
	static const char *const engines[] = { "device", "process", "manual" };
	int failed = 0;

	while (argc != 2 || strcmp(argv[1], engines[options.engine]))
		if (++options.engine == COUNT_OF(engines))
			errx(2, "usage: objects device|process|manual");
	/* A lost wake-up would otherwise hang until the suite's limit. */
	alarm(240);
	do {
		print_message("# %s%s\n", argv[1], flags_suffix(options.flags));
		failed |= run_timer_tests() | run_helper_tests() | run_porting_tests();
		failed |= run_id_tests() | run_leaving_tests() | run_model_tests();
		failed |= run_blind_tests() | run_refusal_tests() | run_earliest_tests();
		/* A refused child waits for a second, so these take only the two extremes. */
		if (!options.flags || options.flags == BOTH_FLAGS)
			failed |= run_fork_tests();
		if (!(options.flags & TWHEEL_SETUP_ONE_THREAD))
			failed |= run_thread_tests() | run_leaving_thread_tests() |
				  run_bias_tests();
		if (options.engine == TWHEEL_ENGINE_DEVICE)
			failed |= run_restart_tests();
	} while ((options.flags = next_flags(options.flags)));
	return failed;
}
