// SPDX-License-Identifier: GPL-2.0-only
/*
 * The generic netlink family. An observer changes nothing and runs no pass, and
 * holds a wheel's lock for a few hundred indexes at a time. Between the parts of
 * a dump it keeps only numbers, so a stalled dump keeps no wheel alive.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "clock.h"
#include "core/request.h"
#include "instance.h"
#include "journal.h"
#include "netlink.h"
#include "ref.h"

/* A reply is filled under the lock, at several times the cost of counting. */
#define INDEXES_PER_REPLY 128

/* Where a dump goes on from. */
struct cursor {
	unsigned long wheel_id;
	u32 index;
	unsigned long journal;
};

static struct genl_family family;

static struct cursor *cursor_of(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct cursor) > sizeof(cb->ctx));
	return (struct cursor *)cb->ctx;
}

/*
 * A privileged program can be tricked into writing to someone else's socket,
 * and a privileged program's socket can leak. So the socket's opener and the
 * caller must both qualify. The test of the pid keeps a container's root, who
 * may well have uid 0, from the wheels of the host's.
 */
static bool may_see(const struct sk_buff *request, const struct tw_owner *owner)
{
	const struct file *socket = NETLINK_CB(request).sk->sk_socket->file;

	if (!(uid_eq(current_euid(), owner->uid) && pid_vnr(owner->pid)) &&
	    !ns_capable_noaudit(&init_user_ns, CAP_SYS_PTRACE))
		return false;
	return uid_eq(socket->f_cred->euid, owner->uid) ||
	       file_ns_capable(socket, &init_user_ns, CAP_SYS_PTRACE);
}

/* Return: a reference to the wheel, or NULL if it is absent or hidden. */
static struct tw_instance *get_wheel(const struct sk_buff *request, unsigned long wheel_id)
{
	unsigned long found_id = wheel_id;
	struct tw_instance *instance = tw_instance_get_next(&found_id);

	if (instance && (found_id != wheel_id || !may_see(request, &instance->owner))) {
		tw_instance_put(instance);
		return NULL;
	}
	return instance;
}

static int put_u64(struct sk_buff *skb, enum twheel_attribute type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, TWHEEL_A_PAD);
}

static bool put_settings(struct sk_buff *skb, const struct twheel_info *info)
{
	return !nla_put_u32(skb, TWHEEL_A_ID, info->wheel_id) &&
	       !nla_put_string(skb, TWHEEL_A_NAME, info->setup.name) &&
	       !nla_put_u32(skb, TWHEEL_A_CLOCK, tw_setup_clock(&info->setup)) &&
	       !put_u64(skb, TWHEEL_A_TICK_NS, info->setup.tick_ns) &&
	       !nla_put_u32(skb, TWHEEL_A_LIMIT, info->setup.limit) &&
	       !nla_put_u32(skb, TWHEEL_A_CAPACITY, info->capacity);
}

static bool put_owner(struct sk_buff *skb, const struct tw_owner *owner)
{
	/* The number of a process that has gone may be another's by now. */
	pid_t pid = pid_has_task(owner->pid, PIDTYPE_TGID) ? pid_vnr(owner->pid) : 0;

	return !nla_put_u32(skb, TWHEEL_A_PID, pid) &&
	       !nla_put_u32(skb, TWHEEL_A_UID, from_kuid_munged(current_user_ns(), owner->uid)) &&
	       !nla_put_string(skb, TWHEEL_A_COMM, owner->comm);
}

static bool put_quota(struct sk_buff *skb, const struct tw_quota *quota)
{
	return !put_u64(skb, TWHEEL_A_USER_BYTES, tw_quota_used(quota)) &&
	       !put_u64(skb, TWHEEL_A_USER_MAX_BYTES, tw_quota_cap());
}

static bool put_stats(struct sk_buff *skb, const struct twheel_stats *stats)
{
	const struct twheel_counters *counters = &stats->counters;

	return !put_u64(skb, TWHEEL_A_ARMED, stats->armed) &&
	       !put_u64(skb, TWHEEL_A_DUE, stats->due) &&
	       !put_u64(skb, TWHEEL_A_UNCLAIMED, stats->unclaimed) &&
	       !put_u64(skb, TWHEEL_A_MEMORY_BYTES, stats->memory_bytes) &&
	       !nla_put_64bit(skb, TWHEEL_A_OCCUPIED_SLOTS, sizeof(stats->occupied_slots),
			      stats->occupied_slots, TWHEEL_A_PAD) &&
	       !put_u64(skb, TWHEEL_A_FIRED, counters->fired) &&
	       !put_u64(skb, TWHEEL_A_CASCADED, counters->cascaded) &&
	       !put_u64(skb, TWHEEL_A_INTERRUPTS, counters->interrupts) &&
	       !put_u64(skb, TWHEEL_A_KICKS, counters->kicks) &&
	       !put_u64(skb, TWHEEL_A_WAKEUPS, counters->wakeups) &&
	       !put_u64(skb, TWHEEL_A_LATENESS_SUM_US, counters->lateness_sum_us) &&
	       !nla_put_64bit(skb, TWHEEL_A_LATENESS, sizeof(counters->lateness),
			      counters->lateness, TWHEEL_A_PAD);
}

static int put_wheel(struct sk_buff *skb, u32 portid, u32 seq, int flags,
		     struct tw_instance *instance)
{
	void *header = genlmsg_put(skb, portid, seq, &family, flags, TWHEEL_CMD_GET_WHEEL);
	struct twheel_stats stats;
	struct twheel_info info;
	int ret;

	if (!header)
		return -EMSGSIZE;
	ret = tw_instance_stats(instance, &stats);
	tw_instance_info(instance, &info);
	if (!ret && !(put_settings(skb, &info) && put_owner(skb, &instance->owner) &&
		      put_stats(skb, &stats) && put_quota(skb, instance->quota)))
		ret = -EMSGSIZE;
	if (ret)
		genlmsg_cancel(skb, header);
	else
		genlmsg_end(skb, header);
	return ret;
}

static int get_wheel_doit(struct sk_buff *request, struct genl_info *info)
{
	struct tw_instance *instance;
	struct sk_buff *skb;
	int ret = -ENOMEM;

	if (GENL_REQ_ATTR_CHECK(info, TWHEEL_A_ID))
		return -EINVAL;
	instance = get_wheel(request, nla_get_u32(info->attrs[TWHEEL_A_ID]));
	if (!instance)
		return -ENOENT;
	skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (skb)
		ret = put_wheel(skb, info->snd_portid, info->snd_seq, 0, instance);
	tw_instance_put(instance);
	if (ret) {
		nlmsg_free(skb);
		return ret;
	}
	return genlmsg_reply(skb, info);
}

/* The policy has been applied by the time that a dump starts. */
static const struct nlattr *requested_id(const struct netlink_callback *cb)
{
	return nlmsg_find_attr(cb->nlh, GENL_HDRLEN, TWHEEL_A_ID);
}

/* A full buffer is no error: a positive result asks for another. */
static int dump_result(const struct sk_buff *skb, int ret)
{
	return ret == -EMSGSIZE && skb->len ? skb->len : ret;
}

static int get_wheel_start(struct netlink_callback *cb)
{
	if (!requested_id(cb))
		return 0;
	NL_SET_ERR_MSG(cb->extack, "a dump of wheels takes no id");
	return -EINVAL;
}

static int get_wheel_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct cursor *cursor = cursor_of(cb);
	struct tw_instance *instance;

	for (; (instance = tw_instance_get_next(&cursor->wheel_id)); cursor->wheel_id++) {
		int ret = 0;

		if (may_see(cb->skb, &instance->owner))
			ret = put_wheel(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
					NLM_F_MULTI, instance);
		tw_instance_put(instance);
		if (ret)
			return dump_result(skb, ret);
		cond_resched();
	}
	return 0;
}

/*
 * Out of line, so that a tracer can time this hold of the lock.
 *
 * Return: how many timers were put, or -EMSGSIZE if not even one would fit.
 */
static noinline int put_timers(struct sk_buff *skb, struct tw_instance *instance, u32 *index)
{
	const struct tw_table *table = &instance->table;
	u32 end = min(*index + INDEXES_PER_REPLY, table->capacity);
	u64 now_ns = tw_instance_now(instance);
	u64 now_tick = tw_tick_of_clock(&table->scale, now_ns);
	int count = 0;

	lockdep_assert_held(&instance->lock);
	if (nla_put_u32(skb, TWHEEL_A_ID, table->wheel_id) || put_u64(skb, TWHEEL_A_NOW_NS, now_ns))
		return -EMSGSIZE;
	for (; *index < end; ++*index) {
		u64 word = READ_ONCE(table->words[*index]);
		struct twheel_lookup timer;

		if (tw_word_state(word) == TWHEEL_IDLE)
			continue;
		timer.id = TWHEEL_ID(*index, tw_word_tag(word));
		tw_request_describe(table, *index, word, now_tick, &timer.result);
		if (nla_put(skb, TWHEEL_A_TIMER, sizeof(timer), &timer))
			return count ?: -EMSGSIZE;
		count++;
	}
	return count;
}

/* One reply for each hold of the lock that finds a timer. */
static int dump_timers(struct sk_buff *skb, struct netlink_callback *cb,
		       struct tw_instance *instance)
{
	u32 *index = &cursor_of(cb)->index;

	for (;;) {
		void *header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
					   &family, NLM_F_MULTI, TWHEEL_CMD_GET_TIMERS);
		bool finished;
		int count;

		if (!header)
			return -EMSGSIZE;
		spin_lock_irq(&instance->lock);
		count = put_timers(skb, instance, index);
		finished = *index >= instance->table.capacity;
		spin_unlock_irq(&instance->lock);

		if (count > 0)
			genlmsg_end(skb, header);
		else
			genlmsg_cancel(skb, header);
		if (finished)
			return 0;
		if (count < 0)
			return count;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
}

struct reply {
	struct sk_buff *skb;
	const struct netlink_callback *cb;
};

static int put_journal(void *context, pid_t pid, u32 owed)
{
	const struct reply *reply = context;
	struct sk_buff *skb = reply->skb;
	void *header = genlmsg_put(skb, NETLINK_CB(reply->cb->skb).portid,
				   reply->cb->nlh->nlmsg_seq, &family, NLM_F_MULTI,
				   TWHEEL_CMD_GET_JOURNALS);

	if (!header || nla_put_u32(skb, TWHEEL_A_PID, pid) ||
	    put_u64(skb, TWHEEL_A_UNCLAIMED, owed)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

static int start_for_one_wheel(struct netlink_callback *cb)
{
	const struct nlattr *id = requested_id(cb);
	struct tw_instance *instance;

	if (!id) {
		NL_SET_ERR_MSG(cb->extack, "this dump needs a wheel's id");
		return -EINVAL;
	}
	cursor_of(cb)->wheel_id = nla_get_u32(id);
	instance = get_wheel(cb->skb, nla_get_u32(id));
	if (!instance)
		return -ENOENT;
	tw_instance_put(instance);
	return 0;
}

static int get_timers_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct tw_instance *instance = get_wheel(cb->skb, cursor_of(cb)->wheel_id);
	int ret;

	if (!instance)
		return -ENOENT;
	ret = dump_timers(skb, cb, instance);
	tw_instance_put(instance);
	return dump_result(skb, ret);
}

static int get_journals_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct tw_instance *instance = get_wheel(cb->skb, cursor_of(cb)->wheel_id);
	struct reply reply = { .skb = skb, .cb = cb };
	int ret;

	if (!instance)
		return -ENOENT;
	ret = tw_journals_visit(instance, &cursor_of(cb)->journal, put_journal, &reply);
	tw_instance_put(instance);
	return dump_result(skb, ret);
}

static const struct nla_policy policy[] = {
	[TWHEEL_A_ID] = { .type = NLA_U32 },
};

static const struct genl_ops operations[] = {
	{
		.cmd = TWHEEL_CMD_GET_WHEEL,
		.doit = get_wheel_doit,
		.start = get_wheel_start,
		.dumpit = get_wheel_dumpit,
	},
	{
		.cmd = TWHEEL_CMD_GET_TIMERS,
		.start = start_for_one_wheel,
		.dumpit = get_timers_dumpit,
	},
	{
		.cmd = TWHEEL_CMD_GET_JOURNALS,
		.start = start_for_one_wheel,
		.dumpit = get_journals_dumpit,
	},
};

/* It has no module alias, which would let any user load the module. */
static struct genl_family family __ro_after_init = {
	.name = TWHEEL_GENL_NAME,
	.version = TWHEEL_GENL_VERSION,
	.module = THIS_MODULE,
	/* Wheels belong to no network namespace, so all get the same answers. */
	.netnsok = true,
	/* Counting a large wheel must not hold up other families. */
	.parallel_ops = true,
	.policy = policy,
	.maxattr = ARRAY_SIZE(policy) - 1,
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
};

int __init tw_netlink_register(void)
{
	return genl_register_family(&family);
}

void tw_netlink_unregister(void)
{
	genl_unregister_family(&family);
}
