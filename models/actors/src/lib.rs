//! Actor models of the corogate protocol.
//!
//! The owner, the producers and the platform are actors of a stateright `ActorModel`. They call the
//! reference spec, and their messages can be delayed, reordered and duplicated. [`check`] visits
//! every state, and plays a witness of each required outcome on the real core.
//!
//! ```
//! use corogate_actors::{Options, Replay, Verdict, check, replay};
//!
//! assert_eq!(check("late-join", &Options::default())?.verdict, Verdict::Holds);
//!
//! let faulty = Options { fault: Some("join-skips-unadmitted"), ..Options::default() };
//! let Verdict::Violated(trace) = check("late-join", &faulty)?.verdict else { panic!("uncaught") };
//! assert_eq!(trace.property, "no-touch-after-release");
//! assert_eq!(replay(&trace, true)?, Replay::NoLongerFails);
//! # Ok::<(), corogate_actors::Error>(())
//! ```
#![forbid(unsafe_code)]

mod actors;
mod check;
mod error;
mod explore;
mod faults;
mod message;
mod model;
mod monitor;
mod plan;
mod record;
mod replay;
mod scenarios;
mod search;
mod set;
#[cfg(test)]
mod soundness;
mod symmetry;
mod witness;

pub use check::{CORE_MATCHES_SPEC, Options, Report, Verdict, Witness, check};
pub use error::Error;
pub use explore::{Explorer, explore};
pub use faults::{Fault, Flaw, faults};
pub use plan::MAX_PRODUCERS;
pub use replay::{Replay, replay};
pub use scenarios::{Producers, Scenario, scenarios};
