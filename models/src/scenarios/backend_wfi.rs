//! The core's backend for a bare processor.

use corogate_core::backend::Wfi;

use super::{Scenario, Sizes};
use crate::AtomicU32;
use crate::backend::Port;

pub(super) fn scenario() -> Scenario {
    let port = Port::on_interrupts(|interrupts| Wfi::new(AtomicU32::new("doorbell", 0), interrupts));
    let scenario = port.scenario(
        "backend-wfi",
        "The dispatcher sleeps twice in WFI, is woken by interrupt handlers, and closes.",
    );
    // Each further handler makes some fifty times the states, where a thread makes ten.
    let smaller = |sizes| Sizes { unfused: [1, 2, 2], fused: [2, 3, 3], ..sizes };
    Scenario { sizes: scenario.sizes.map(smaller), ..scenario }
}
