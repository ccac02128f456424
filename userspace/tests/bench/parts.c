// SPDX-License-Identifier: MIT
/* Parts of twheel-bench whose right answers are known. It needs the counted guest. */
#include <ctype.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cmocka.h>

#include "../../bench/report.h"
#include "../../bench/verdict/screen.h"
#include "../../bench/verdict/spare.h"

static struct verdict verdict;
static struct trial trial;

static struct figure summary(double *values, unsigned int count)
{
	struct figure figure = {};

	figure_summarise(&figure, values, count);
	return figure;
}

static void noise_is_half_the_medians_interval(void **state)
{
	struct figure six = summary((double[]){ 14, 10, 11, 12, 13, 20 }, 6);
	/* Tables of the sign test give the third to the tenth of twelve. */
	struct figure twelve = summary((double[]){ -99, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 999 }, 12);
	struct figure lopsided = summary((double[]){ -1, 50, 50, 50, 50, 51 }, 6);

	assert_true(six.value == 12.5 && six.noise == 5 && six.least == 10 && six.most == 20);
	assert_true(twelve.value == 6.5 && twelve.noise == 3.5 && !figure_is_noise(&twelve));
	assert_true(figure_is_noise(&lopsided));
}

/* Return: what @print writes, with each run of spaces and newlines as one space. */
static const char *output_of(void (*print)(void))
{
	static char text[4096];
	FILE *real = stdout;
	char *to = text;

	stdout = fmemopen(text, sizeof(text), "w");
	print();
	fclose(stdout);
	stdout = real;
	for (const char *from = text; *from; from++)
		if (!isspace((unsigned char)*from) || (to > text && to[-1] != ' '))
			*to++ = *from == '\n' ? ' ' : *from;
	*to = '\0';
	return text;
}

static void expect(void (*print)(void), const char *part)
{
	if (!strstr(output_of(print), part))
		fail_msg("no \"%s\" in: %s", part, output_of(print));
}

static void print_verdict(void)
{
	screen_report(&verdict, false);
}

static void the_sentence_names_whichever_side_wins(void **state)
{
	for (enum side side = 0; side < SIDES; side++) {
		verdict.trial.outcomes[side].figures.count = METRICS;
		verdict.trial.outcomes[side].figures.items[METRIC_LOOP_CPU].value = 50000;
	}
	verdict.saved[SIDE_DEVICE] = (struct figure){ .value = 9000, .noise = 1000 };
	verdict.saved[SIDE_PROCESS] = (struct figure){ .value = -5000, .noise = 1000 };
	expect(print_verdict, "twheel on the device takes 9.0 us less CPU");
	expect(print_verdict, "which is 18% of the whole loop's.");
	verdict.saved[SIDE_DEVICE].value = -900;
	expect(print_verdict, "is inside the noise, which is 1.0 us");
	verdict.trial.outcomes[SIDE_DEVICE].figures.count = 0;
	expect(print_verdict, "twheel in the process takes 5.0 us more CPU");
	verdict.trial.outcomes[SIDE_TIMERFD].figures.count = 0;
	expect(print_verdict, "no verdict, as a timerfd for each timer could not run");
}

static void print_trial(void)
{
	report_trial(&trial);
}

static void noise_is_never_a_negative_time_or_a_ratio(void **state)
{
	trial = (struct trial){ .workload = &crowd_workload, .repeats = 1, .peers = 2 };
	trial.outcomes[0].peer = peer_find("heap");
	trial.outcomes[0].figures =
		(struct figures){ 3, { { .value = 90 }, { .value = 90 }, { .value = 90 } } };
	trial.outcomes[1].peer = peer_find("floor");
	trial.outcomes[1].figures = (struct figures){
		3,
		{ { .value = -346.5 }, { .value = 4, .noise = 5 }, { .value = 9, .noise = 5 } }
	};
	report_open(false, peer_find("heap"));
	expect(print_trial, "floor noise +-346.5 noise +-5.0 9.0 times better - - 10.0x");

	verdict.trial.outcomes[SIDE_PROCESS].figures.count = METRICS;
	verdict.trial.outcomes[SIDE_PROCESS].figures.items[METRIC_TIMERS_CPU] =
		(struct figure){ .value = -1000, .noise = 2000 };
	expect(print_verdict, "twheel, process noise +-2.0 ");
}

/* Return: the work in 20 ms that was not this process's. */
static int64_t other_work_ns(void)
{
	uint64_t start_ns = spare_busy_ns() - clock_read(CLOCK_PROCESS_CPUTIME_ID);

	sleep_until(clock_now() + 20 * MSEC);
	return (int64_t)(spare_busy_ns() - clock_read(CLOCK_PROCESS_CPUTIME_ID) - start_ns);
}

static void spare_time_shows_interrupts_and_other_tasks(void **state)
{
	struct failure failure;
	struct child child;

	assert_true(spare_start());
	other_work_ns();
	assert_in_range(other_work_ns() + 100 * USEC, 0, 500 * USEC);

	/* Nobody waits for these. An interrupt takes over 1,000 instructions. */
	for (int i = 0; i < 500; i++) {
		const struct itimerspec when = { .it_value.tv_nsec = 10 * MSEC + i * 10 * USEC };

		assert_int_equal(timerfd_settime(timerfd_create(CLOCK_MONOTONIC, 0), 0, &when,
						 NULL),
				 0);
	}
	assert_in_range(other_work_ns(), 500 * USEC, 10 * MSEC);

	if (child_start(&child)) {
		sleep_until(clock_now() + 2 * MSEC);
		while (clock_read(CLOCK_PROCESS_CPUTIME_ID) < 10 * MSEC)
			;
		_exit(EXIT_SUCCESS);
	}
	assert_in_range(other_work_ns(), 9 * MSEC, 12 * MSEC);
	assert_true(child_finish(&child, &failure));
	spare_stop();
}

int main(void)
{
	const struct CMUnitTest parts[] = {
		cmocka_unit_test(noise_is_half_the_medians_interval),
		cmocka_unit_test(the_sentence_names_whichever_side_wins),
		cmocka_unit_test(noise_is_never_a_negative_time_or_a_ratio),
		cmocka_unit_test(spare_time_shows_interrupts_and_other_tasks),
	};

	return cmocka_run_group_tests(parts, NULL, NULL);
}
