/* SPDX-License-Identifier: MIT */
/* Calling a timer object's callback, and waiting for it to return. */
#ifndef TW_CALLBACK_H
#define TW_CALLBACK_H

#include "ids.h"
#include "object.h"

/* All but the last are called under the lock, which the first two may drop. */
int tw_callback_deliver(struct tw_ids *ids, struct tw_timer *timer,
			const struct twheel_expiry *record, void *context);
int tw_callback_quiesce(struct twheel *wheel, struct tw_timer *timer);
bool tw_callback_running(const struct tw_ids *ids, const struct tw_timer *timer);
void tw_callback_forget(struct tw_ids *ids, const struct tw_timer *timer);
void tw_callback_close(struct tw_ids *ids);

#endif /* TW_CALLBACK_H */
