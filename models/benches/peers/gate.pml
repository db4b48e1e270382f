/* The gate, its admission and the terminal close, step for step as in core/src.
 *
 * Define N as the number of producers, and FUSED to make each update loop one step. Generations
 * never change in these scenarios, so they are left out. Checks share a step with the operation
 * that they follow, and locals are zeroed after use: both keep SPIN's states few. */

#define REQUESTED 1
#define ARMED 2
#define SHUT 4
#define CLOSED 8
#define QUIESCED 16
#define FREE 64
#define ADMISSION_SHUT 128
#define PINS(word) ((word) & 127)
#define IS_OPEN(word) (((word) & (SHUT | CLOSED)) == 0)
#define WAKES(word) (((word) & (ARMED | REQUESTED)) == ARMED)

byte gate, admission;
bit doorbell, registry_free, registry_below, registry_usage = 1, bound = 1;

/* For the checks alone. */
byte pinned;
bit woken, doorbell_freed;

/* Atomic::update. `wants`, `next` and `judge` read the value found from `seen`. */
#ifdef FUSED
#define UPDATE(word, wants, next, judge) \
  d_step { seen = word; if :: wants -> word = next :: else fi; judge; seen = 0 }
#else
#define UPDATE(word, wants, next, judge) \
  d_step { seen = word; if :: wants -> retry = 1 :: else -> judge; seen = 0 fi }; \
  do \
  :: d_step { retry -> \
       if \
       :: word == seen -> word = next; judge; seen = 0; retry = 0 \
       :: else -> seen = word; if :: wants :: else -> judge; seen = 0; retry = 0 fi \
       fi } \
  :: else -> break \
  od; \
  skip
#endif

#define LOCALS byte seen; bit retry, ok

/* Each leaves its answer in `ok`. */
#define ENTER(judge) \
  UPDATE(admission, seen < ADMISSION_SHUT, seen + 1, ok = seen < ADMISSION_SHUT; judge)
#define LEAVE(judge) UPDATE(admission, PINS(seen) > 0, seen - 1, ok = 0; judge)
#define PUBLISH(admitted, judge) \
  UPDATE(gate, IS_OPEN(seen) && (admitted || !WAKES(seen)), seen | REQUESTED, \
         ok = IS_OPEN(seen) && WAKES(seen); judge)

inline request() {
  PUBLISH(false, skip);
  if
  :: ok ->
    ENTER(skip);
    if
    :: ok ->
      /* one-doorbell */
      PUBLISH(true, assert(!(ok && woken)); woken = woken || ok);
      if
      /* no-touch-after-release */
      :: d_step { ok -> assert(!doorbell_freed); doorbell = 1; ok = 0 }
      :: else
      fi;
      LEAVE(skip)
    :: else
    fi
  :: else
  fi
}

inline acknowledge() {
  UPDATE(gate, seen & REQUESTED, seen & ~REQUESTED, skip)
}

/* From the seal on. The caller has shut the gate and polled. */
inline seal_and_confirm() {
  /* close-is-exact */
  d_step { assert(gate == SHUT); gate = CLOSED };
  admission = admission | ADMISSION_SHUT;
  do
  :: seen = admission;
    if
#ifdef QUIESCE_IGNORES_PIN
    :: d_step { seen >= ADMISSION_SHUT -> seen = 0 }; break
#else
    :: d_step { seen == ADMISSION_SHUT -> seen = 0 }; break
#endif
    :: else -> d_step { admission != seen -> seen = 0 }
    fi
  od;
  skip;
  /* pin-holds-close */
  d_step { assert(pinned == 0 && PINS(admission) == 0); gate = CLOSED | QUIESCED };
  gate = CLOSED | FREE;
#ifdef FUSED
  d_step { registry_below = registry_free; registry_free = 1 };
#else
  ok = registry_free;
  d_step { registry_below = ok; ok = 0 };
  registry_free = 1;
#endif
  registry_usage--;
  /* unbind-last */
  d_step { assert(gate & FREE); bound = 0 };
  doorbell_freed = 1
}
