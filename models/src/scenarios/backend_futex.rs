//! The core's futex backend, with only the system calls modelled.

use corogate_core::backend::Futex;

use super::Scenario;
use crate::backend::Port;
use crate::{AtomicU32, platform};

pub(super) fn scenario() -> Scenario {
    let port = Port::blocking(|| {
        let word = AtomicU32::new("doorbell", 0);
        Futex::new(word, platform::Futex::on(word))
    });
    port.scenario("backend-futex", "The dispatcher sleeps twice on a futex, and closes.")
}
