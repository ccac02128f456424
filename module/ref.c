// SPDX-License-Identifier: GPL-2.0-only
/* The last reference may be that of the file, a netlink request or a deferred pass. */
#include "memory.h"
#include "ref.h"

static void free_instance(struct kref *ref)
{
	struct tw_instance *instance = container_of(ref, struct tw_instance, ref);

	put_pid(instance->owner.pid);
	mutex_destroy(&instance->setup_lock);
	mutex_destroy(&instance->journal_lock);
	tw_memory_free(instance);
}

void tw_instance_put(struct tw_instance *instance)
{
	kref_put(&instance->ref, free_instance);
}
