/* SPDX-License-Identifier: MIT */
/*
 * A director takes one wheel after another through rounds. In a round producers
 * spend a quota of operations while readers deliver, and the director signals,
 * stops and kills them. Then it leaves the wheel to drain, and audits the ledger.
 * On some wheels, and on all that have one thread, it plays every part itself.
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

/* A producer's calls for each reading of the clock. */
#define PER_READING 32
/* The most timers that one producer stops and starts in a round of restarts. */
#define RESTARTED_MAX 32
#define OBJECTS	      512

/* Who uses a wheel: the crew, or the director alone, by raw ids or by objects. */
enum cast {
	CAST_CREW,
	CAST_IDS,
	CAST_OBJECTS,
	CASTS,
};

/* What disturbs a lone actor's objects on a wheel with no flag. See company.c. */
enum company {
	COMPANY_NONE,
	COMPANY_WATCHER,
	COMPANY_SECOND_OWNER,
	COMPANY_HANDLER,
	COMPANY_DIRECT_READER,
	COMPANY_SECOND_HANDLE,
	COMPANIES,
};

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
	/* Starts of a timer that a stop had left in its place, by whether it was still there. */
	uint64_t places_kept, places_lost;
	/* Readers. */
	enum reader_style style;
	atomic_bool taking_over;
	atomic_uint claiming;
} __attribute__((aligned(128)));

/* In memory that all the processes share. */
struct stage {
	enum twheel_engine engine;
	struct twheel *wheel;
	uint32_t flags;
	enum cast cast;
	enum company company;
	/* A lone actor is spending its quota. */
	atomic_bool playing;
	enum sabotage sabotage;
	/* In a round of restarts, each producer's number of timers; else 0. */
	uint32_t restarted;
	/* Indexes in use are below this, and near deadlines within the horizon. */
	atomic_uint ceiling;
	uint64_t horizon_ns;
	atomic_uint beats[INDEXES / CEILING_STEP];
	struct actor actors[ACTORS];
	/* The last is the director's. */
	struct log logs[ACTORS + 1];
};

/* What a producer keeps to itself. */
struct producer {
	struct twheel *wheel;
	struct actor *actor;
	struct log *log;
	uint64_t random;
	uint64_t now_ns;
	uint32_t restarts;
	bool was_stopped[RESTARTED_MAX];
	bool lost_bias;
};

struct company_tally {
	/* What the company did. */
	uint64_t events;
	/* The owner's blind stores, and the starts among them that needed a kick. */
	uint64_t moves, restarts, stops, destroys, overtaken;
	/* How often it had the bias back, and on how many wheels it lost that for good. */
	uint64_t resumptions, endings;
};

struct tally {
	uint64_t operations, deliveries, rounds, wheels;
	uint64_t signals, stops, kills, kills_in_call, unannounced;
	uint64_t places_kept, places_lost;
	struct company_tally companies[COMPANIES];
};

extern struct stage *stage;
extern struct tally tally;

static inline bool on_device(void)
{
	return stage->engine == TWHEEL_ENGINE_DEVICE;
}

static inline int must(int ret, const char *call)
{
	if (ret < 0)
		errx(1, "%s: %s", call, strerror(-ret));
	return ret;
}

static inline uint32_t roll(struct producer *producer, uint32_t sides)
{
	return (random_next(&producer->random) >> 32) * sides >> 32;
}

static inline bool is_stopped(uint64_t word)
{
	return (word & (TWHEEL_WORD_STATE_MASK | TWHEEL_WORD_FILED)) == TWHEEL_WORD_FILED;
}

/* Neither returns. */
void *producer_run(void *actor);
void *reader_run(void *actor);

struct producer producer_of(struct actor *actor);
/* One call, of the kind that the wheel and the round are for. */
void producer_call(struct producer *producer);
uint64_t producer_deadline(struct producer *producer);
void producer_insert(struct producer *producer, uint64_t id, uint64_t deadline_ns);
void producer_cancel(struct producer *producer, uint64_t id);
void reader_deliver(void *context, const struct twheel_expiry *expiry);

void restart_call(struct producer *producer);

void objects_init(void);
void objects_destroy(void);
uint32_t objects_index(uint32_t place);
/* One whose object others may use, as its owner never renews it or sets its priority. */
uint32_t objects_lasting_place(struct producer *producer);
void objects_start(struct producer *producer, uint32_t place, uint64_t deadline_ns);
void objects_stop(struct producer *producer, uint32_t place);
void objects_call(struct producer *producer);

bool blind_is_allowed(void);
bool blind_has_ended(void);
/* For the owner's signal handlers: it is in the middle of a blind start. */
bool blind_is_moving(void);
/* As twheel_timer_start(), and as twheel_timer_stop() or twheel_timer_destroy(). */
int blind_start(struct producer *producer, struct twheel_timer *timer, uint64_t deadline_ns);
int blind_stop(struct producer *producer, struct twheel_timer *timer, bool destroy);
/* On a new wheel. It destroys @timer. */
void blind_prove(struct twheel_timer *timer);

/* By the thread that is to be held up. */
void trap_prepare(void);
/* Hold up its next store to a word for a moment. */
void trap_set(void);
/* Return: whether that store is a blind move, which is then held for up to @longest_ns. */
bool trap_hold_a_move(uint64_t longest_ns);
/* Return: whether the move was still held. */
bool trap_release(void);

/* Each in turn; or in @overtime, one that has yet to bring about all that it is for. */
enum company company_next(bool overtime);
enum company company_still_to_show(void);
void company_start(uint64_t *random);
/* By the owner: wait while it is relieved, and deliver what was read for it. */
void company_give_way(void);
void company_end_round(void);
void company_dismiss(void);
void company_report(void);

void solo_start(uint64_t *random);
void solo_play(uint32_t quota, uint64_t give_up_ns);
void solo_wait(uint64_t delay_ns);
void solo_deliver(void *reader, const struct twheel_expiry *expiry);
void solo_dismiss(void);

void crew_prepare(struct actor *actor, uint64_t *random);
void *crew_play(void *actor);
void crew_start(uint64_t *random);
void crew_harass(uint64_t *random);
void crew_resume(void);
void crew_check_alive(void);
void crew_dismiss(void);

void threads_start(uint64_t *random);
void threads_harass(uint64_t *random);
void threads_dismiss(void);

/* 0 if the table has not grown that far. */
uint64_t word_at(uint32_t index);
void round_play(uint64_t *random, struct twheel_map *map);

#endif /* TORTURE_H */
