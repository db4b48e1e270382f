//! The core's event backend, on the kind of event that keeps least.

use corogate_core::backend::Event;

use super::Scenario;
use crate::backend::Port;
use crate::{AtomicU32, platform};

pub(super) fn scenario() -> Scenario {
    Port::blocking(|| Event::new(AtomicU32::new("doorbell", 0), platform::Event::edge())).scenario(
        "backend-event",
        "The dispatcher sleeps twice on an edge-triggered event, and closes.",
    )
}
