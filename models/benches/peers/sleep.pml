/* post-vs-sleep. Define NO_RECHECK_AFTER_ACK to plant that fault.
 *
 * A lost wake shows as an invalid end state. The ready tasks are a set here and a queue in the
 * core, which spares SPIN the orders of that queue. */

#include "gate.pml"

#define CLAIMED 1
#define WAIT_CLOSED 2

/* Slots count from 1. */
byte posted, wait[N + 1], link[N + 1], value[N + 1];

inline drain() {
  if
  :: tasks > 0 ->
    ok = posted != 0;
    if
    :: ok ->
      d_step { slot = posted; posted = 0; ok = 0 };
      do
      :: slot != 0 ->
        /* one-outcome */
        d_step { assert(value[slot] == slot); ready = ready | 1 << (slot - 1) };
        seen = link[slot];
        if
        :: d_step { seen != 0 -> link[slot] = 0; slot = seen; seen = 0 }
        :: else -> slot = 0
        fi
      :: else -> break
      od;
      skip
    :: else
    fi
  :: else
  fi
}

inline drain_again() {
#ifdef NO_RECHECK_AFTER_ACK
  skip
#else
  drain()
#endif
}

inline poll_once() {
  drain();
  acknowledge();
  drain_again()
}

inline leave_idle() {
  UPDATE(gate, seen & ARMED, seen & ~ARMED, woken = 0)
}

inline sleep() {
  poll_once();
  if
  :: ready == 0 ->
    d_step { ok = gate == 0; gate = gate | ok * ARMED };
    if
    :: ok ->
      drain_again();
      if
      :: ready == 0 -> ok = gate == ARMED
      :: else -> ok = 0
      fi;
      if
      :: ok ->
        d_step { doorbell -> ok = 0 };
        doorbell = 0;
        leave_idle();
        poll_once()
      :: else -> leave_idle()
      fi
    :: else
    fi
  :: else
  fi
}

active [N] proctype producer() {
  LOCALS;
#define SLOT (_pid + 1)
  UPDATE(wait[SLOT], seen == 0, CLAIMED, assert(seen == 0));
  value[SLOT] = SLOT;
#ifdef FUSED
  d_step { link[SLOT] = posted; posted = SLOT };
#else
  d_step { seen = posted; retry = 1 };
  do
  :: d_step { retry -> link[SLOT] = seen };
    d_step { if :: posted == seen -> posted = SLOT; seen = 0; retry = 0 :: else -> seen = posted fi }
  :: else -> break
  od;
  skip;
#endif
  request()
}

active proctype owner() {
  LOCALS;
  byte slot, ready, tasks = N;
  do
  :: ready != 0 ->
    poll_once();
    d_step {
      do :: ready & 1 << slot -> break :: else -> slot++ od;
      ready = ready & ~(1 << slot);
      wait[slot + 1] = CLAIMED | WAIT_CLOSED;
      slot = 0;
      tasks--
    }
  :: ready == 0 && tasks > 0 -> sleep()
  :: else -> break
  od;
  gate = gate | SHUT;
  acknowledge();
  seal_and_confirm()
}
