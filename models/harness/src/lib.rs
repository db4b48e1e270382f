//! The real core inside a model, with every property of the protocol checked around it.
//!
//! A scenario makes a [`Fixture`], an [`Owner`] and some producers, and says only who calls what.
//! The checks here never learn whether a fault is planted: a fault sits below them, in the atomics
//! or in the [`Callers`].

#![expect(missing_docs, reason = "its items are public only for the suite")]

mod adapter;
mod allocation;
mod atomics;
pub mod backend;
mod fixture;
mod layout;
mod names;
mod owner;
mod producer;
pub mod property;
mod reply;
mod running;
#[cfg(feature = "scripted")]
pub mod scripted;
mod sources;

pub use adapter::Act;
pub use atomics::{Modelled, Widths, Word};
pub use fixture::{Callers, Capacities, Core, Fixture, Home, ScenarioBuilder, Sound};
pub use layout::Layout;
pub use names::{Gate, Wait};
pub use owner::Owner;
pub use property::must;
pub use sources::Sources;

/// The files whose lines a trace may name, by their paths below `src`.
pub const SOURCES: &[(&str, &str)] = &[
    ("adapter.rs", include_str!("adapter.rs")),
    ("backend/contract.rs", include_str!("backend/contract.rs")),
    ("fixture/doorbell.rs", include_str!("fixture/doorbell.rs")),
    ("fixture/mod.rs", include_str!("fixture/mod.rs")),
    ("producer.rs", include_str!("producer.rs")),
    ("running.rs", include_str!("running.rs")),
    ("scripted/driver.rs", include_str!("scripted/driver.rs")),
    ("sources.rs", include_str!("sources.rs")),
];

/// Outcomes that the harness reports. A scenario names those that its search must reach.
pub mod outcome {
    pub const REQUEST_WON: &str = "the request won";
    pub const CLOSE_WON: &str = "the close won";
    pub const COALESCED: &str = "a request coalesced";
    pub const IDLE_WAKE: &str = "a request rang the doorbell";
    pub const STALE_REQUEST: &str = "a request was stale";
    pub const CONFIRM_REFUSED: &str = "confirm was refused while a producer was inside";
    pub const SLEPT: &str = "the owner committed to sleep";
    pub const STAYED_AWAKE: &str = "the owner stayed awake";
    pub const SPURIOUS_WAKE: &str = "the owner woke for no reason";
    pub const POST_WON: &str = "a post won";
    pub const POST_DUPLICATE: &str = "a post was a duplicate";
    pub const POST_CLOSED: &str = "a post heard closed";
    pub const STALE_POST: &str = "a post was stale";
    pub const TIMED_OUT: &str = "a sleep ended at its deadline";
    pub const ABANDONED_UNDER_POST: &str = "a wait was abandoned under a post";
    pub const CANCELLED: &str = "a wait was cancelled";
}
