#!/bin/bash
# SPDX-License-Identifier: MIT
# The protocol's Spin model: each configuration must hold in every state, and
# each broken rule must be caught in the configuration that it belongs to.
# variants: queue memory wheel readers requests stopping thread hints blind sharing deaths lock search
# length(queue memory wheel readers requests stopping thread hints blind sharing): long
# packages: spin
# shellcheck disable=SC2317

. scripts/testing/tap.sh

search=userspace/tests/protocol/search
# A second timer is paid for with a tick.
pair=(TIMERS=2 LAST_TICK=1)

# ends STATUS MESSAGE COMMAND...
ends() {
	local output status=0

	output=$("${@:3}") || status=$?
	echo "$output"
	((status == $1)) && [[ $output == *"$2"* ]]
}

# holds DESCRIPTION SETTING...
holds() {
	local states

	settings=("${@:2}")
	states=$("$search" "${settings[@]}" 2>&1)
	check "$1" test $? = 0
	echo "# ${settings[*]:-defaults}: ${states//$'\n'/$'\n'# }"
}

# caught MUTANT PROPERTY: in the configuration that was last shown to hold.
caught() {
	local name=${1,,}

	check "caught: ${name//_/ }" ends 1 "$2" "$search" "${settings[@]}" "MUTANT_$1"
}

queue() {
	holds 'two producers, the kernel and a dispatcher'
	caught WAKE_LOAD_BEFORE_ENTRY woken_in_time
	caught DRAIN_BEFORE_WAKE_STORE woken_in_time
	caught NO_FILED_BIT woken_in_time
	caught POLL_WITHOUT_PASS woken_in_time
	caught TRUST_THE_SLOT never_early
	caught FIRE_WITHOUT_EXCHANGE one_end
	caught NO_CLAIM one_end
	caught PASS_WITHOUT_READY ready_in_time

	holds 'a queue that fills and wraps' BACKLOG CALLS=1 "${pair[@]}"
	caught KICK_WITHOUT_INDEX woken_in_time
	caught NO_QUEUE_BOUND woken_in_time
}

memory() {
	holds 'store buffers' WEAK_MEMORY BACKLOG CALLS=1 "${pair[@]}"
	caught PASS_WITHOUT_BARRIER woken_in_time
	caught ENTRY_WITHOUT_BARRIER woken_in_time
	caught TAIL_WITHOUT_RELEASE woken_in_time
	caught HEAD_WITHOUT_RELEASE woken_in_time

	holds 'growth' COARSE_QUEUE GROWTH "${pair[@]}"
	caught CAPACITY_BEFORE_MEMORY in_bounds
}

wheel() {
	holds 'priorities' COARSE_QUEUE LANES=2
	caught ALARM_FOR_ONE_LANE woken_in_time

	holds 'cascades' COARSE_QUEUE CASCADES FIRST_TICK=2 LAST_TICK=4
	caught CASCADE_DROPS_MOVED_TIMER woken_in_time

	holds 'budgets' COARSE_QUEUE BUDGET=1 NO_LIVELOCK "${pair[@]}"
	caught NO_ALARM_WHEN_BEHIND woken_in_time
	caught CANCELLED_TIMER_STAYS 'non-progress cycle'

	holds 'deferred passes' COARSE_QUEUE DEFERRAL
	caught NO_WORK_ITEM woken_in_time
	caught DEFERRAL_WITHOUT_READY ready_in_time

	holds 'deferred passes that run out of budget' COARSE_QUEUE DEFERRAL BUDGET=1 CALLS=1 "${pair[@]}"
}

readers() {
	holds 'two dispatchers' COARSE_QUEUE DISPATCHERS=2 "${pair[@]}"
	caught NO_SECOND_SIGNAL woken_in_time

	holds 'runs of records, and a copy that faults' COARSE_QUEUE ROOM=2 FAULT "${pair[@]}"
	caught NO_TAKE_BACK woken_in_time

	holds 'a dispatcher that dies and is replaced' COARSE_QUEUE DEATH
	caught NO_REDELIVERY all_claimed
	caught REDELIVER_ONLY_RECORDS woken_in_time
}

requests() {
	holds 'both ways in, on one timer' COARSE_QUEUE IOCTLS BACKLOG
	caught PASS_BY_REQUESTED_TIME woken_in_time

	holds 'both ways in, on two timers' COARSE_QUEUE IOCTLS "${pair[@]}"
	caught NO_PASS_AFTER_DRAIN woken_in_time

	holds 'conditional inserts' COARSE_QUEUE CONDITIONS
	caught REFUSAL_TRUSTS_UNFILED_WORD woken_in_time

	holds 'kicks that are refused' COARSE_QUEUE REFUSAL CALLS=4 RIVAL_CALLS=0
	caught NO_UNDO woken_in_time
	caught UNDO_WITHOUT_EXCHANGE 'assertion violated'
	caught UNDO_OF_LATER_MOVE woken_in_time
}

stopping() {
	holds 'any order' COARSE_QUEUE ANY_ORDER NEXT_TIME
	caught FILE_WITHOUT_REFILING _in_time
	caught SETTLE_WITHOUT_SECOND_LOOK _in_time
	caught MODULE_NEVER_LETS_GO _in_time

	holds 'any order, with cascades' COARSE_QUEUE ANY_ORDER CASCADES FIRST_TICK=2 LAST_TICK=4
	caught CASCADE_WITHOUT_REFILING woken_in_time

	holds 'any order, and exchanges that give up' COARSE_QUEUE ANY_ORDER GIVING_UP
	holds 'the same, with budgets' COARSE_QUEUE ANY_ORDER GIVING_UP BUDGET=1 CALLS=1 "${pair[@]}"
	holds 'any order, and both ways in' COARSE_QUEUE ANY_ORDER IOCTLS
	holds 'any order, and a dispatcher that dies' COARSE_QUEUE ANY_ORDER DEATH
	holds 'any order, with budgets' COARSE_QUEUE ANY_ORDER BUDGET=1 NO_LIVELOCK "${pair[@]}"
}

thread() {
	local alone=(ONE_THREAD NEXT_TIME CALLS=4 RIVAL_CALLS=0)

	holds 'the time to the next timer, with many threads' COARSE_QUEUE NEXT_TIME
	caught NEXT_IGNORES_RECORDS next_in_time
	caught NEXT_AFTER_WAKE next_in_time

	holds 'one thread' "${alone[@]}"
	holds 'one thread, with cascades' "${alone[@]}" COARSE_QUEUE CASCADES FIRST_TICK=2 LAST_TICK=4
	holds 'one thread, and two timers in a read' ONE_THREAD COARSE_QUEUE ROOM=2 "${pair[@]}"
	caught SECOND_THREAD woken_in_time

	holds 'both flags' "${alone[@]}" ANY_ORDER
	caught START_BY_STORE _in_time

	holds 'both flags, with cascades' "${alone[@]}" ANY_ORDER COARSE_QUEUE CASCADES \
		FIRST_TICK=2 LAST_TICK=4
	holds 'both flags, with priorities and every way in' "${alone[@]}" ANY_ORDER COARSE_QUEUE \
		LANES=2 IOCTLS CONDITIONS
}

hints() {
	holds 'hints' COARSE_QUEUE HINTS
	caught HINT_FOR_AN_ANNOUNCEMENT woken_in_time

	holds 'hints, in any order' COARSE_QUEUE HINTS ANY_ORDER
	caught HINT_DROPS_BY_FIRST_LOOK woken_in_time

	holds 'hints, with both flags and cascades' ONE_THREAD NEXT_TIME CALLS=4 RIVAL_CALLS=0 \
		COARSE_QUEUE HINTS ANY_ORDER CASCADES FIRST_TICK=2 LAST_TICK=4
}

blind() {
	local owner=(BLIND COARSE_QUEUE CALLS=4) cascades=(CASCADES FIRST_TICK=2 LAST_TICK=4)

	holds "blind stores, the interrupt and the library's read" "${owner[@]}" "${cascades[@]}"
	caught FIRE_ABOVE_FLOOR one_end
	caught BLIND_RESTART_ON_DEVICE woken_in_time
	caught BLIND_MOVE_TO_EARLIER woken_in_time
	caught READ_WITHOUT_LOCK woken_in_time

	holds 'blind stores, and a direct read by another thread' "${owner[@]}" DIRECT_READ ANY_ORDER
	caught NO_REPAIR woken_in_time
	caught HINT_IGNORES_LOST_TIMER woken_in_time
	caught DELIVER_WITHOUT_LOCK one_end

	holds 'blind stores on the process engine' "${owner[@]}" "${cascades[@]}" PROCESS_ENGINE
	caught LET_GO_ABOVE_FLOOR woken_in_time
}

sharing() {
	local shared=(BLIND COARSE_QUEUE SHARING) reader=(FOREIGN_READ CALLS=3 RIVAL_CALLS=0)

	holds 'another process that attaches, inserts and cancels' "${shared[@]}" IOCTLS ANY_ORDER
	caught ATTACH_DOES_NOT_WAIT 'assertion violated'
	caught STORING_AFTER_FIRST_LOOK 'assertion violated'
	holds 'another process that attaches and reads' "${shared[@]}" "${reader[@]}"

	holds 'one that inserts and cancels without waiting' "${shared[@]}" NO_WAIT IOCTLS \
		ANY_ORDER CALLS=3
	caught NO_SECOND_LOOK woken_in_time
	caught SHARING_WITHOUT_BARRIER woken_in_time
	caught SHARING_LEAVES_FLOOR 'assertion violated'
	holds 'one that reads without waiting' "${shared[@]}" NO_WAIT "${reader[@]}"
}

deaths() {
	local -x MODEL=deaths

	holds 'workers that share ids, and die at any step'
	caught CLAIM_LEAVES_NO_MARK nothing_lost
	caught ONE_KEY rightly_marked
	caught REPEAT_IS_NOT_MARKED rightly_marked
	caught INSERT_IS_NOT_NOTED nothing_lost
	caught TAKEN_WORD_STAYS nothing_lost
	caught GENERATION_BEFORE_TAKING ids_differ
	caught GENERATION_BEFORE_WORD ids_differ

	holds 'workers that share a periodic timer, and die at any step' PERIODIC
	caught PERIOD_IS_NOT_MARKED rightly_marked
	caught PERIOD_IS_NOT_ERASED rightly_marked
	caught UNFIRED_COPY_STAYS rightly_marked
}

lock() {
	local -x MODEL=lock DEPTH=1000000

	holds 'the biased lock, revoked and granted again among three threads'
	caught ONE_BUSY_FLAG one_holder
	caught NO_SECOND_LOOK_AT_BIAS one_holder
	caught REVOCATION_LEAVES_FLOOR one_holder
	caught NO_MEMBARRIER one_holder
	caught REVOKER_DOES_NOT_WAIT one_holder
	caught GRANT_WITHOUT_BUSY one_holder
}

search() {
	check 'a search that is cut short fails' ends 2 'did not finish' env DEPTH=50 "$search"
	check 'a search that lacks memory fails' ends 2 'did not finish' env MEMORY=40 "$search"
	check 'a misspelt setting is refused' ends 2 'has no MUTANT_NONE' "$search" MUTANT_NONE
}

"$1"
plan
