//! Known ways to get the protocol wrong. Each is planted to show that the checks can fail.

mod in_atomics;
mod in_callers;

use std::fmt;

use corogate_engine::runtime::Builder;
use corogate_harness::property::*;
use corogate_harness::{Callers, Layout, Sound};

/// The files whose lines a trace may name, by their paths below `src`.
pub const SOURCES: &[(&str, &str)] = &[
    ("faults/in_atomics.rs", include_str!("in_atomics.rs")),
    ("faults/in_callers.rs", include_str!("in_callers.rs")),
];

/// Where a fault is planted.
#[derive(Clone, Copy)]
enum Planting {
    /// Between the shipped core and its atomics.
    Atomics(fn(&Builder, &Layout)),
    /// In a caller of the shipped core, which has this role.
    Caller(&'static str, fn(&Layout) -> Box<dyn Callers>),
    /// In a model of a changed core, because the fault is in state that no caller can reach.
    Model(fn(&Layout) -> Box<dyn Callers>),
}

pub struct Fault {
    pub name: &'static str,
    /// What goes wrong, in one sentence.
    pub summary: &'static str,
    pub breaks: &'static str,
    /// A scenario that shows it, and the producers that this takes.
    pub scenario: &'static str,
    pub producers: usize,
    /// Only weak memory shows it.
    pub needs_weak_memory: bool,
    planting: Planting,
}

impl Fault {
    pub fn find(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|fault| fault.name == name)
    }

    /// `atomics`, `producer`, `backend`, `adapter` or `model`. All but the last run the shipped core.
    pub fn planted_in(&self) -> &'static str {
        match self.planting {
            Planting::Atomics(_) => "atomics",
            Planting::Caller(role, _) => role,
            Planting::Model(_) => "model",
        }
    }

    pub fn plant(&self, builder: &Builder, layout: &Layout) -> Box<dyn Callers> {
        match self.planting {
            Planting::Atomics(plant) => {
                plant(builder, layout);
                Box::new(Sound)
            }
            Planting::Caller(_, callers) | Planting::Model(callers) => callers(layout),
        }
    }

    const fn with_two(self) -> Self {
        Self { producers: 2, ..self }
    }

    const fn weak(self) -> Self {
        Self { needs_weak_memory: true, ..self }
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name)
    }
}

const fn fault(
    name: &'static str,
    summary: &'static str,
    (breaks, scenario): (&'static str, &'static str),
    planting: Planting,
) -> Fault {
    Fault { name, summary, breaks, scenario, producers: 1, needs_weak_memory: false, planting }
}

use Planting::{Atomics, Caller, Model};

pub static ALL: [Fault; 24] = [
    fault(
        "join-skips-doorbell-tail",
        "A producer leaves admission before its ring, so the join does not wait for the ring.",
        (NO_TOUCH_AFTER_RELEASE, "arm-idle-vs-request"),
        Atomics(in_atomics::join_skips_doorbell_tail),
    ),
    fault(
        "join-skips-unadmitted",
        "The tables are freed once nobody is admitted, without joining the callers.",
        (NO_TOUCH_AFTER_RELEASE, "request-vs-seal"),
        Caller("backend", |_| Box::new(in_callers::SkipsUnadmitted)),
    ),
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
    ),
    fault(
        "doorbell-not-retained",
        "The backend forgets a ring that comes before the block.",
        (NO_LOST_WAKE, "wake-before-block"),
        Caller("backend", in_callers::forgetful_doorbell),
    ),
    fault(
        "request-before-post",
        "A producer requests first and posts afterwards.",
        (NO_LOST_WAKE, "wake-before-block"),
        Caller("producer", |_| Box::new(in_callers::RequestsFirst)),
    ),
    fault(
        "generation-unchecked",
        "A post goes to whichever generation holds the slot.",
        (STALE_IS_HARMLESS, "stale-generation"),
        Caller("producer", in_callers::ignores_generation),
    ),
    fault(
        "generation-wraps",
        "A wait's generation comes round after two lives.",
        (STALE_IS_HARMLESS, "stale-generation"),
        Atomics(in_atomics::generation_wraps),
    ),
    fault(
        "seal-not-exact",
        "The seal is a plain store, which wipes a published request.",
        (CLOSE_IS_EXACT, "request-vs-seal"),
        Atomics(in_atomics::seal_not_exact),
    ),
    fault(
        "quiesce-ignores-pin",
        "The join does not count the admitted producers.",
        (PIN_HOLDS_CLOSE, "producer-pinning"),
        Atomics(in_atomics::quiesce_ignores_pin),
    ),
    fault(
        "retry-destroys-again",
        "When a request beats the close, the adapter starts again from the destroy.",
        (DESTROY_ONCE, "request-vs-terminal-close"),
        Caller("adapter", |_| Box::new(in_callers::RetriesDestroy)),
    ),
    fault(
        "cancel-overwrites-post",
        "A wait's close succeeds although a post has claimed it.",
        (ONE_OUTCOME, "cancel-vs-post"),
        Atomics(in_atomics::cancel_overwrites_post),
    ),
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
    ),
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
    .with_two(),
    fault(
        "woken-task-starves",
        "A task that yields goes to the front of the queue.",
        (POSTED_IS_DELIVERED, "yield-vs-post"),
        Model(|_| Box::new(in_callers::YieldsToFront)),
    ),
    fault(
        "refusal-mutates",
        "A premature `resumed` is refused after it has changed the task's state.",
        (REFUSAL_IS_PURE, "stale-destroy"),
        Model(|_| Box::new(in_callers::RefusalMutates)),
    ),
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
    ),
    fault(
        "stale-caller-breaks-bind",
        "A request is admitted before its generation is checked, and a bind loses to any pin.",
        (NO_FALSE_REFUSAL, "stale-generation"),
        Atomics(in_atomics::stale_caller_breaks_bind),
    ),
];
