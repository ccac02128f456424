/* SPDX-License-Identifier: MIT */
/*
 * What linux/twheel.h promises, as an array that is searched for every answer.
 * It shares no code with the module, and its epoch is 0.
 */
#ifndef TESTS_MODEL_H
#define TESTS_MODEL_H

#include "support.h"

#define MODEL_TIMERS 1500
#define PRIORITIES   3

/* What is promised of a timer's place among the others of its class. */
enum place {
	BY_TICK_AND_INSERTION,
	BY_TICK,
	BEHIND_THOSE_DUE,
	ANYWHERE,
};

struct model_timer {
	enum twheel_state state;
	/* The request that armed it, with the next deadline as an absolute time. */
	struct twheel_request request;
	uint64_t time_us, tick;
	uint64_t arming, queued, queued_tick;
	enum place place;
	/* If armed in the past, it may since have been sent to the back again. */
	bool may_have_requeued;
	/* Cancelled in a way that may have kept its place. */
	bool stopped;
};

struct model {
	uint64_t tick_us, now_ns, sequence;
	/* Bounds on the records that have passed each class while it waited. */
	uint64_t passed_least[PRIORITIES], passed_most[PRIORITIES];
	uint64_t fair_turns, late_turns;
	/* TWHEEL_SETUP_ANY_ORDER. */
	bool any_order;
	struct model_timer timers[MODEL_TIMERS];
};

bool model_is_due(const struct model *model, const struct model_timer *timer);
bool model_any_due(struct model *model);
struct twheel_result model_apply(struct model *model, const struct twheel_request *request,
				 bool mapped);
struct model_timer model_deliver(struct model *model, const struct twheel_expiry *record);
bool model_claim(struct model *model, const struct model_timer *delivered);
int model_cancel_all(struct model *model);
int model_redeliver(struct model *model);

#endif /* TESTS_MODEL_H */
