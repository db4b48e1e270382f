//! The checks that a run is made of: how they are chosen, split over machines, and run.

mod actors;
mod calls;
mod futures;
pub mod job;
pub mod select;
pub mod shard;
