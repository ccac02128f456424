/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM twheel

#if !defined(TW_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define TW_TRACE_H

#include <linux/tracepoint.h>
#include <linux/twheel.h>

/* clang-format off */

/* The kernel linked a timer from its word: announced, by ioctl, or re-armed. */
TRACE_EVENT(twheel_file,
	    TP_PROTO(u32 wheel, u32 index, u32 priority, u64 deadline_ns),
	    TP_ARGS(wheel, index, priority, deadline_ns),
	    TP_STRUCT__entry(__field(u32, wheel)
			     __field(u32, index)
			     __field(u64, deadline_ns)
			     __field(u32, priority)),
	    TP_fast_assign(__entry->wheel = wheel;
			   __entry->index = index;
			   __entry->deadline_ns = deadline_ns;
			   __entry->priority = priority;),
	    TP_printk("wheel=%u index=%u deadline_ns=%llu priority=%u", __entry->wheel,
		      __entry->index, __entry->deadline_ns, __entry->priority));

/* One step of work on a slot: its timers were cascaded, filed later or dropped. */
TRACE_EVENT(twheel_cascade,
	    TP_PROTO(u32 wheel, u32 priority, u32 level, u32 timers),
	    TP_ARGS(wheel, priority, level, timers),
	    TP_STRUCT__entry(__field(u32, wheel)
			     __field(u32, priority)
			     __field(u32, level)
			     __field(u32, timers)),
	    TP_fast_assign(__entry->wheel = wheel;
			   __entry->priority = priority;
			   __entry->level = level;
			   __entry->timers = timers;),
	    TP_printk("wheel=%u priority=%u level=%u timers=%u", __entry->wheel,
		      __entry->priority, __entry->level, __entry->timers));

/* A record reached its reader. */
TRACE_EVENT(twheel_deliver,
	    TP_PROTO(u32 wheel, const struct twheel_expiry *record, u64 late_ns),
	    TP_ARGS(wheel, record, late_ns),
	    TP_STRUCT__entry(__field(u32, wheel)
			     __field(u32, index)
			     __field(u64, deadline_ns)
			     __field(u64, late_ns)
			     __field(u64, count)
			     __field(u8, tag)),
	    TP_fast_assign(__entry->wheel = wheel;
			   __entry->index = TWHEEL_ID_INDEX(record->id);
			   __entry->deadline_ns = record->deadline_ns;
			   __entry->late_ns = late_ns;
			   __entry->count = record->count;
			   __entry->tag = TWHEEL_ID_TAG(record->id);),
	    TP_printk("wheel=%u index=%u tag=%u deadline_ns=%llu late_ns=%llu count=%llu",
		      __entry->wheel, __entry->index, __entry->tag, __entry->deadline_ns,
		      __entry->late_ns, __entry->count));

/* clang-format on */

#endif /* TW_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH core
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
