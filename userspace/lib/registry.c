// SPDX-License-Identifier: MIT
#include "call.h"
#include "guard.h"
#include "registry.h"
#include "debug-page.h"

static int claim_tagged(struct twheel *wheel, const struct twheel_expiry *record)
{
	struct tw_ids *ids = tw_ids_of(wheel);
	int ret;

	tw_ids_lock(ids);
	ret = tw_ids_timer(ids, record->id) ? -EINVAL : tw_claim(wheel->words, record, false);
	tw_ids_unlock(ids);
	return ret;
}

static void close_objects(struct tw_objects *objects)
{
	struct tw_ids *ids = (struct tw_ids *)objects;

	tw_sign_remove(ids);
	tw_callback_close(ids);
	tw_guard_close(ids);
	tw_ids_destroy(ids);
}

static const struct tw_objects registry = {
	.deliver = tw_callback_deliver,
	.claim = claim_tagged,
	.owns = tw_guard_owns,
	.close = close_objects,
};

struct tw_ids *tw_registry_lock(struct twheel *wheel)
{
	struct tw_ids *ids = tw_ids_of(wheel);

	if (!ids) {
		struct tw_ids *made = tw_ids_create(wheel, &registry);

		if (!made)
			return NULL;
		ids = (struct tw_ids *)tw_handle_add_objects(wheel, &made->objects);
		if (ids == made)
			tw_sign_post(wheel, ids);
		else
			tw_ids_destroy(made);
	}
	tw_ids_lock(ids);
	return ids;
}
