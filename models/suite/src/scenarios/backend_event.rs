//! The core's event backend, on the kind of event that keeps least.

use corogate_check::{AtomicU32, platform};
use corogate_core::backend::Event;
use corogate_harness::backend::BackendUnderTest;

use super::Scenario;

pub(super) fn scenario() -> Scenario {
    Scenario::of_backend(
        BackendUnderTest::blocking(|| {
            Event::new(AtomicU32::new("doorbell", 0), platform::Event::edge())
        }),
        "backend-event",
        "The dispatcher sleeps twice on an edge-triggered event, and closes.",
    )
}
