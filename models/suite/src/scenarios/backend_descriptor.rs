//! The core's descriptor backend, blocking on an eventfd.

use corogate_check::platform;
use corogate_core::backend::Descriptor;
use corogate_harness::backend::BackendUnderTest;

use super::Scenario;

pub(super) fn scenario() -> Scenario {
    Scenario::of_backend(
        BackendUnderTest::blocking(|| Descriptor::blocking(platform::Descriptor::counter())),
        "backend-descriptor",
        "The dispatcher sleeps twice on an eventfd, through EINTR and EAGAIN, and closes it.",
    )
}
