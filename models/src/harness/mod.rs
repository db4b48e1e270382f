//! The real core inside a model, with every property of the protocol checked around it.
//!
//! A scenario makes a [`World`], an [`Owner`] and some producers, and says only who calls what.
//! The checks here never learn whether a fault is planted: a fault sits below them, in the atomics
//! or in a [`Conduct`].

mod books;
mod conduct;
mod doorbell;
mod gate_checks;
mod layout;
mod mark;
mod owner;
mod producer;
pub(crate) mod property;
mod reply;
mod running;
pub(crate) mod scripted;
mod sources;
mod wait_checks;
mod world;

pub(crate) use books::Act;
pub(crate) use conduct::{Conduct, Core, Sound};
pub(crate) use layout::Layout;
pub(crate) use mark::{Conflict, Mark};
pub(crate) use owner::{Owner, must};
pub(crate) use sources::Sources;
pub(crate) use world::{Gate, Home, Shape, Stage, Wait, World};

/// Outcomes that the harness reports. A scenario names those that its search must reach.
pub(crate) mod outcome {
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
