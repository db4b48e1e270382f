//! The scenarios' own doorbell, and the checks around any doorbell.

use std::time::Duration;

use corogate_core::Backend;
use corogate_core::atomics::Ordering::{Acquire, Relaxed, Release};
use corogate_core::atomics::{Atomic, Field};
use corogate_core::backend::{Progress, SystemError};

use super::property::NO_TOUCH_AFTER_RELEASE;
use super::{Gate, World};
use crate::model::{Block, Word, block_on, ensure, event, note};

pub(super) const TOUCHED_LATE: &str = "a producer rings the doorbell after it was freed";

/// One word that keeps a ring, and orders no more than the backend contract asks.
pub(super) struct Doorbell(Word);

impl Doorbell {
    pub fn new() -> Self {
        Self(Word::new("doorbell", 0, &[Field::flag("Rung", 1)], 32, 0))
    }
}

impl Backend for Doorbell {
    fn ring(&self) {
        self.0.swap("doorbell.ring", 1, Release);
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        block_on("the doorbell", Block { unchanged: vec![(self.0.0, 0)], stuck: None });
        self.0.swap("doorbell.reset", 0, Acquire);
        Ok(Progress::Now)
    }

    fn wait_for(&self, _: Duration) -> Result<Progress, SystemError> {
        self.0.swap("doorbell.reset", 0, Acquire);
        Ok(Progress::Now)
    }

    fn pause(&self) -> Progress {
        Progress::Now
    }

    fn release(&self) {
        // Under weak memory this can miss a ring, unless the join has ordered the ring before it.
        let (word, seen) = (self.0.0, self.0.load("doorbell.free", Relaxed));
        event(move |ghost| {
            let message = "nothing orders a producer's ring before the doorbell is freed";
            ensure(ghost.get(word) == seen, NO_TOUCH_AFTER_RELEASE, message)
        });
    }
}

impl World {
    /// What a producer does when it has heard idle-wake.
    pub(super) fn ring(&self, gate: Gate) {
        self.gates.heard_idle_wake(gate);
        let freed = self.doorbell_freed;
        event(move |ghost| ensure(ghost.get(freed) == 0, NO_TOUCH_AFTER_RELEASE, TOUCHED_LATE));
        self.backend.ring();
    }

    pub(super) fn free_doorbell(&self) {
        self.backend.release();
        note("frees the doorbell");
        self.mark_doorbell(true);
    }

    pub(super) fn mark_doorbell(&self, is_freed: bool) {
        let freed = self.doorbell_freed;
        event(move |ghost| {
            ghost.set(freed, is_freed.into());
            Ok(())
        });
    }
}
