//! The core's backend for a bare processor.

use corogate_check::AtomicU32;
use corogate_core::backend::Wfi;
use corogate_harness::backend::BackendUnderTest;

use super::Scenario;

pub(super) fn scenario() -> Scenario {
    let backend = BackendUnderTest::on_interrupts(|interrupts| {
        Wfi::new(AtomicU32::new("doorbell", 0), interrupts)
    });
    Scenario::of_backend(
        backend,
        "backend-wfi",
        "The dispatcher sleeps twice in WFI, is woken by interrupt handlers, and closes.",
    )
}
