//! The core's futex backend, with only the system calls modelled.

use corogate_check::{AtomicU32, platform};
use corogate_core::backend::Futex;
use corogate_harness::backend::BackendUnderTest;

use super::Scenario;

pub(super) fn scenario() -> Scenario {
    let backend = BackendUnderTest::blocking(|| {
        let word = AtomicU32::new("doorbell", 0);
        Futex::new(word, platform::Futex::on(word))
    });
    Scenario::of_backend(
        backend,
        "backend-futex",
        "The dispatcher sleeps twice on a futex, and closes.",
    )
}
