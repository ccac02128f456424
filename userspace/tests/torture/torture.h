/* SPDX-License-Identifier: MIT */
/*
 * A director takes one wheel after another through rounds. In a round producers
 * spend a quota of operations while readers deliver, and the director signals,
 * stops and kills them. Then it leaves the wheel to drain, and audits the ledger.
 */
#ifndef TORTURE_H
#define TORTURE_H

#include <err.h>
#include <semaphore.h>
#include <string.h>

#include "ledger.h"

#define PRODUCERS 4
#define READERS	  3
#define ACTORS	  (PRODUCERS + READERS)

/* The ceiling is a multiple of this, and one index in each step may be periodic. */
#define CEILING_STEP   512
#define PERIODIC_PLACE 7

/* A deadline at least this far ahead is not waited for. */
#define FAR_NS (3600 * SEC)

#define NOT_CLAIMING (ANY_INDEX - 1)

enum reader_style {
	READER_BLOCKING,
	READER_EDGE,
	READER_EXCLUSIVE,
	READER_POLL,
	READER_STYLES,
};

/* Faults planted on purpose, to show that each of the checks can fail. */
enum sabotage {
	SABOTAGE_NONE,
	SABOTAGE_LOSE,
	SABOTAGE_REPEAT,
	SABOTAGE_EARLY,
	SABOTAGE_SILENCE,
	SABOTAGES,
};

struct actor {
	struct log *log;
	uint64_t random;
	atomic_int thread;
	/* Producers: posted to start a round, which lasts until the log has @quota entries. */
	sem_t start;
	atomic_uint quota;
	atomic_bool resting;
	/* Readers. */
	enum reader_style style;
	atomic_bool taking_over;
	atomic_uint claiming;
} __attribute__((aligned(128)));

/* In memory that all the processes share. */
struct stage {
	struct twheel *wheel;
	enum sabotage sabotage;
	/* Indexes in use are below this, and near deadlines within the horizon. */
	atomic_uint ceiling;
	uint64_t horizon_ns;
	atomic_uint beats[INDEXES / CEILING_STEP];
	struct actor actors[ACTORS];
	/* The last is the director's. */
	struct log logs[ACTORS + 1];
};

struct tally {
	uint64_t operations, deliveries, rounds, wheels;
	uint64_t signals, stops, kills, kills_in_call, unannounced;
};

extern struct stage *stage;
extern struct tally tally;

static inline int must(int ret, const char *call)
{
	if (ret < 0)
		errx(1, "%s: %s", call, strerror(-ret));
	return ret;
}

/* Neither returns. */
void *producer_run(void *actor);
void *reader_run(void *actor);

void crew_start(uint64_t *random);
void crew_harass(uint64_t *random);
void crew_resume(void);
void crew_check_alive(void);
void crew_dismiss(void);

void round_play(uint64_t *random, struct twheel_map *map);

#endif /* TORTURE_H */
