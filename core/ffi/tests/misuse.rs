//! The `ffi` fuzz target's logic, on seeded inputs.

#![cfg(feature = "misuse")]

use std::collections::BTreeSet;
use std::iter::repeat_with;

use corogate_ffi::{Status, misuse};

#[test]
fn seeded_misuse_is_refused_and_reaches_every_status() {
    let mut seen = BTreeSet::new();
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let bytes: Vec<_> = repeat_with(|| random.u8(..)).take(1500).collect();
        let run = std::panic::catch_unwind(|| misuse::run(&bytes));
        seen.extend(run.unwrap_or_else(|_| panic!("seed {seed}")).into_iter().map(|it| it as i32));
    }
    let all = Status::TooManyPins as i32..=Status::Pending as i32;
    let missed: Vec<_> = all.filter(|status| !seen.contains(status)).collect();
    // These need 2^18 pins, 2^44 generations, a defect, and a second thread.
    let unreached = [Status::TooManyPins, Status::WornOut, Status::Internal, Status::Pending];
    assert_eq!(missed, unreached.map(|status| status as i32));
}
