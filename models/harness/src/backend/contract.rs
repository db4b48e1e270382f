//! Stands between the dispatcher and a backend, and judges each call.

use std::sync::Arc;
use std::time::Duration;

use corogate_core::Backend;
use corogate_core::backend::{Progress, SystemError};
use corogate_engine::model::{Ghost, Violation};
use corogate_engine::op::{Block, LocationId};
use corogate_engine::runtime::{
    Ban, banning_waits, block_on, earlier_ops, event, fail, reach, refuse, wait_set,
};

pub(super) const RING_NEVER_BLOCKS: &str = "ring-never-blocks";
pub(super) const WAIT_NEVER_GIVES_UP: &str = "wait-never-gives-up";
pub(super) const JOIN_ENDS: &str = "join-ends";

/// Outcomes that show that the search has put the backend to the test.
pub(super) const RING_BEFORE_WAIT: &str = "a ring ended while no wait was under way";
pub(super) const RING_OUTLASTS_SLEEP: &str = "a ring was still under way at the next ring";
pub(super) const RING_DURING_JOIN: &str = "a ring was still under way at the join";
pub(super) const RELEASED: &str = "the doorbell was released";
pub(super) const JOINED_LATER: &str = "the join answered later";

/// The bits of the ghost word: a wait is under way, and the count of rings under way.
const WAITING: u64 = 1;
const RINGING: u64 = 2;

pub(super) type Host = Box<dyn Fn() + Send + Sync>;

pub(super) struct Contract {
    pub backend: Box<dyn Backend + Send + Sync>,
    /// What the host does when `wait` has answered `Later`.
    pub host: Option<Host>,
    pub marks: LocationId,
}

impl Contract {
    /// Changes the ghost word, and reaches the outcome that `change` names.
    fn mark(&self, change: fn(u64) -> (u64, Option<&'static str>)) {
        let word = self.marks;
        event(move |ghost| {
            let (marks, outcome) = change(ghost.get(word));
            ghost.set(word, marks);
            if let Some(outcome) = outcome {
                ghost.reach(outcome);
            }
            Ok(())
        });
    }
}

/// Breaks `property` if `code` has to wait. `message` is completed by "on …".
fn without_waiting<T>(
    property: &'static str,
    message: &'static str,
    code: impl FnOnce() -> T,
) -> T {
    let judge = move |_: &Ghost<'_>, what: &str| {
        Err(Violation { property, message: format!("{message} on {what}") })
    };
    banning_waits(Ban { name: property, judge: Arc::new(judge) }, code)
}

impl Backend for Contract {
    fn ring(&self) {
        self.mark(|marks| (marks + RINGING, (marks >= RINGING).then_some(RING_OUTLASTS_SLEEP)));
        without_waiting(RING_NEVER_BLOCKS, "`ring` waits", || self.backend.ring());
        self.mark(|marks| (marks - RINGING, (marks & WAITING == 0).then_some(RING_BEFORE_WAIT)));
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        self.mark(|marks| (marks | WAITING, None));
        let progress = self.backend.wait().unwrap_or_else(|SystemError(code)| {
            let message = format_args!("`wait` gives up with code {code}, and could have gone on");
            fail(WAIT_NEVER_GIVES_UP, message)
        });
        match (progress, &self.host) {
            (Progress::Now, _) => {}
            (Progress::Later, Some(host)) => host(),
            (Progress::Later, None) => refuse(
                "`wait` answers `Later`, so the check needs a host: use `Check::hosted_backend`",
            ),
        }
        self.mark(|marks| (marks & !WAITING, None));
        Ok(progress)
    }

    fn wait_for(&self, timeout: Duration) -> Result<Progress, SystemError> {
        self.backend.wait_for(timeout)
    }

    fn join(&self) -> Progress {
        self.mark(|marks| (marks, (marks >= RINGING).then_some(RING_DURING_JOIN)));
        let first = earlier_ops(<[_]>::len);
        let progress = self.backend.join();
        if progress == Progress::Later {
            reach(JOINED_LATER);
            // Asking again is futile until something that it looked at has changed.
            if let Some(unchanged) = earlier_ops(|ops| wait_set(&ops[first..])) {
                block_on("the backend's join", Block { unchanged, stuck: Some(JOIN_ENDS) });
            }
        }
        progress
    }

    fn pause(&self) -> Progress {
        let message = "`pause` must return without a ring, and waits";
        without_waiting(JOIN_ENDS, message, || self.backend.pause())
    }

    fn release(&self) {
        self.backend.release();
        reach(RELEASED);
    }
}
