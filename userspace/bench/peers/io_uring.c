// SPDX-License-Identifier: MIT
/* io_uring timeouts, submitted 64 at a time. */
#include <liburing.h>

#include "../loop.h"

#define BATCH	    64
#define COMPLETIONS 65536
/* The user data of updates and removals, which complete only if they fail. */
#define CHANGE UINT64_MAX

static struct io_uring ring;
/* The kernel reads these at submission. */
static struct __kernel_timespec times[BATCH];
static unsigned int queued;

static void uring_open(const struct peer_setup *setup)
{
	struct io_uring_params params = { .flags = IORING_SETUP_CQSIZE, .cq_entries = COMPLETIONS };

	check(io_uring_queue_init_params(BATCH, &ring, &params), "io_uring_queue_init");
	loop_watch(ring.ring_fd, 0);
}

static void reap(uint32_t key)
{
	struct io_uring_cqe *completions[BATCH];
	unsigned int count;

	while ((count = io_uring_peek_batch_cqe(&ring, completions, BATCH))) {
		for (unsigned int i = 0; i < count; i++) {
			if (completions[i]->res == -ETIME)
				loop_fired(completions[i]->user_data);
			else if (completions[i]->res != -ECANCELED)
				check(completions[i]->res, "an io_uring timeout");
		}
		io_uring_cq_advance(&ring, count);
	}
}

static void uring_flush(void)
{
	check(io_uring_submit(&ring), "io_uring_submit");
	queued = 0;
	reap(0);
}

static struct __kernel_timespec *next_time(uint64_t deadline_ns)
{
	times[queued].tv_sec = deadline_ns / SEC;
	times[queued].tv_nsec = deadline_ns % SEC;
	return &times[queued];
}

static int enqueue(struct io_uring_sqe *entry, uint64_t user_data)
{
	io_uring_sqe_set_data64(entry, user_data);
	if (user_data == CHANGE)
		io_uring_sqe_set_flags(entry, IOSQE_CQE_SKIP_SUCCESS);
	if (++queued == BATCH)
		uring_flush();
	return 0;
}

static int uring_insert(uint32_t index, uint64_t deadline_ns)
{
	struct io_uring_sqe *entry = io_uring_get_sqe(&ring);

	io_uring_prep_timeout(entry, next_time(deadline_ns), 0, IORING_TIMEOUT_ABS);
	return enqueue(entry, index);
}

static int uring_move(uint32_t index, uint64_t deadline_ns)
{
	struct io_uring_sqe *entry = io_uring_get_sqe(&ring);

	io_uring_prep_timeout_update(entry, next_time(deadline_ns), index, IORING_TIMEOUT_ABS);
	return enqueue(entry, CHANGE);
}

static int uring_cancel(uint32_t index)
{
	struct io_uring_sqe *entry = io_uring_get_sqe(&ring);

	io_uring_prep_timeout_remove(entry, index, 0);
	return enqueue(entry, CHANGE);
}

static void uring_wait(void)
{
	loop_poll(LOOP_FOREVER, reap);
}

static const struct peer uring = {
	.name = "io_uring",
	.summary = "io_uring timeouts, 64 a system call",
	/* The kernel searches a list for each move and cancel. */
	.most = 20000,
	.hrtimer_each = true,
	.open = uring_open,
	.insert = uring_insert,
	.move = uring_move,
	.cancel = uring_cancel,
	.wait = uring_wait,
	.flush = uring_flush,
};

PEER(uring);
