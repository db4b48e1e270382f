//! The public face of the model layer: a user's own threads and atomics, on any engine.

mod atomics;
mod audit;
mod check;
mod engine;
mod local;
mod loops;
mod rehearsal;
mod report;
mod setup;
mod steps;
mod watchdog;

pub use atomics::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
pub use check::Check;
pub use engine::Engine;
pub(crate) use local::{Local, Surprise};
pub(crate) use loops::watch_list;
pub use loops::{retry, spin_until};
pub use report::{Replay, Report};
pub use setup::Setup;
pub use steps::{call, choose, fence, reach};
