// SPDX-License-Identifier: GPL-2.0-only
/*
 * A wheel counts against the user who opened it, whoever makes it grow. We do not
 * use user_struct's locked_vm: io_uring compares that with RLIMIT_MEMLOCK, and
 * would start to fail in any program that has a large wheel.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/ctype.h>
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/overflow.h>
#include <linux/refcount.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <linux/user_namespace.h>

#include "gfp.h"
#include "quota.h"

struct tw_quota {
	atomic_long_t bytes;
	kuid_t uid;
	refcount_t wheels;
	struct hlist_node node;
};

static DEFINE_HASHTABLE(quotas, 7);
/* Nothing sleeps under it: the work item that runs everyone's passes may free a wheel. */
static DEFINE_SPINLOCK(quotas_lock);
static atomic_long_t total_bytes;

/* Negative until it is set, or given its default. */
static long user_max_bytes = -1;

/* memparse() would take a bare "G" for 0, and let a large number wrap. */
static int set_cap(const char *text, const struct kernel_param *param)
{
	static const char units[] = "KMGTPE";
	const char *unit;
	long bytes = 0;
	int shift = 0;

	if (!isdigit(*text))
		return -EINVAL;
	for (; isdigit(*text); text++)
		if (check_mul_overflow(bytes, 10L, &bytes) ||
		    check_add_overflow(bytes, (long)(*text - '0'), &bytes))
			return -EINVAL;
	unit = *text ? strchr(units, toupper(*text)) : NULL;
	if (unit) {
		shift = 10 * (unit - units + 1);
		text++;
	}
	if (*skip_spaces(text) || bytes > LONG_MAX >> shift)
		return -EINVAL;
	WRITE_ONCE(user_max_bytes, bytes << shift);
	return 0;
}

static const struct kernel_param_ops cap_operations = {
	.set = set_cap,
	.get = param_get_long,
};

module_param_cb(user_max_bytes, &cap_operations, &user_max_bytes, 0644);
MODULE_PARM_DESC(user_max_bytes, "Memory for all wheels of one user (default: a quarter of RAM)");

void __init tw_quota_module_init(void)
{
	cmpxchg(&user_max_bytes, -1, totalram_pages() / 4 * PAGE_SIZE);
}

/* A user namespace counts against its maker, who would else gain a cap with each of its uids. */
static kuid_t answerable_uid(void)
{
	kuid_t uid = current_euid();

	for (const struct user_namespace *ns = current_user_ns(); ns->parent; ns = ns->parent)
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	return uid;
}

static struct tw_quota *find_or_add(struct tw_quota *fresh)
{
	struct tw_quota *quota;

	lockdep_assert_held(&quotas_lock);
	hash_for_each_possible(quotas, quota, node, __kuid_val(fresh->uid)) {
		if (uid_eq(quota->uid, fresh->uid)) {
			refcount_inc(&quota->wheels);
			return quota;
		}
	}
	hash_add(quotas, &fresh->node, __kuid_val(fresh->uid));
	return fresh;
}

/* Return: a reference to the caller's quota, or NULL for lack of memory. */
struct tw_quota *tw_quota_get(void)
{
	struct tw_quota *quota, *fresh = kzalloc(sizeof(*fresh), TW_GFP);

	if (!fresh)
		return NULL;
	fresh->uid = answerable_uid();
	refcount_set(&fresh->wheels, 1);

	spin_lock(&quotas_lock);
	quota = find_or_add(fresh);
	spin_unlock(&quotas_lock);
	if (quota != fresh)
		kfree(fresh);
	return quota;
}

void tw_quota_put(struct tw_quota *quota)
{
	bool last;

	spin_lock(&quotas_lock);
	last = refcount_dec_and_test(&quota->wheels);
	if (last)
		hash_del(&quota->node);
	spin_unlock(&quotas_lock);
	if (!last)
		return;
	WARN_ON_ONCE(tw_quota_used(quota));
	kfree(quota);
}

/* As with mlock(), it is the caller's capability that counts, at the time of the call. */
static size_t room_above(long used, size_t wanted)
{
	size_t room = max(READ_ONCE(user_max_bytes) - used, 0L);

	return room >= wanted || ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK) ? wanted : room;
}

/* Return: how many of @wanted bytes the caller could charge now. */
size_t tw_quota_room(const struct tw_quota *quota, size_t wanted)
{
	return room_above(tw_quota_used(quota), wanted);
}

int tw_quota_charge(struct tw_quota *quota, size_t bytes)
{
	long used = atomic_long_read(&quota->bytes);

	do {
		if (room_above(used, bytes) < bytes)
			return -ENOMEM;
	} while (!atomic_long_try_cmpxchg(&quota->bytes, &used, used + bytes));
	atomic_long_add(bytes, &total_bytes);
	return 0;
}

void tw_quota_uncharge(struct tw_quota *quota, size_t bytes)
{
	atomic_long_sub(bytes, &quota->bytes);
	atomic_long_sub(bytes, &total_bytes);
}

size_t tw_quota_used(const struct tw_quota *quota)
{
	return atomic_long_read(&quota->bytes);
}

size_t tw_quota_cap(void)
{
	return READ_ONCE(user_max_bytes);
}

/* What all users hold. */
size_t tw_quota_total(void)
{
	return atomic_long_read(&total_bytes);
}
