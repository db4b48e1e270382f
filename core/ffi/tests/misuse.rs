//! The `ffi` fuzz target's logic, on seeded inputs.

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
    let all = Status::TasksLeft as i32..=Status::AlreadyQuiesced as i32;
    let missed: Vec<_> = all.filter(|status| !seen.contains(status)).collect();
    // One needs 2^44 generations, and the other a defect.
    assert_eq!(missed, [Status::WornOut as i32, Status::Internal as i32]);
}
