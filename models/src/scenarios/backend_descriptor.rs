//! The core's descriptor backend, blocking on an eventfd.

use corogate_core::backend::Descriptor;

use super::Scenario;
use crate::backend::Port;
use crate::platform;

pub(super) fn scenario() -> Scenario {
    Port::blocking(|| Descriptor::blocking(platform::Descriptor::counter())).scenario(
        "backend-descriptor",
        "The dispatcher sleeps twice on an eventfd, through EINTR and EAGAIN, and closes it.",
    )
}
