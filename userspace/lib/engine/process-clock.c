// SPDX-License-Identifier: MIT
/* Reading a wall clock for the process engine, beside one that is never set. */
#include "process-state.h"

u64 tw_process_follow_wall(struct tw_engine *engine)
{
	struct tw_process *process = engine->process;
	u64 now_ns = tw_engine_now(engine);
	u64 steady_ns = engine->kind == TWHEEL_ENGINE_MANUAL ? now_ns - process->manual_steps_ns :
							       tw_clock_ns(CLOCK_MONOTONIC);

	tw_wall_follow(&process->table, now_ns, steady_ns);
	return now_ns;
}
