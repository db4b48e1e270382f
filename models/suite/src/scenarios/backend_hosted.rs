//! The core's backend for a host's event loop, with a join that takes a turn of that loop.

use std::sync::atomic::Ordering::Relaxed;

use corogate_check::AtomicBool;
use corogate_check::platform::{Event, EventCalls};
use corogate_core::Backend;
use corogate_core::backend::{Hosted, Progress, SystemError};
use corogate_harness::backend::BackendUnderTest;

use super::Scenario;

pub(super) fn scenario() -> Scenario {
    let backend = BackendUnderTest::hosted(|| {
        let (turn, unregistered) = (Event::sticky(), AtomicBool::new("unregistered", false));
        (SlowJoin { hosted: Hosted(move || turn.signal()), unregistered }, move || turn.wait())
    });
    Scenario::of_backend(
        backend.joining_later(),
        "backend-hosted",
        "The dispatcher returns twice to a host's event loop, and its join is answered later.",
    )
}

struct SlowJoin<F> {
    hosted: Hosted<F>,
    unregistered: AtomicBool,
}

impl<F: Fn()> Backend for SlowJoin<F> {
    fn ring(&self) {
        self.hosted.ring();
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        self.hosted.wait()
    }

    fn join(&self) -> Progress {
        if self.unregistered.swap(true, Relaxed) { self.hosted.join() } else { Progress::Later }
    }

    fn pause(&self) -> Progress {
        self.hosted.pause()
    }
}
