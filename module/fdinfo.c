// SPDX-License-Identifier: GPL-2.0-only
/* The summary in /proc/PID/fdinfo. procfs decides who may read it. */
#include <linux/seq_file.h>
#include <linux/string_helpers.h>

#include "fdinfo.h"
#include "instance.h"

static const char *const clock_names[] = {
	[CLOCK_MONOTONIC] = "monotonic",
	[CLOCK_BOOTTIME] = "boottime",
	[CLOCK_REALTIME] = "realtime",
	[CLOCK_TAI] = "tai",
};

void tw_show_fdinfo(struct seq_file *seq, struct file *file)
{
	struct tw_instance *instance = file->private_data;
	struct twheel_stats stats;
	struct twheel_info info;

	/* This fails only for a reader that is being killed. */
	if (tw_instance_stats(instance, &stats))
		return;
	tw_instance_info(instance, &info);

	seq_printf(seq, "twheel-id:\t%u\n", info.wheel_id);
	seq_puts(seq, "twheel-name:\t");
	seq_escape_str(seq, info.setup.name, ESCAPE_HEX | ESCAPE_NAP | ESCAPE_APPEND, "\\");
	seq_printf(seq, "\ntwheel-clock:\t%s\n", clock_names[tw_setup_clock(&info.setup)]);
	seq_printf(seq, "twheel-tick-ns:\t%llu\n", info.setup.tick_ns);
	seq_printf(seq, "twheel-armed:\t%llu\n", stats.armed);
	seq_printf(seq, "twheel-due:\t%llu\n", stats.due);
	seq_printf(seq, "twheel-unclaimed:\t%llu\n", stats.unclaimed);
	seq_printf(seq, "twheel-fired:\t%llu\n", stats.counters.fired);
	seq_printf(seq, "twheel-memory-bytes:\t%llu\n", stats.memory_bytes);
}
