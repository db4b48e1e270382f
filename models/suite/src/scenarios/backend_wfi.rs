//! The core's backend for a bare processor.

use corogate_core::backend::Wfi;

use super::{Scenario, Sizes};
use corogate_check::AtomicU32;
use corogate_harness::backend::BackendUnderTest;

pub(super) fn scenario() -> Scenario {
    let backend = BackendUnderTest::on_interrupts(|interrupts| Wfi::new(AtomicU32::new("doorbell", 0), interrupts));
    let scenario = Scenario::of_backend(backend, 
        "backend-wfi",
        "The dispatcher sleeps twice in WFI, is woken by interrupt handlers, and closes.",
    );
    // Each further handler makes some fifty times the states, where a thread makes ten.
    let smaller = |sizes| Sizes { unfused: [1, 2, 2], fused: [2, 3, 3], ..sizes };
    Scenario { sizes: scenario.sizes.map(smaller), ..scenario }
}
