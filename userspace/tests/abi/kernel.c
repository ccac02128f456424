// SPDX-License-Identifier: MIT
/* The kernel's interface, which is the same for every caller. */
#include <linux/twheel.h>

#include "pin.h"

VALUE(__builtin_strcmp(TWHEEL_DEVICE, "/dev/twheel"), 0);
VALUE(__builtin_strcmp(TWHEEL_GENL_NAME, "twheel"), 0);

VALUE(TWHEEL_ID(0x89abcdef, 0xfe), 0xfe89abcdef);
VALUE(TWHEEL_ID_INDEX(0xfe89abcdef), 0x89abcdef);
VALUE(TWHEEL_ID_TAG(0xfe89abcdef), 0xfe);
VALUE(TWHEEL_QUEUE_FREE(0x123456789), 0x8000000123456789);

VALUE(TWHEEL_NEVER, 0xffffffffffffffff);

VALUE(TWHEEL_TICK_MIN_NS, 10000);
VALUE(TWHEEL_TICK_DEFAULT_NS, 1000000);
VALUE(TWHEEL_TICK_MAX_NS, 1000000000);
VALUE(TWHEEL_LIMIT_DEFAULT, 16777216);
VALUE(TWHEEL_LIMIT_MAX, 67108864);
VALUE(TWHEEL_BATCH_MAX, 4096);
VALUE(TWHEEL_NAME_SIZE, 32);

VALUE(TWHEEL_IDLE, 0);
VALUE(TWHEEL_ARMED, 1);
VALUE(TWHEEL_FIRED, 2);
VALUE(TWHEEL_PERIODIC, 3);

VALUE(TWHEEL_PRIORITY_NORMAL, 0);
VALUE(TWHEEL_PRIORITY_HIGH, 1);
VALUE(TWHEEL_PRIORITY_LOW, 2);

VALUE(TWHEEL_FAIR_SHARE, 64);

VALUE(TWHEEL_MISSED_COUNT, 0);
VALUE(TWHEEL_MISSED_BURST, 1);
VALUE(TWHEEL_MISSED_DELAY, 2);

SIZE(twheel_expiry, 32);
OFFSET(twheel_expiry, id, 0);
OFFSET(twheel_expiry, deadline_ns, 8);
OFFSET(twheel_expiry, count, 16);
OFFSET(twheel_expiry, token, 24);
VALUE(TWHEEL_TOKEN_REPEATED, 0x4);
VALUE(sizeof(TWHEEL_REPEATED((struct twheel_expiry *)0)), sizeof(int));

VALUE(TWHEEL_SETUP_BOOTTIME, 0x1);
VALUE(TWHEEL_SETUP_ANY_ORDER, 0x2);
VALUE(TWHEEL_SETUP_ONE_THREAD, 0x4);
VALUE(TWHEEL_SETUP_REALTIME, 0x8);
VALUE(TWHEEL_SETUP_TAI, 0x10);
VALUE(TWHEEL_WALL_UNIT_NS, 4000);
VALUE(TWHEEL_WALL_TICK_MIN_NS, 40000);

SIZE(twheel_setup, 64);
OFFSET(twheel_setup, tick_ns, 0);
OFFSET(twheel_setup, limit, 8);
OFFSET(twheel_setup, flags, 12);
OFFSET(twheel_setup, name, 16);
OFFSET(twheel_setup, reserved, 48);

VALUE(TWHEEL_FEATURE_CORE, 0x1);
VALUE(TWHEEL_FEATURE_MAP, 0x2);
VALUE(TWHEEL_FEATURE_NETLINK, 0x4);
VALUE(TWHEEL_FEATURE_ANY_ORDER, 0x8);
VALUE(TWHEEL_FEATURE_ONE_THREAD, 0x10);
VALUE(TWHEEL_FEATURE_NEXT, 0x20);
VALUE(TWHEEL_FEATURE_HORIZON, 0x40);
VALUE(TWHEEL_FEATURE_WAITING, 0x80);
VALUE(TWHEEL_FEATURE_WALL, 0x100);
VALUE(TWHEEL_FEATURE_JOURNAL, 0x200);
VALUE(TWHEEL_QUEUE_HINT, 0x4000000000000000);
VALUE(TWHEEL_QUEUE_IF_IDLE, 0x2000000000000000);

SIZE(twheel_info, 128);
OFFSET(twheel_info, setup, 0);
OFFSET(twheel_info, features, 64);
OFFSET(twheel_info, now_ns, 72);
OFFSET(twheel_info, clock_offset_ns, 80);
OFFSET(twheel_info, epoch_ns, 88);
OFFSET(twheel_info, map_size, 96);
OFFSET(twheel_info, capacity, 104);
OFFSET(twheel_info, wheel_id, 108);
OFFSET(twheel_info, protocol, 112);
OFFSET(twheel_info, reserved, 120);
VALUE(TWHEEL_PROTOCOL, 1);

VALUE(TWHEEL_OP_INSERT, 0);
VALUE(TWHEEL_OP_CANCEL, 1);
VALUE(TWHEEL_OP_QUERY, 2);

VALUE(TWHEEL_RELATIVE, 0x1);
VALUE(TWHEEL_IF_ARMED, 0x2);
VALUE(TWHEEL_IF_IDLE, 0x4);
VALUE(TWHEEL_IF_EARLIER, 0x8);
VALUE(TWHEEL_IF_LATER, 0x10);
VALUE(TWHEEL_FIRED_IS_IDLE, 0x20);

SIZE(twheel_request, 40);
OFFSET(twheel_request, id, 0);
OFFSET(twheel_request, time_ns, 8);
OFFSET(twheel_request, period_ns, 16);
OFFSET(twheel_request, slack_ns, 24);
OFFSET(twheel_request, flags, 32);
OFFSET(twheel_request, op, 36);
OFFSET(twheel_request, priority, 37);
OFFSET(twheel_request, missed, 38);
OFFSET(twheel_request, reserved, 39);

VALUE(TWHEEL_RESULT_APPLIED, 0x1);
VALUE(TWHEEL_RESULT_DUE, 0x2);

SIZE(twheel_result, 24);
OFFSET(twheel_result, deadline_ns, 0);
OFFSET(twheel_result, period_ns, 8);
OFFSET(twheel_result, error, 16);
OFFSET(twheel_result, state, 18);
OFFSET(twheel_result, flags, 19);
OFFSET(twheel_result, tag, 20);
OFFSET(twheel_result, priority, 21);
OFFSET(twheel_result, missed, 22);
OFFSET(twheel_result, reserved, 23);

SIZE(twheel_insertion, 64);
OFFSET(twheel_insertion, request, 0);
OFFSET(twheel_insertion, result, 40);

SIZE(twheel_lookup, 32);
OFFSET(twheel_lookup, id, 0);
OFFSET(twheel_lookup, result, 8);

SIZE(twheel_batch, 24);
OFFSET(twheel_batch, requests, 0);
OFFSET(twheel_batch, results, 8);
OFFSET(twheel_batch, count, 16);
OFFSET(twheel_batch, flags, 20);

SIZE(twheel_sweep, 24);
OFFSET(twheel_sweep, flags, 0);
OFFSET(twheel_sweep, reserved, 4);
OFFSET(twheel_sweep, armed, 8);
OFFSET(twheel_sweep, fired, 16);

VALUE(TWHEEL_LEVELS, 6);
VALUE(TWHEEL_LATENESS_BUCKETS, 24);

SIZE(twheel_counters, 240);
OFFSET(twheel_counters, fired, 0);
OFFSET(twheel_counters, cascaded, 8);
OFFSET(twheel_counters, interrupts, 16);
OFFSET(twheel_counters, kicks, 24);
OFFSET(twheel_counters, wakeups, 32);
OFFSET(twheel_counters, lateness_sum_us, 40);
OFFSET(twheel_counters, lateness, 48);

SIZE(twheel_stats, 384);
OFFSET(twheel_stats, armed, 0);
OFFSET(twheel_stats, due, 8);
OFFSET(twheel_stats, unclaimed, 16);
OFFSET(twheel_stats, memory_bytes, 24);
OFFSET(twheel_stats, occupied_slots, 32);
OFFSET(twheel_stats, counters, 88);
OFFSET(twheel_stats, reserved, 328);

VALUE(TWHEEL_IOC_TYPE, 0xd7);
VALUE(TWHEEL_IOC_SETUP, 0x4040d700);
VALUE(TWHEEL_IOC_INFO, 0x8080d701);
VALUE(TWHEEL_IOC_INSERT, 0xc040d702);
VALUE(TWHEEL_IOC_CANCEL, 0xc020d703);
VALUE(TWHEEL_IOC_QUERY, 0xc020d704);
VALUE(TWHEEL_IOC_BATCH, 0x4018d705);
VALUE(TWHEEL_IOC_RESERVE, 0x4008d706);
VALUE(TWHEEL_IOC_KICK, 0x4008d707);
VALUE(TWHEEL_IOC_CANCEL_ALL, 0xc018d708);
VALUE(TWHEEL_IOC_REDELIVER, 0xc018d709);
VALUE(TWHEEL_IOC_STATS, 0x8180d70a);
VALUE(TWHEEL_IOC_CLAIM, 0x4020d70b);

VALUE(TWHEEL_WORD_STATE_MASK, 0x3);
VALUE(TWHEEL_WORD_FILED, 0x4);
VALUE(TWHEEL_WORD_PRIORITY_SHIFT, 3);
VALUE(TWHEEL_WORD_PRIORITY_MASK, 0x18);
VALUE(TWHEEL_WORD_TAG_SHIFT, 5);
VALUE(TWHEEL_WORD_TAG_MASK, 0x1fe0);
VALUE(TWHEEL_WORD_TIME_SHIFT, 13);
VALUE(TWHEEL_WORD_TIME_NEVER, 0x7ffffffffffff);

VALUE(TWHEEL_QUEUE_SIZE, 256);
VALUE(TWHEEL_MAP_WORDS, 4096);
VALUE(TWHEEL_WAITING(TWHEEL_PRIORITY_LOW), 0x4);
VALUE(TWHEEL_WAITING_MIXED, 0x100);

SIZE(twheel_map, 4096);
OFFSET(twheel_map, capacity, 0);
OFFSET(twheel_map, wake, 8);
OFFSET(twheel_map, head, 16);
OFFSET(twheel_map, ready, 24);
OFFSET(twheel_map, next_ns, 32);
OFFSET(twheel_map, waiting, 40);
OFFSET(twheel_map, ioctl_inserts, 48);
OFFSET(twheel_map, reserved1, 56);
OFFSET(twheel_map, horizon, 64);
OFFSET(twheel_map, floor, 72);
OFFSET(twheel_map, storing, 80);
OFFSET(twheel_map, owner, 88);
OFFSET(twheel_map, id_bound, 96);
OFFSET(twheel_map, reserved3, 104);
OFFSET(twheel_map, tail, 128);
OFFSET(twheel_map, id_search, 136);
OFFSET(twheel_map, reserved2, 144);
OFFSET(twheel_map, pending, 1024);
VALUE(TWHEEL_PENDING_SIZE, 256);
OFFSET(twheel_map, queue, 2048);

VALUE(TWHEEL_MAP_JOURNAL, 0x30000000);
VALUE(TWHEEL_MAP_GENERATIONS, 0x40000000);
VALUE(TWHEEL_JOURNAL_RECORDS, 127);
VALUE(TWHEEL_JOURNALS_MAX, 64);
SIZE(twheel_journal, 4096);
OFFSET(twheel_journal, key, 0);
OFFSET(twheel_journal, inserting, 8);
OFFSET(twheel_journal, unsure, 12);
OFFSET(twheel_journal, pid, 16);
OFFSET(twheel_journal, reserved, 20);
OFFSET(twheel_journal, records, 32);

VALUE(TWHEEL_GENL_VERSION, 1);

VALUE(TWHEEL_CMD_UNSPEC, 0);
VALUE(TWHEEL_CMD_GET_WHEEL, 1);
VALUE(TWHEEL_CMD_GET_TIMERS, 2);
VALUE(TWHEEL_CMD_GET_JOURNALS, 3);

VALUE(TWHEEL_A_UNSPEC, 0);
VALUE(TWHEEL_A_PAD, 1);
VALUE(TWHEEL_A_ID, 2);
VALUE(TWHEEL_A_NAME, 3);
VALUE(TWHEEL_A_PID, 4);
VALUE(TWHEEL_A_UID, 5);
VALUE(TWHEEL_A_COMM, 6);
VALUE(TWHEEL_A_CLOCK, 7);
VALUE(TWHEEL_A_TICK_NS, 8);
VALUE(TWHEEL_A_LIMIT, 9);
VALUE(TWHEEL_A_CAPACITY, 10);
VALUE(TWHEEL_A_ARMED, 11);
VALUE(TWHEEL_A_DUE, 12);
VALUE(TWHEEL_A_UNCLAIMED, 13);
VALUE(TWHEEL_A_MEMORY_BYTES, 14);
VALUE(TWHEEL_A_OCCUPIED_SLOTS, 15);
VALUE(TWHEEL_A_FIRED, 16);
VALUE(TWHEEL_A_CASCADED, 17);
VALUE(TWHEEL_A_INTERRUPTS, 18);
VALUE(TWHEEL_A_KICKS, 19);
VALUE(TWHEEL_A_WAKEUPS, 20);
VALUE(TWHEEL_A_LATENESS_SUM_US, 21);
VALUE(TWHEEL_A_LATENESS, 22);
VALUE(TWHEEL_A_NOW_NS, 23);
VALUE(TWHEEL_A_TIMER, 24);
VALUE(TWHEEL_A_USER_BYTES, 25);
VALUE(TWHEEL_A_USER_MAX_BYTES, 26);
