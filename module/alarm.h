/* SPDX-License-Identifier: GPL-2.0-only */
/* Running an instance's passes, and setting its hrtimer for the next. */
#ifndef TW_ALARM_H
#define TW_ALARM_H

#include "state.h"

/* These may sleep. */
int tw_alarm_module_init(void);
void tw_alarm_module_exit(void);
void tw_alarm_stop(struct tw_instance *instance);

void tw_alarm_init(struct tw_instance *instance);

/* These take the lock themselves. */
bool tw_alarm_pass(struct tw_instance *instance);
void tw_alarm_signal_again(struct tw_instance *instance);

/* Whether a blocked reader should look. Needs no lock. */
static inline bool tw_alarm_rang(const struct tw_instance *instance)
{
	return tw_table_ready(&instance->table) || READ_ONCE(instance->pass_deferred);
}

/* Drop the lock, and run a pass if the changes made under it call for one. */
static inline void tw_instance_unlock(struct tw_instance *instance) __releases(&instance->lock)
{
	bool needs_pass = instance->table.needs_pass;

	spin_unlock_irq(&instance->lock);
	if (needs_pass)
		tw_alarm_pass(instance);
}

#endif /* TW_ALARM_H */
