/* SPDX-License-Identifier: GPL-2.0-only */
/* What the wheels of one user hold, and the cap on it. */
#ifndef TW_QUOTA_H
#define TW_QUOTA_H

#include <linux/types.h>

struct tw_quota;

void tw_quota_module_init(void);

/* Not for interrupts. The first may sleep. */
struct tw_quota *tw_quota_get(void);
void tw_quota_put(struct tw_quota *quota);

size_t tw_quota_room(const struct tw_quota *quota, size_t wanted);
int tw_quota_charge(struct tw_quota *quota, size_t bytes);
void tw_quota_uncharge(struct tw_quota *quota, size_t bytes);

size_t tw_quota_used(const struct tw_quota *quota);
size_t tw_quota_cap(void);
size_t tw_quota_total(void);

#endif /* TW_QUOTA_H */
