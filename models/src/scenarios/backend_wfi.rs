//! The core's backend for a bare processor.

use corogate_core::backend::Wfi;

use super::Scenario;
use crate::AtomicU32;
use crate::backend::Port;

pub(super) fn scenario() -> Scenario {
    Port::on_interrupts(|interrupts| Wfi::new(AtomicU32::new("doorbell", 0), interrupts)).scenario(
        "backend-wfi",
        "The dispatcher sleeps twice in WFI, is woken by interrupt handlers, and closes.",
    )
}
