/* The gate, its admission and the terminal close, step for step as in core/src.
 *
 * Define N as the number of producers, and FUSED to make each update loop one step. Generations
 * never change in these scenarios, so they are left out.
 *
 * Each `atomic` block is one operation of the core, with the checks and the local branches that
 * follow it, and locals are zeroed after use. Written with plain `if` and `do`, the same model has
 * several times the states. */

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

/* Atomic::update at `label`. It goes on with `done` after its write, or else with `declined`. */
#ifdef FUSED
#define UPDATE(label, word, wants, next, done, declined) \
  label: atomic { seen = word; if :: wants -> word = next; done :: else -> declined fi }
#else
#define UPDATE(label, word, wants, next, done, declined) \
  label: atomic { seen = word; if :: wants :: else -> declined fi }; \
  do \
  :: atomic { \
       if \
       :: word == seen -> word = next; done \
       :: else -> seen = word; if :: wants :: else -> declined fi \
       fi } \
  od
#endif

#define GO(label) seen = 0; goto label
#define BRANCH(condition, yes, no) if :: condition -> yes :: else -> no fi

#define ENTER(label, done, declined) \
  UPDATE(label, admission, seen < ADMISSION_SHUT, seen + 1, done, declined)
#define LEAVE(label, done) UPDATE(label, admission, PINS(seen) > 0, seen - 1, done, assert(false))
#define ACKNOWLEDGE(label, then) UPDATE(label, gate, seen & REQUESTED, seen & ~REQUESTED, then, then)

#define REQUEST(then) \
  UPDATE(request, gate, IS_OPEN(seen) && !WAKES(seen), seen | REQUESTED, then, \
         BRANCH(IS_OPEN(seen), GO(admit), then)); \
  ENTER(admit, GO(publish), then); \
  /* one-doorbell */ \
  UPDATE(publish, gate, IS_OPEN(seen), seen | REQUESTED, \
         BRANCH(WAKES(seen), assert(!woken); woken = 1; GO(ring), GO(leave)), GO(leave)); \
  /* no-touch-after-release */ \
  ring: atomic { assert(!doorbell_freed); doorbell = 1 }; \
  LEAVE(leave, then)

#ifdef QUIESCE_IGNORES_PIN
#define IS_JOINED(word) (word >= ADMISSION_SHUT)
#else
#define IS_JOINED(word) (word == ADMISSION_SHUT)
#endif

#ifdef FUSED
#define PUSH_FREE_SLOT atomic { registry_below = registry_free; registry_free = 1 }
#else
#define PUSH_FREE_SLOT \
  seen = registry_free; atomic { registry_below = seen; seen = 0 }; registry_free = 1
#endif

/* No wait is left, so the drains of this close make no operation. */
#define TERMINAL_CLOSE \
  shut: gate = gate | SHUT; \
  ACKNOWLEDGE(last_acknowledge, GO(seal)); \
  /* close-is-exact */ \
  seal: atomic { assert(gate == SHUT); gate = CLOSED }; \
  admission = admission | ADMISSION_SHUT; \
  join: atomic { seen = admission; BRANCH(IS_JOINED(seen), GO(quiesce), skip) }; \
  atomic { admission != seen -> GO(join) }; \
  /* pin-holds-close */ \
  quiesce: atomic { assert(pinned == 0 && PINS(admission) == 0); gate = CLOSED | QUIESCED }; \
  gate = CLOSED | FREE; \
  PUSH_FREE_SLOT; \
  registry_usage--; \
  /* unbind-last */ \
  atomic { assert(gate & FREE); bound = 0 }; \
  doorbell_freed = 1
