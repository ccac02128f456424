// SPDX-License-Identifier: GPL-2.0-only
/*
 * A wheel counts against the user who opened it, whoever makes it grow. The
 * count is our own: io_uring holds user_struct's against RLIMIT_MEMLOCK, and
 * would start to fail in any program that has a large wheel.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/kref.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/user_namespace.h>

#include "gfp.h"
#include "quota.h"

struct tw_quota {
	atomic_long_t bytes;
	kuid_t uid;
	/* One for each wheel. */
	struct kref ref;
	struct hlist_node node;
};

static DEFINE_HASHTABLE(quotas, 7);
static DEFINE_MUTEX(quotas_lock);
static atomic_long_t total_bytes;

/* Negative until it is set, or given its default. */
static long user_max_bytes = -1;

static int set_cap(const char *text, const struct kernel_param *param)
{
	char *end;
	u64 bytes = memparse(text, &end);

	if (end == text || *skip_spaces(end) || bytes > LONG_MAX)
		return -EINVAL;
	WRITE_ONCE(user_max_bytes, bytes);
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

/* Whoever makes a user namespace answers for it, or each subordinate uid would add a cap. */
static kuid_t answerable_uid(void)
{
	kuid_t uid = current_euid();

	for (const struct user_namespace *ns = current_user_ns(); ns->parent; ns = ns->parent)
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	return uid;
}

static struct tw_quota *find_or_add(kuid_t uid)
{
	struct tw_quota *quota;

	lockdep_assert_held(&quotas_lock);
	hash_for_each_possible(quotas, quota, node, __kuid_val(uid)) {
		if (uid_eq(quota->uid, uid)) {
			kref_get(&quota->ref);
			return quota;
		}
	}
	quota = kzalloc(sizeof(*quota), TW_GFP);
	if (!quota)
		return NULL;
	quota->uid = uid;
	kref_init(&quota->ref);
	hash_add(quotas, &quota->node, __kuid_val(uid));
	return quota;
}

/* Return: a reference to the caller's quota, or NULL for lack of memory. */
struct tw_quota *tw_quota_get(void)
{
	struct tw_quota *quota;

	mutex_lock(&quotas_lock);
	quota = find_or_add(answerable_uid());
	mutex_unlock(&quotas_lock);
	return quota;
}

static void free_quota(struct kref *ref)
{
	struct tw_quota *quota = container_of(ref, struct tw_quota, ref);

	WARN_ON_ONCE(tw_quota_used(quota));
	hash_del(&quota->node);
	kfree(quota);
}

void tw_quota_put(struct tw_quota *quota)
{
	mutex_lock(&quotas_lock);
	kref_put(&quota->ref, free_quota);
	mutex_unlock(&quotas_lock);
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
