// SPDX-License-Identifier: GPL-2.0-only
/*
 * A journal is a page in which a process keeps the records that it has read, as
 * linux/twheel.h specifies. Its mapping goes however the process ends, and that is our
 * notice. A journal that has ended and still owes records is an orphan. Reads empty those
 * first.
 *
 * The page is as untrusted as the table, even after its mapping has gone, as it may be pinned.
 */
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/refcount.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "alarm.h"
#include "compat.h"
#include "instance.h"
#include "journal.h"
#include "memory.h"

#define KEY_MASK (TWHEEL_WORD_TIME_NEVER << TWHEEL_WORD_TIME_SHIFT)

static_assert(sizeof(struct twheel_journal) <= PAGE_SIZE);

struct tw_journal {
	/* In the instance's journals, in order of @number. */
	struct list_head link;
	unsigned long number;
	/* In its orphans. Whoever takes it out has the journal, and @next, to themselves. */
	struct list_head orphan_link;
	/* The records before this one are not owed. */
	u32 next;
	refcount_t mappings;
	struct pid *pid;
	/* Only ever compared. */
	const struct mm_struct *mm;
	struct twheel_journal *page;
};

#define JOURNAL_BYTES (sizeof(struct tw_journal) + PAGE_SIZE)

static u64 key_of(const struct tw_journal *journal)
{
	return READ_ONCE(journal->page->key) & KEY_MASK;
}

/* Copy the first record that is owed, from *@position on, and go to it. Return: false if none. */
static bool find_owed(struct tw_instance *instance, const struct tw_journal *journal, u32 *position,
		      struct twheel_expiry *record)
{
	const struct tw_table *table = &instance->table;
	const u64 key = key_of(journal);

	lockdep_assert_held(&instance->lock);
	for (; *position < TWHEEL_JOURNAL_RECORDS; ++*position) {
		const struct twheel_expiry *entry = &journal->page->records[*position];
		u64 token = READ_ONCE(entry->token);
		u32 index;

		record->id = READ_ONCE(entry->id);
		record->deadline_ns = READ_ONCE(entry->deadline_ns);
		record->count = READ_ONCE(entry->count);
		if (tw_id_check(record->id, table->capacity) || !record->count ||
		    tw_word_priority(token) >= TW_LANES)
			continue;
		index = array_index_nospec(TWHEEL_ID_INDEX(record->id), table->capacity);
		record->token = tw_word_owed(READ_ONCE(*tw_table_word(table, index)), token, key);
		if (record->token)
			return true;
	}
	return false;
}

static void free_journal(struct tw_instance *instance, struct tw_journal *journal)
{
	mutex_lock(&instance->journal_lock);
	list_del(&journal->link);
	mutex_unlock(&instance->journal_lock);
	put_pid(journal->pid);
	free_page((unsigned long)journal->page);
	kfree(journal);
	tw_memory_uncharge_journal(instance, JOURNAL_BYTES);
}

/* Leave a @journal that has ended to the next reader, or free it. A pass must follow. */
static void abandon(struct tw_instance *instance, struct tw_journal *journal)
{
	u32 position = journal->next;
	struct twheel_expiry record;
	bool owes;

	spin_lock_irq(&instance->lock);
	owes = find_owed(instance, journal, &position, &record);
	if (owes) {
		list_add(&journal->orphan_link, &instance->orphans);
		WRITE_ONCE(instance->table.has_orphans, true);
	}
	spin_unlock_irq(&instance->lock);
	if (!owes)
		free_journal(instance, journal);
}

static struct tw_journal *take_orphan(struct tw_instance *instance)
{
	struct tw_journal *journal;

	spin_lock_irq(&instance->lock);
	journal = list_first_entry_or_null(&instance->orphans, struct tw_journal, orphan_link);
	if (journal)
		list_del(&journal->orphan_link);
	WRITE_ONCE(instance->table.has_orphans, !list_empty(&instance->orphans));
	spin_unlock_irq(&instance->lock);
	return journal;
}

/* Return: false if a copy faulted. */
static bool copy_owed(struct tw_instance *instance, struct tw_journal *journal, struct iov_iter *to)
{
	struct twheel_expiry record;

	while (iov_iter_count(to) >= sizeof(record)) {
		u32 position = journal->next;
		size_t copied;
		bool found;

		spin_lock_irq(&instance->lock);
		found = find_owed(instance, journal, &position, &record);
		spin_unlock_irq(&instance->lock);
		if (!found)
			break;
		copied = copy_to_iter(&record, sizeof(record), to);
		if (copied < sizeof(record)) {
			iov_iter_revert(to, copied);
			return false;
		}
		WRITE_ONCE(journal->next, position + 1);
	}
	return true;
}

/* Return: the bytes of the records that were read, or -EFAULT. A pass must follow. */
ssize_t tw_journal_read_orphans(struct tw_instance *instance, struct iov_iter *to)
{
	const size_t room = iov_iter_count(to);
	struct tw_journal *journal;
	bool faulted = false;

	while (!faulted && iov_iter_count(to) >= sizeof(struct twheel_expiry) &&
	       !fatal_signal_pending(current) && (journal = take_orphan(instance))) {
		faulted = !copy_owed(instance, journal, to);
		abandon(instance, journal);
		cond_resched();
	}
	return faulted && iov_iter_count(to) == room ? -EFAULT : room - iov_iter_count(to);
}

/* Take the process's traces out of the map. Return: whether it may have left a timer unfiled. */
static bool sign_off(struct tw_instance *instance, const struct twheel_journal *page, u64 key)
{
	bool unsure = READ_ONCE(page->inserting) || READ_ONCE(page->unsure);
	u32 pid = READ_ONCE(page->pid);
	struct twheel_map *map;
	bool owned;

	spin_lock_irq(&instance->lock);
	map = instance->table.map;
	if (READ_ONCE(*tw_map_pending(map, pid)) == pid)
		WRITE_ONCE(*tw_map_pending(map, pid), 0);
	owned = tw_exchange(&map->owner, key, 0);
	/* No caller is left to try again. */
	if (!owned && tw_word_gave_up(&map->owner, key)) {
		WRITE_ONCE(map->owner, 0);
		owned = true;
	}
	if (owned) {
		/* Only the owner makes blind stores. */
		unsure |= !!READ_ONCE(map->storing);
		WRITE_ONCE(map->storing, 0);
	}
	spin_unlock_irq(&instance->lock);
	return unsure;
}

/* An mremap() has two mappings for a moment. */
static void journal_open(struct vm_area_struct *vma)
{
	struct tw_journal *journal = vma->vm_private_data;

	refcount_inc(&journal->mappings);
}

/* The mapping still holds the file open. */
static void journal_close(struct vm_area_struct *vma)
{
	struct tw_instance *instance = vma->vm_file->private_data;
	struct tw_journal *journal = vma->vm_private_data;
	struct tw_sweep recovery = { .job = TW_SWEEP_RECOVER, .key = key_of(journal) };
	bool unsure;

	if (!refcount_dec_and_test(&journal->mappings))
		return;
	/* No signal can stop a recovery, so an exit must not have many: see has_most(). */
	unsure = sign_off(instance, journal->page, recovery.key) && vma->vm_mm == journal->mm;
	abandon(instance, journal);
	tw_alarm_signal_again(instance);
	if (unsure)
		tw_instance_sweep(instance, &recovery);
}

static vm_fault_t journal_fault(struct vm_fault *vmf)
{
	const struct tw_journal *journal = vmf->vma->vm_private_data;

	vmf->page = virt_to_page(journal->page);
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct journal_operations = {
	.open = journal_open,
	.close = journal_close,
	.fault = journal_fault,
};

/* The caller's mmap_lock keeps its count from rising. */
static bool has_most(struct tw_instance *instance, const struct mm_struct *mm)
{
	const struct tw_journal *journal;
	u32 count = 0;

	mutex_lock(&instance->journal_lock);
	list_for_each_entry(journal, &instance->journals, link) {
		count += journal->mm == mm && refcount_read(&journal->mappings);
		cond_resched();
	}
	mutex_unlock(&instance->journal_lock);
	return count >= TWHEEL_JOURNALS_MAX;
}

/* Make a journal for @vma, which is one page long. The table has its map. */
int tw_journal_mmap(struct tw_instance *instance, struct vm_area_struct *vma)
{
	struct tw_journal *journal;

	if (has_most(instance, vma->vm_mm) || tw_memory_charge_journal(instance, JOURNAL_BYTES))
		return -ENOMEM;
	journal = kzalloc(sizeof(*journal), TW_GFP);
	if (journal)
		journal->page = (void *)get_zeroed_page(TW_GFP);
	if (!journal || !journal->page) {
		kfree(journal);
		tw_memory_uncharge_journal(instance, JOURNAL_BYTES);
		return -ENOMEM;
	}
	journal->page->key = (get_random_u64() | BIT_ULL(63)) & KEY_MASK;
	journal->pid = get_pid(task_tgid(current));
	journal->mm = vma->vm_mm;
	refcount_set(&journal->mappings, 1);

	mutex_lock(&instance->journal_lock);
	journal->number = ++instance->last_journal;
	list_add_tail(&journal->link, &instance->journals);
	mutex_unlock(&instance->journal_lock);

	tw_vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP | VM_DONTCOPY);
	vma->vm_ops = &journal_operations;
	vma->vm_private_data = journal;
	return 0;
}

static u32 count_owed(struct tw_instance *instance, const struct tw_journal *journal)
{
	struct twheel_expiry record;
	u32 count = 0;

	spin_lock_irq(&instance->lock);
	for (u32 position = READ_ONCE(journal->next);
	     find_owed(instance, journal, &position, &record); position++)
		count++;
	spin_unlock_irq(&instance->lock);
	return count;
}

/* Call @visit for each journal after number *@last, which follows, until it gives an error. */
int tw_journals_visit(struct tw_instance *instance, unsigned long *last, tw_journal_visitor *visit,
		      void *context)
{
	const struct tw_journal *journal;
	int ret = mutex_lock_killable(&instance->journal_lock);

	if (ret)
		return ret;
	list_for_each_entry(journal, &instance->journals, link) {
		cond_resched();
		if (journal->number <= *last)
			continue;
		ret = visit(context, refcount_read(&journal->mappings) ? pid_vnr(journal->pid) : 0,
			    count_owed(instance, journal));
		if (ret)
			break;
		*last = journal->number;
	}
	mutex_unlock(&instance->journal_lock);
	return ret;
}

/* When the file is released, and so has no mapping or reader. */
void tw_journals_free(struct tw_instance *instance)
{
	struct tw_journal *journal, *next;

	list_for_each_entry_safe(journal, next, &instance->journals, link) {
		free_journal(instance, journal);
		cond_resched();
	}
}
