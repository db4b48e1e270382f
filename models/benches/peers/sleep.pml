/* post-vs-sleep. Define NO_RECHECK_AFTER_ACK to plant that fault.
 *
 * A lost wake shows as an invalid end state. The ready tasks are a set here and a queue in the
 * core, which spares SPIN the orders of that queue. */

#include "gate.pml"

#define CLAIMED 1
#define WAIT_CLOSED 2

/* Slots count from 1. */
byte posted, wait[N + 1], link[N + 1], value[N + 1];

#define DRAIN(label, then) \
  label: atomic { BRANCH(posted != 0, skip, then) }; \
  atomic { slot = posted; posted = 0 }; \
  do \
  /* one-outcome */ \
  :: atomic { assert(value[slot] == slot); ready = ready | 1 << (slot - 1) }; \
     atomic { seen = link[slot]; BRANCH(seen != 0, skip, slot = 0; then) }; \
     atomic { link[slot] = 0; slot = seen; seen = 0 } \
  od

#ifdef NO_RECHECK_AFTER_ACK
#define DRAIN_AGAIN(label, then) label: atomic { skip; then }
#else
#define DRAIN_AGAIN(label, then) DRAIN(label, then)
#endif

/* What follows a poll. */
#define RUN 0
#define SLEEP 1
#define DECIDE 2
#define NEXT_CALL BRANCH(ready != 0, purpose = RUN, purpose = SLEEP); GO(poll)
#define AFTER_POLL \
  if \
  :: purpose == RUN -> GO(resume) \
  :: purpose == SLEEP && ready == 0 -> GO(arm) \
  :: else -> NEXT_CALL \
  fi
#define AFTER_IDLE woken = 0; BRANCH(purpose == DECIDE, GO(poll), NEXT_CALL)

active [N] proctype producer() {
  byte seen;
#define SLOT (_pid + 1)
  UPDATE(claim, wait[SLOT], seen == 0, CLAIMED, GO(write), assert(false));
write:
  value[SLOT] = SLOT;
#ifdef FUSED
  atomic { link[SLOT] = posted; posted = SLOT };
#else
  seen = posted;
  do
  :: link[SLOT] = seen;
     atomic { BRANCH(posted == seen, posted = SLOT; GO(request), seen = posted) }
  od;
#endif
  REQUEST(GO(end));
end:
  false
}

active proctype owner() {
  byte seen, slot, ready, tasks = N, purpose = SLEEP;
  DRAIN(poll, GO(acknowledge));
  ACKNOWLEDGE(acknowledge, GO(recheck));
  DRAIN_AGAIN(recheck, AFTER_POLL);
resume:
  atomic {
    do :: ready & 1 << slot -> break :: else -> slot++ od;
    wait[slot + 1] = CLAIMED | WAIT_CLOSED;
    ready = ready & ~(1 << slot);
    slot = 0;
    tasks--;
    BRANCH(tasks == 0, GO(shut), NEXT_CALL)
  };
arm:
  atomic { BRANCH(gate == 0, gate = ARMED, NEXT_CALL) };
  DRAIN_AGAIN(last_look, BRANCH(ready == 0, GO(commit), GO(leave_idle)));
commit:
  atomic { BRANCH(gate == ARMED, purpose = DECIDE, GO(leave_idle)) };
  doorbell;
  doorbell = 0;
  UPDATE(leave_idle, gate, seen & ARMED, seen & ~ARMED, AFTER_IDLE, assert(false));
  TERMINAL_CLOSE
}
