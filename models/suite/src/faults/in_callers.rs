//! Faults in a producer, a backend or an adapter, and models of a core that is wrong in its
//! private state.

use std::time::Duration;

use corogate_core::atomics::Ordering::Relaxed;
use corogate_core::backend::{Progress, SystemError};
use corogate_core::{Action, Error, Notified, Phase, Post, Resumed, Step, TaskId, WaitHandle};
use corogate_engine::op::{Effect, LocationId, Op};
use corogate_engine::runtime::{note_planted, perform};
use corogate_harness::{Callers, Core, Fixture, Gate, Layout, Wait};

#[track_caller]
fn plant(site: &'static str, word: LocationId, effect: Effect) -> u64 {
    perform(Op { planted: true, ..Op::new(effect, Some(word), site, Relaxed) })
}

pub(super) struct SkipsUnadmitted;

impl Callers for SkipsUnadmitted {
    fn join_callers(&self, _: &Fixture) {
        note_planted("does not join its callers", None);
    }
}

struct ForgetfulDoorbell(LocationId);

pub(super) fn forgetful_doorbell(layout: &Layout) -> Box<dyn Callers> {
    Box::new(ForgetfulDoorbell(layout.word("doorbell")))
}

impl Callers for ForgetfulDoorbell {
    fn wait(
        &self,
        wait: &dyn Fn() -> Result<Progress, SystemError>,
    ) -> Result<Progress, SystemError> {
        note_planted("forgets earlier rings", None);
        plant("doorbell.forget", self.0, Effect::Swap(0));
        wait()
    }
}

pub(super) struct RequestsFirst;

impl Callers for RequestsFirst {
    fn notify(&self, fixture: &Fixture, wait: Wait, value: u64, gate: Gate) -> Notified {
        note_planted("requests before it posts", None);
        let request = fixture.request(gate);
        let post = fixture.post(wait, value, true);
        Notified { post, request: (post == Post::Posted).then_some(request) }
    }
}

/// Each wait's word, and the bits of its generation.
struct IgnoresGeneration(Vec<LocationId>, u64);

pub(super) fn ignores_generation(layout: &Layout) -> Box<dyn Callers> {
    Box::new(IgnoresGeneration(layout.all("wait"), layout.mask("wait", "gen")))
}

impl Callers for IgnoresGeneration {
    fn post(&self, fixture: &Fixture, wait: WaitHandle, value: u64) -> Post {
        let Self(words, mask) = self;
        let Some(&word) = words.get((wait.slot as usize).wrapping_sub(1)) else {
            return fixture.inbox.post(wait, value);
        };
        let current =
            (plant("wait.borrow-generation", word, Effect::Load) & mask) >> mask.trailing_zeros();
        fixture.inbox.post(WaitHandle { generation: current as u32, ..wait }, value)
    }
}

pub(super) struct RetriesDestroy;

impl Callers for RetriesDestroy {
    fn destroy(&self, core: &Core, destroy: &mut dyn FnMut()) {
        destroy();
        if core.task_count() == 1 && core.should_yield() {
            note_planted("sees a request and retries", None);
            destroy();
        }
    }
}

pub(super) struct AcceptsStaleDestroy;

impl Callers for AcceptsStaleDestroy {
    fn destroyed(&self, core: &mut Core, action: Action) -> Result<Step, Error> {
        if core.phase() == Phase::TerminalClosing {
            note_planted("commits a repeated `destroyed`", None);
            return Ok(Step::TerminalClose);
        }
        core.destroyed(action)
    }
}

pub(super) struct KeepsHandle;

impl Callers for KeepsHandle {
    fn destroyed(&self, core: &mut Core, action: Action) -> Result<Step, Error> {
        let step = core.destroyed(action)?;
        if step == Step::TerminalClose {
            note_planted("keeps the root frame", None);
            core.extra = Some((action.task, action.frame));
        }
        Ok(step)
    }
}

/// Passes over every other ready task, which is the same as putting the yielder first.
pub(super) struct YieldsToFront;

impl Callers for YieldsToFront {
    fn resumed(&self, core: &mut Core, action: Action, why: Resumed) -> Result<Step, Error> {
        let step = core.resumed(action, why)?;
        core.extra = (why == Resumed::Yield).then_some((action.task, action.frame));
        Ok(step)
    }

    fn next(&self, core: &mut Core) -> Result<Option<Action>, Error> {
        loop {
            match (core.next_action()?, core.extra) {
                (Some(check), Some((first, _))) if check.task != first => {
                    note_planted("passes over a ready task", None);
                    let resume = core.checked(check, false)?;
                    let _ = core.resumed(resume, Resumed::Yield)?;
                }
                (next, _) => return Ok(next),
            }
        }
    }
}

pub(super) struct RefusalMutates;

impl Callers for RefusalMutates {
    fn resumed(&self, core: &mut Core, action: Action, why: Resumed) -> Result<Step, Error> {
        core.resumed(action, why).inspect_err(|_| {
            note_planted("moves the task on although it refuses", None);
            let _ = core.checked(action, false);
        })
    }
}

pub(super) struct IgnoresDeadline;

impl Callers for IgnoresDeadline {
    fn wait_for(&self, fixture: &Fixture, _: Duration) -> Result<Progress, SystemError> {
        note_planted("ignores the timeout", None);
        fixture.backend.wait()
    }
}

pub(super) struct SkipsReadyTask;

impl Callers for SkipsReadyTask {
    fn cancel(&self, core: &mut Core, task: TaskId) -> Result<(), Error> {
        if core.ready_tasks().any(|ready| ready == task) {
            note_planted("leaves a ready task alone", None);
            return Ok(());
        }
        core.cancel(task)
    }
}
