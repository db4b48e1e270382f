//! The record of each fault.

use corogate_actors::Flaw;
use corogate_harness::property::*;

use super::Planting::{self, Atomics, Caller, Model};
use super::{Fault, Reach, in_atomics, in_callers, in_sequences};

const fn fault(
    name: &'static str,
    summary: &'static str,
    (breaks, scenario): (&'static str, &'static str),
    planting: Planting,
) -> Fault {
    Fault {
        name,
        summary,
        breaks,
        scenario,
        producers: 1,
        needs_weak_memory: false,
        reach: Reach::Races,
        in_actors: None,
        planting,
    }
}

pub static ALL: [Fault; 31] = [
    fault(
        "join-skips-doorbell-tail",
        "A producer leaves admission before its ring, so the join does not wait for the ring.",
        (NO_TOUCH_AFTER_RELEASE, "arm-idle-vs-request"),
        Atomics(in_atomics::join_skips_doorbell_tail),
    )
    .in_actors_as(Flaw::JoinSkipsDoorbellTail),
    fault(
        "join-skips-unadmitted",
        "The tables are freed once nobody is admitted, without joining the callers.",
        (NO_TOUCH_AFTER_RELEASE, "request-vs-seal"),
        Caller("backend", |_| Box::new(in_callers::SkipsUnadmitted)),
    )
    .in_actors_as(Flaw::JoinSkipsUnadmitted),
    fault(
        "coalesce-only-loads",
        "A request that finds Requested set leaves without a write.",
        (NO_LOST_WAKE, "arm-idle-vs-request"),
        Atomics(in_atomics::coalesce_only_loads),
    )
    .with_two()
    .weak(),
    fault(
        "weak-idle-handshake",
        "Every operation of the idle handshake on the gate is Relaxed.",
        (NO_LOST_WAKE, "post-vs-sleep"),
        Atomics(in_atomics::weak_idle_handshake),
    )
    .weak(),
    fault(
        "no-recheck-after-ack",
        "After it has acknowledged, the owner goes to sleep without another drain.",
        (NO_LOST_WAKE, "post-vs-sleep"),
        Atomics(in_atomics::no_recheck_after_ack),
    ),
    fault(
        "arm-overwrites-request",
        "Idle is armed by a plain store, which wipes a published request.",
        (NO_LOST_WAKE, "arm-idle-vs-request"),
        Atomics(in_atomics::arm_overwrites_request),
    )
    .in_sequences(),
    fault(
        "doorbell-not-retained",
        "The backend forgets a ring that comes before the block.",
        (NO_LOST_WAKE, "wake-before-block"),
        Caller("backend", in_callers::forgetful_doorbell),
    )
    .in_actors_as(Flaw::DoorbellNotRetained),
    fault(
        "request-before-post",
        "A producer requests first and posts afterwards.",
        (NO_LOST_WAKE, "wake-before-block"),
        Caller("producer", |_| Box::new(in_callers::RequestsFirst)),
    )
    .in_actors_as(Flaw::RequestBeforePost),
    fault(
        "generation-unchecked",
        "A post goes to whichever generation holds the slot.",
        (STALE_IS_HARMLESS, "stale-generation"),
        Caller("producer", in_callers::ignores_generation),
    )
    .in_actors_as(Flaw::GenerationUnchecked)
    .in_sequences_as(|core| core.wrapped(in_sequences::post_to_newest)),
    fault(
        "generation-wraps",
        "A wait's generation comes round after two lives.",
        (STALE_IS_HARMLESS, "stale-generation"),
        Atomics(in_atomics::generation_wraps),
    )
    .in_sequences(),
    fault(
        "seal-not-exact",
        "The seal is a plain store, which wipes a published request.",
        (CLOSE_IS_EXACT, "request-vs-seal"),
        Atomics(in_atomics::seal_not_exact),
    )
    .in_sequences(),
    fault(
        "quiesce-ignores-pin",
        "The join does not count the admitted producers.",
        (PIN_HOLDS_CLOSE, "producer-pinning"),
        Atomics(in_atomics::quiesce_ignores_pin),
    )
    .in_actors_as(Flaw::QuiesceIgnoresPin)
    .in_sequences(),
    fault(
        "retry-destroys-again",
        "When a request beats the close, the adapter starts again from the destroy.",
        (DESTROY_ONCE, "request-vs-terminal-close"),
        Caller("adapter", |_| Box::new(in_callers::RetriesDestroy)),
    )
    .in_actors_as(Flaw::RetryDestroysAgain),
    fault(
        "cancel-overwrites-post",
        "A wait's close succeeds although a post has claimed it.",
        (ONE_OUTCOME, "cancel-vs-post"),
        Atomics(in_atomics::cancel_overwrites_post),
    )
    .in_actors_as(Flaw::CancelOverwritesPost)
    .in_sequences(),
    fault(
        "no-final-drain",
        "The confirm does not drain.",
        (ONE_OUTCOME, "post-vs-close"),
        Atomics(in_atomics::no_final_drain),
    ),
    fault(
        "stale-destroy-accepted",
        "A repeat of the last `destroyed` commits again during the close.",
        (DESTROY_ONCE, "stale-destroy"),
        Model(|_| Box::new(in_callers::AcceptsStaleDestroy)),
    )
    .in_actors_as(Flaw::StaleDestroyAccepted)
    .in_sequences_as(|core| core.wrapped(in_sequences::accept_stale_destroy())),
    fault(
        "close-keeps-handle",
        "The root frame is still stored after terminal-close.",
        (HANDLE_FREE_CLOSE, "request-vs-terminal-close"),
        Model(|_| Box::new(in_callers::KeepsHandle)),
    ),
    fault(
        "unbind-first",
        "The confirm publishes \"unbound\" before it retires the gate.",
        (UNBIND_LAST, "duplicate-confirm"),
        Atomics(in_atomics::unbind_first),
    ),
    fault(
        "double-doorbell",
        "A request judges by the word that it loaded, not by the one that it changed.",
        (ONE_DOORBELL, "arm-idle-vs-request"),
        Atomics(in_atomics::double_doorbell),
    )
    .in_actors_as(Flaw::DoubleDoorbell)
    .with_two(),
    fault(
        "woken-task-starves",
        "A task that yields goes to the front of the queue.",
        (POSTED_IS_DELIVERED, "yield-vs-post"),
        Model(|_| Box::new(in_callers::YieldsToFront)),
    )
    .in_sequences_as(|core| core.wrapped(in_sequences::yield_to_front())),
    fault(
        "refusal-mutates",
        "A premature `resumed` is refused after it has changed the task's state.",
        (REFUSAL_IS_PURE, "stale-destroy"),
        Model(|_| Box::new(in_callers::RefusalMutates)),
    )
    .in_sequences_as(|core| core.wrapped(in_sequences::mutate_on_refusal)),
    fault(
        "late-hint-wedges-close",
        "A post sets a separate hint afterwards, and the close refuses while the hint is set.",
        (NO_FALSE_REFUSAL, "post-vs-sleep"),
        Atomics(in_atomics::late_hint_wedges_close),
    ),
    fault(
        "unbounded-settle",
        "A poll acknowledges again for as long as new requests arrive.",
        (OWNER_MAKES_PROGRESS, "endless-requests"),
        Atomics(in_atomics::unbounded_settle),
    )
    .beyond_fuzzing("an execution that never ends"),
    fault(
        "stale-caller-breaks-bind",
        "A request is admitted before its generation is checked, and a bind loses to any pin.",
        (NO_FALSE_REFUSAL, "stale-generation"),
        Atomics(in_atomics::stale_caller_breaks_bind),
    )
    .in_sequences(),
    fault(
        "stop-coalesces-away",
        "A stop that finds Requested set leaves without a write.",
        (NO_LOST_WAKE, "stop-vs-sleep"),
        Atomics(in_atomics::stop_coalesces_away),
    )
    .with_two()
    .in_sequences(),
    fault(
        "source-not-rechecked",
        "The drains after the acknowledge leave the embedder's own source out.",
        (NO_LOST_WAKE, "job-vs-sleep"),
        Atomics(in_atomics::source_not_rechecked),
    )
    .beyond_fuzzing("a source that spawns tasks"),
    fault(
        "deadline-ignored",
        "The backend blocks until a ring, although it was given a timeout.",
        (NO_LOST_WAKE, "deadline-vs-sleep"),
        Caller("backend", |_| Box::new(in_callers::IgnoresDeadline)),
    )
    .beyond_fuzzing("a sleep that has to end"),
    fault(
        "cancel-skips-ready-task",
        "A cancel does nothing to a task that a post has just readied.",
        (DESTROY_ONCE, "abandon-vs-post"),
        Model(|_| Box::new(in_callers::SkipsReadyTask)),
    )
    .in_sequences_as(|core| core.wrapped(in_sequences::skip_cancel_of_ready())),
    fault(
        "abandon-drops-post",
        "An abandon takes a wait for cancelled although a post has claimed it.",
        (ONE_OUTCOME, "abandon-vs-post"),
        Atomics(in_atomics::abandon_drops_post),
    )
    .in_sequences(),
    fault(
        "old-wake-reaches-new-task",
        "A wake that was under way when its task ended counts for the slot's next task.",
        (STALE_IS_HARMLESS, "wake-vs-end"),
        Atomics(in_atomics::old_wake_reaches_new_task),
    )
    .in_sequences(),
    fault(
        "kept-notifier-posts",
        "A notifier posts although its own gate is retired.",
        (NO_LOST_WAKE, "kept-notifier"),
        Atomics(in_atomics::kept_notifier_posts),
    )
    .beyond_fuzzing("a notifier that outlives its run"),
];
