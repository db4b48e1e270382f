//! The workloads that `benches/ratios` compares. Each returns the processor time of one
//! operation in nanoseconds, with its set-up and a warm-up left out. Linux only.

pub mod actions;
pub mod footprint;
pub mod hosts;
mod meter;
pub mod polled;
pub mod sleeping;

/// The task that each task wakes: one cycle through all, in a seeded random order, so that no
/// prefetcher can guess it.
fn relay_order(tasks: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut next: Vec<u32> = (0..tasks as u32).collect();
    // Sattolo's shuffle, which makes a single cycle.
    for last in (1..tasks).rev() {
        next.swap(last, random.usize(..last));
    }
    next
}
