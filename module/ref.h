/* SPDX-License-Identifier: GPL-2.0-only */
/* The end of an instance, which may outlive its file. */
#ifndef TW_REF_H
#define TW_REF_H

#include "state.h"

/* May sleep. */
void tw_instance_put(struct tw_instance *instance);

#endif /* TW_REF_H */
