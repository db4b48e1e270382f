//! The core's descriptor backend in its hardest setting: a pipe that fills up, in a host's
//! edge-triggered loop.

use corogate_check::platform;
use corogate_check::platform::{DescriptorCalls, Errno, Event, EventCalls, Pause};
use corogate_core::backend::Descriptor;
use corogate_engine::runtime::fail;
use corogate_harness::backend::BackendUnderTest;
use corogate_harness::property::NO_TOUCH_AFTER_RELEASE;

use super::Scenario;

pub(super) fn scenario() -> Scenario {
    let backend = BackendUnderTest::hosted(|| {
        let (pipe, edge) = (platform::Descriptor::pipe(1), Event::sticky());
        (Descriptor::hosted(Watched { pipe, edge }), move || edge.wait())
    });
    Scenario::of_backend(
        backend,
        "backend-epoll",
        "The dispatcher returns twice to an edge-triggered loop that watches its pipe, and closes.",
    )
}

/// The host watches it until it is dropped, which is after the run. Only a write that finds room makes an edge.
struct Watched {
    pipe: platform::Descriptor,
    edge: Event,
}

impl DescriptorCalls for Watched {
    #[track_caller]
    fn write(&self) -> Result<(), Errno> {
        self.pipe.write()?;
        self.edge.signal();
        Ok(())
    }

    #[track_caller]
    fn read(&self) -> Result<(), Errno> {
        self.pipe.read()
    }

    #[track_caller]
    fn poll(&self) -> Result<(), Errno> {
        self.pipe.poll()
    }

    fn close(&self) {
        fail(NO_TOUCH_AFTER_RELEASE, "the descriptor is closed while the host still watches it");
    }
}

impl Pause for Watched {
    fn pause(&self) {}

    fn retry<T>(&self, attempt: impl Fn() -> Option<T>) -> T {
        self.pipe.retry(attempt)
    }
}
