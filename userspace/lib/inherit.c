// SPDX-License-Identifier: MIT
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "call.h"
#include "engine/process.h"
#include "inherit.h"
#include "journal.h"

/* A daemon's first call may come before its parent has finished exiting. */
#define EXIT_WAIT_SLICES   100
#define EXIT_WAIT_SLICE_NS 10000000

struct tw_family *tw_family_create(void)
{
	struct tw_family *family = mmap(NULL, sizeof(*family), PROT_READ | PROT_WRITE,
					MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (family == MAP_FAILED)
		return NULL;
	family->pid = getpid();
	return family;
}

void tw_family_free(struct tw_family *family)
{
	if (family)
		munmap(family, sizeof(*family));
}

void tw_forget_records(struct twheel *wheel)
{
	for (struct tw_call *call = wheel->calls; call; call = call->next) {
		call->deferred.count = 0;
		call->mark = 0;
	}
	tw_pending_clear(&wheel->pending);
	WRITE_ONCE(wheel->local->own_records, true);
}

/* They are in the parent's journal, and come again if it leaves them. */
static void forget_parents_records(struct twheel *wheel)
{
	tw_lock(wheel);
	if (!wheel->local->own_records)
		tw_forget_records(wheel);
	tw_unlock(wheel);
}

void tw_notice_process(struct twheel *wheel)
{
	if (READ_ONCE(wheel->local->pid))
		return;
	/* The zeroed biases will be granted anew, and this process may not use them blindly. */
	WRITE_ONCE(wheel->blind_bias, &tw_no_bias);
	tw_lock_set_floor(&wheel->local->lock, wheel->engine.map);
	tw_lock_init(&wheel->local->lock, wheel->one_thread);
	/* That may have slept, while another thread did all this and went on. */
	if (READ_ONCE(wheel->local->pid))
		return;
	WRITE_ONCE(wheel->engine.signal, TW_SIGNAL_NONE);
	WRITE_ONCE(wheel->engine.has_slot, false);
	WRITE_ONCE(wheel->engine.pid, getpid());
	WRITE_ONCE(wheel->local->pid, READ_ONCE(wheel->engine.pid));
	tw_handle_update_limits(wheel);
}

/* Whether the process @pid has exited or closed the handle, within so many @slices. */
static bool has_left(const struct tw_family *family, pid_t pid, int slices)
{
	struct pollfd process = { .events = POLLIN };
	int cancel_state;
	bool exited;

	/* From a new PID namespace, the parent cannot be seen. */
	if (!pid || !getppid())
		return !pid;
	process.fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (process.fd < 0)
		return errno == ESRCH;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	do {
		const struct timespec slice = { .tv_nsec = slices ? EXIT_WAIT_SLICE_NS : 0 };

		exited = ppoll(&process, 1, &slice, NULL) > 0;
	} while (!exited && READ_ONCE(family->pid) == pid && slices--);
	close(process.fd);
	pthread_setcancelstate(cancel_state, NULL);
	return exited || !READ_ONCE(family->pid);
}

void tw_take_over(struct twheel *wheel)
{
	/* If another handle has adopted the timers meanwhile, this one is superseded. */
	const bool superseded = wheel->owner_key && tw_handle_own(wheel, false);

	for (u32 index = 0; !superseded && index < wheel->in_use.size; index++) {
		struct tw_owner *owner = tw_owner_find(wheel, index);
		u64 old;

		if (!owner || !owner->cancel_owed)
			continue;
		owner->cancel_owed = false;
		tw_word_overwrite(tw_word_of(wheel, index), &old, 0);
		if (tw_owner_use(owner) == TW_FREE)
			tw_bitmap_clear(&wheel->in_use, index);
	}
	/* The parent's threads are not here, and it may have changed the words since the fork. */
	wheel->sweeps = 0;
	wheel->handovers = 0;
	tw_objects_forget_words(wheel);
	/* Pairs with tw_handle_is_ours(). */
	smp_store_release(&wheel->local->ours, true);
	tw_objects_set_mode(wheel, wheel->object_mode == TW_CHECKED ? TW_CHECKED : TW_BLIND);
	tw_handle_update_limits(wheel);
	if (wheel->pending.count)
		tw_engine_signal(&wheel->engine, TW_SIGNAL_NOW);
}

int tw_inherit(struct twheel *wheel, enum tw_need need)
{
	const bool shared = !wheel->engine.process && !wheel->one_thread;
	struct tw_family *family = wheel->family;
	pid_t parent = READ_ONCE(family->pid);
	bool left;
	int ret;

	if (shared)
		WRITE_ONCE(family->shares_words, true);
	tw_notice_process(wheel);
	/* Raw ids go on without one, if memory is short. */
	ret = tw_journal_open(wheel);
	if (shared && need == TW_NEED_WORDS)
		return 0;
	if (!tw_marks_are_ours(wheel))
		forget_parents_records(wheel);
	if (shared && need != TW_NEED_OWNERS && !wheel->owner_key &&
	    !READ_ONCE(wheel->engine.map->owner)) {
		/* Pairs with tw_has_joined(). */
		smp_store_release(&wheel->local->joined, !ret);
		return 0;
	}
	if (ret)
		return ret;
	left = has_left(family, parent, READ_ONCE(wheel->local->waited) ? 0 : EXIT_WAIT_SLICES);
	WRITE_ONCE(wheel->local->waited, true);

	tw_lock(wheel);
	/* Of several children, only the first gets it. */
	if (left && (__sync_bool_compare_and_swap(&family->pid, parent, wheel->local->pid) ||
		     __sync_bool_compare_and_swap(&family->pid, 0, wheel->local->pid))) {
		ret = wheel->engine.process ? tw_process_renew_alarm(&wheel->engine, false) : 0;
		if (ret)
			WRITE_ONCE(family->pid, 0);
		else
			tw_take_over(wheel);
	}
	tw_unlock(wheel);
	return tw_handle_is_ours(wheel) ? 0 : ret ?: -ECHILD;
}
