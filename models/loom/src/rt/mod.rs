//! The graph search: runs a closure once for each execution graph that RC11 allows.
//!
//! RC11 has no cycle of program order and reads-from, so a graph can be built event by event. One
//! fixed schedule runs each thread for as long as it can, and the search branches only on what
//! tells graphs apart:
//!
//! - a read sees one of the writes that are there, or is *postponed*: it refuses them all, and its
//!   thread waits for a later write;
//! - a store takes one of the places in modification order.
//!
//! A graph fixes each of those choices, so none is visited twice, and the memory needed is that of
//! one execution. As in dynamic partial-order reduction, a read is postponed only once some
//! execution has shown a later write that does not depend on it, or where the SC axiom could keep
//! every execution from showing one.
//!
//! If the write that a thread waits for never comes, the execution is a *dead end*. It is then *run
//! out* under a fair, sequentially consistent schedule. That frees what it owns, and tells a dead
//! end from a deadlock: no value is ever made up, so whatever fails there is a real failure.

mod access;
mod bound;
mod clock;
mod current;
mod execution;
mod fingerprint;
pub mod graph;
mod handover;
mod leaks;
mod limit;
mod op;
mod panics;
mod path;
mod plain;
mod refcount;
mod search;
mod seq_cst;
mod snapshot;
mod spurious;
mod strengthened;
mod threads;
mod wait_loop;

pub use access::{access, choose, fence, may_yield, note, read_and_write, store};
pub use current::{Object, create, suspend, with};
pub use execution::{Execution, Failure};
pub use handover::Handover;
pub use leaks::Tracked;
pub use limit::Limit;
pub use op::{Content, Guard, Op, QUEUED, Role, Site};
pub use panics::panicking;
pub use path::Script;
pub use plain::PlainAccess;
pub use refcount::RefCount;
pub use search::{LEAST_ROUNDS, Searched, Settings, search};
pub use spurious::wakes_spuriously;
pub use strengthened::Strengthened;
pub use threads::{Local, Status, join, spawn, yield_now};
pub use wait_loop::{Learned, Recording, Test, Use, addresses_of, frames_of_callers};
