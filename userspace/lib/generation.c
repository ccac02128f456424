// SPDX-License-Identifier: MIT
#include "generation.h"
#include "engine/words.h"

/* A shared id needs its marks even where there is no journal to give a key. */
#define PLAIN_KEY BIT_ULL(63)

TW_FAST_TLS __thread struct tw_handling tw_handling;

int tw_generations_grow(struct twheel *wheel, u64 count)
{
	/* The words first: these are small, and must not take the last of the memory. */
	return tw_make_word(wheel, (u32)count - 1) ?:
		       tw_grow(&wheel->engine, &wheel->engine.generations, count);
}

int tw_generations_catch_up(struct twheel *wheel, u32 index)
{
	const u64 bound = tw_id_bound(wheel);
	u64 known = tw_generation_count(wheel);
	int ret = index < bound ? tw_has_word(wheel, index) : 0;

	if (ret <= 0)
		return ret;
	ret = tw_grow(&wheel->engine, &wheel->engine.generations, bound);
	if (ret)
		return ret;
	try_cmpxchg64(&wheel->key, &(u64){ 0 }, PLAIN_KEY);
	/* Pairs with tw_generation_count(). */
	while (known < bound && !try_cmpxchg64(&wheel->generation_count, &known, bound))
		;
	tw_handle_update_limits(wheel);
	return 1;
}

int tw_shared_id_check(struct twheel *wheel, u64 id)
{
	const u32 index = TWHEEL_ID_INDEX(id);
	int ret = index < wheel->engine.limit ? tw_has_generation(wheel, index) : -ERANGE;
	u32 generation = ret > 0 ? READ_ONCE(*tw_generation_of(wheel, index)) : 0;
	u64 word;

	if (ret < 0)
		return ret;
	if (id != TW_TAGGED_ID(id))
		return id >> 32 == generation ? TW_SHARED_ID : -ENOENT;
	word = generation ? READ_ONCE(*tw_word_of(wheel, index)) : 0;
	return word && tw_word_tag(word) == (u8)generation ? -EEXIST : 0;
}

u64 tw_shared_id_in_full(struct twheel *wheel, u64 id)
{
	const u32 index = TWHEEL_ID_INDEX(id);
	const u32 generation = tw_has_generation(wheel, index) > 0 ?
				       READ_ONCE(*tw_generation_of(wheel, index)) :
				       0;

	return (u8)generation == TWHEEL_ID_TAG(id) ? (u64)generation << 32 | index : id;
}

void tw_shared_id_restrict(struct twheel *wheel, struct twheel_request *request)
{
	const u64 *shared = tw_word_of(wheel, TWHEEL_ID_INDEX(request->id));

	if (request->op == TWHEEL_OP_INSERT &&
	    (shared != tw_handling.word || READ_ONCE(*shared) != tw_handling.mark))
		request->flags |= TWHEEL_IF_ARMED;
}
