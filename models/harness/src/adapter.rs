//! The adapter's side of a scenario: frames that follow a plan, and its own record of every frame
//! and wait, against which the core's actions are judged.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use corogate_core::atomics::{Atomic, Ordering};
use corogate_core::{
    Action, ActionKind, End, Ending, Error, Executor, Frame, Outcome, Phase, Resumed, TaskId,
    WaitHandle,
};
use corogate_engine::runtime::{fail, note, reach};

use crate::fixture::Home;
use crate::names::FRAME_BASE;
use crate::property::{DESTROY_ONCE, HANDLE_FREE_CLOSE, NO_LOST_WAKE, ONE_OUTCOME};
use crate::sources::Sources;
use crate::{Core, Fixture, Wait, Word, must, outcome, reply};

/// One thing that a frame does. After the last, it returns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Act {
    Yield,
    /// Yields again and again, until this is the only task.
    YieldToOthers,
    /// Awaits a child frame with this plan.
    Await(Vec<Act>),
    Park(Wait),
    /// Reads a wait's outcome and retires the wait, without suspending.
    Finish(Wait),
    /// Suspends until a wake.
    Suspend,
    /// Suspends until a Relaxed look finds this count in the word.
    SuspendUntil(Word, u64),
    Panic(u64),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct LiveFrame {
    handle: Frame,
    plan: VecDeque<Act>,
    is_done: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Task {
    id: TaskId,
    /// Root first.
    chain: Vec<LiveFrame>,
    ending: Ending,
    parked_on: Option<Wait>,
    /// It was cancelled between two turns, and so may not run again.
    is_cancelled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct AdapterModel {
    tasks: Vec<Task>,
    /// Those that are not retired, each with the outcome that the owner has seen.
    waits: Vec<(Wait, Option<Outcome>)>,
    /// Those that were abandoned under a post, which has yet to be reported.
    abandoned: Vec<Wait>,
    waits_opened: u32,
}

impl AdapterModel {
    /// The lowest free handle: addresses are reused as soon as they can be.
    pub fn free_frame(&self) -> Frame {
        let is_free = |handle: &Frame| {
            !self.tasks.iter().flat_map(|task| &task.chain).any(|frame| frame.handle == *handle)
        };
        (FRAME_BASE + 1..).map(Frame).find(is_free).expect("the range has no end")
    }

    pub fn spawned(&mut self, id: TaskId, root: Frame, plan: Vec<Act>) {
        let chain = vec![LiveFrame { handle: root, plan: plan.into(), is_done: false }];
        self.tasks.push(Task {
            id,
            chain,
            ending: Ending::Complete,
            parked_on: None,
            is_cancelled: false,
        });
    }

    pub fn cancelled(&mut self, id: TaskId) {
        if let Some(task) = self.tasks.iter_mut().find(|task| task.id == id) {
            task.is_cancelled = true;
        }
    }

    pub fn next_wait_life(&self) -> u32 {
        self.waits_opened + 1
    }

    pub fn opened(&mut self, handle: WaitHandle) -> Wait {
        self.waits_opened = self.next_wait_life();
        let wait = Wait { handle, life: self.waits_opened };
        self.waits.push((wait, None));
        wait
    }

    pub fn first_wait(&self) -> Option<Wait> {
        self.waits.first().map(|(wait, _)| *wait)
    }

    /// The task that an action is for, once it is sure that the action names its deepest frame.
    fn task_of(&mut self, action: Action) -> &mut Task {
        let is_deepest = |task: &&mut Task| {
            task.id == action.task
                && task.chain.last().is_some_and(|last| last.handle == action.frame)
        };
        let (kind, frame) = (action.kind.name(), reply::frame(action.frame));
        self.tasks.iter_mut().find(is_deepest).unwrap_or_else(|| {
            fail(
                DESTROY_ONCE,
                format_args!("{kind} of {frame}, which is destroyed or not the deepest"),
            )
        })
    }

    /// As `task_of`, and the action must be the one that the frame's state calls for.
    fn perform(&mut self, action: Action) -> &mut Task {
        let task = self.task_of(action);
        let is_done = task.chain.last().is_some_and(|frame| frame.is_done);
        let is_due = match action.kind {
            ActionKind::CheckResume | ActionKind::Resume => {
                !is_done && task.ending == Ending::Complete && !task.is_cancelled
            }
            ActionKind::CheckDestroy | ActionKind::Destroy => is_done,
            ActionKind::PanicDestroy => !is_done && matches!(task.ending, Ending::Panic(_)),
            ActionKind::CancelDestroy => !is_done && !matches!(task.ending, Ending::Panic(_)),
        };
        if !is_due {
            let (kind, frame) = (action.kind.name(), reply::frame(action.frame));
            fail(DESTROY_ONCE, format_args!("{kind} of {frame}, whose state does not allow it"));
        }
        task
    }

    pub fn is_done(&mut self, action: Action) -> bool {
        self.perform(action).chain.last().is_some_and(|frame| frame.is_done)
    }

    fn begin_resume(&mut self, action: Action) {
        if let Some(wait) = self.perform(action).parked_on.take()
            && self.waits.contains(&(wait, None))
        {
            fail(
                ONE_OUTCOME,
                format_args!("the task that parked on {wait} runs before it has ended"),
            );
        }
    }

    /// Records a resume whose answer came from a script, and not from the frame's plan.
    #[cfg_attr(not(feature = "scripted"), expect(dead_code))]
    pub fn answered(&mut self, action: Action, why: Resumed) {
        self.begin_resume(action);
        let waits = self.waits.clone();
        let task = self.task_of(action);
        let frame = task.chain.last_mut().expect("it is the action's frame");
        frame.is_done = matches!(why, Resumed::Return | Resumed::Panic(_));
        match why {
            Resumed::Await(handle) => {
                task.chain.push(LiveFrame { handle, plan: VecDeque::new(), is_done: false });
            }
            Resumed::Park(handle) => {
                task.parked_on = waits.iter().map(|row| row.0).find(|wait| wait.handle == handle);
            }
            Resumed::Panic(value) => task.ending = Ending::Panic(value),
            _ => {}
        }
    }

    /// Runs a frame until it suspends. `finish` is the executor's `wait_finish`.
    pub fn resume(
        &mut self,
        fixture: &Fixture,
        action: Action,
        mut finish: impl FnMut(WaitHandle) -> Result<Outcome, Error>,
    ) -> Resumed {
        self.begin_resume(action);
        loop {
            let (is_alone, child) = (self.tasks.len() == 1, self.free_frame());
            let task = self.task_of(action);
            let frame = task.chain.last_mut().expect("it is the action's frame");
            let act = frame.plan.pop_front();
            frame.is_done = matches!(act, None | Some(Act::Panic(_)));
            match act {
                None => return Resumed::Return,
                Some(Act::Yield) => return Resumed::Yield,
                Some(Act::Suspend) => return Resumed::Suspend,
                Some(Act::YieldToOthers) if is_alone => {}
                Some(again @ Act::YieldToOthers) => {
                    frame.plan.push_front(again);
                    return Resumed::Yield;
                }
                Some(Act::Await(plan)) => {
                    task.chain.push(LiveFrame { handle: child, plan: plan.into(), is_done: false });
                    return Resumed::Await(child);
                }
                Some(Act::Park(wait)) => {
                    task.parked_on = Some(wait);
                    return Resumed::Park(wait.handle);
                }
                Some(Act::Finish(wait)) => {
                    self.retired(fixture, wait.handle, must(finish(wait.handle)))
                }
                Some(again @ Act::SuspendUntil(word, count)) => {
                    if word.load("task.look", Ordering::Relaxed) != count {
                        frame.plan.push_front(again);
                        return Resumed::Suspend;
                    }
                }
                Some(Act::Panic(value)) => {
                    task.ending = Ending::Panic(value);
                    return Resumed::Panic(value);
                }
            }
        }
    }

    pub fn destroy(&mut self, action: Action) {
        note(format_args!("destroys {}", reply::frame(action.frame)));
        let task = self.perform(action);
        task.chain.pop();
        if action.kind == ActionKind::CancelDestroy {
            (task.ending, task.parked_on) = (Ending::Cancel, None);
        }
    }

    pub fn ended(&mut self, end: End) {
        let is_over = |task: &Task| task.id == end.task && task.chain.is_empty();
        let Some(index) = self.tasks.iter().position(is_over) else {
            fail(DESTROY_ONCE, "a task's end is reported twice, or before its frames are destroyed")
        };
        let expected = self.tasks.remove(index).ending;
        if expected != end.ending {
            fail(
                DESTROY_ONCE,
                format_args!("a task that ended as {expected:?} is reported as {:?}", end.ending),
            );
        }
    }

    /// A wait was abandoned, and its reader was given `outcome` or told to expect a post.
    pub fn abandoned(&mut self, fixture: &Fixture, handle: WaitHandle, outcome: Option<Outcome>) {
        let Some(index) = self.waits.iter().position(|(wait, _)| wait.handle == handle) else {
            fail(ONE_OUTCOME, "a wait is abandoned after it was retired")
        };
        match (self.waits[index], outcome) {
            ((_, Some(_)), None) => fail(ONE_OUTCOME, "a wait loses the outcome that it had"),
            ((_, Some(_)), Some(outcome)) => self.retired(fixture, handle, outcome),
            ((wait, None), _) => {
                self.waits.remove(index);
                self.abandoned.push(wait);
                match outcome {
                    Some(outcome) => self.retired(fixture, handle, outcome),
                    None => reach(outcome::ABANDONED_UNDER_POST),
                }
            }
        }
    }

    /// A wait was retired, and its reader was given `outcome`.
    pub fn retired(&mut self, fixture: &Fixture, handle: WaitHandle, outcome: Outcome) {
        if let Some(index) = self.abandoned.iter().position(|wait| wait.handle == handle) {
            let wait = self.abandoned.remove(index);
            fixture.waits.ended(wait, outcome);
            return fixture.waits.retired(wait);
        }
        let Some(index) = self.waits.iter().position(|(wait, _)| wait.handle == handle) else {
            fail(ONE_OUTCOME, "a wait is retired twice")
        };
        let (wait, seen) = self.waits.remove(index);
        if seen != Some(outcome) {
            fail(
                ONE_OUTCOME,
                format_args!("{wait} ended as {seen:?}, but its reader sees {outcome:?}"),
            );
        }
        fixture.waits.retired(wait);
    }

    /// Compares the core with this model, after each call of the owner.
    pub fn audit(&mut self, fixture: &Fixture, core: &Core) {
        self.audit_outcomes(fixture, core);
        if self.tasks.iter().all(|task| task.chain.is_empty()) && core.pending_action().is_none() {
            let mut spy = FrameSpy(None);
            core.hash(&mut spy);
            if let Some(frame) = spy.0.map(reply::frame) {
                fail(
                    HANDLE_FREE_CLOSE,
                    format_args!("the core still stores the destroyed frame {frame}"),
                );
            }
        }
    }

    /// Records each outcome that is new, and holds the core to those that were seen before.
    pub fn audit_outcomes(&mut self, fixture: &Fixture, core: &Executor<Home, Sources>) {
        for (wait, seen) in &mut self.waits {
            match (*seen, core.wait_outcome(wait.handle)) {
                (None, Some(outcome)) => {
                    *seen = Some(outcome);
                    fixture.waits.ended(*wait, outcome);
                }
                (seen, now) if seen == now => {}
                (seen, now) => {
                    fail(ONE_OUTCOME, format_args!("{wait} ended as {seen:?} and then as {now:?}"))
                }
            }
        }
    }

    pub fn has_returned(&self, frame: Frame) -> bool {
        self.tasks
            .iter()
            .flat_map(|task| &task.chain)
            .any(|live| live.handle == frame && live.is_done)
    }

    pub fn audit_sleep(&self, executor: &Core) {
        let has_ended = |wait| !self.waits.contains(&(wait, None));
        let is_due = |task: &Task| task.parked_on.is_some_and(has_ended);
        if executor.ready_tasks().next().is_some() || self.tasks.iter().any(is_due) {
            fail(NO_LOST_WAKE, "the owner commits to sleep while a task can run");
        }
    }

    /// From a terminal close on, no frame may be left. From its confirm on, no wait may be open.
    pub fn audit_close(&self, phase: Phase) {
        if phase != Phase::Closed && self.tasks.iter().any(|task| !task.chain.is_empty()) {
            fail(DESTROY_ONCE, "the executor ends with a frame that was never destroyed");
        }
        let open = self.waits.iter().find(|(_, outcome)| outcome.is_none());
        if let Some((wait, _)) = open.filter(|_| phase != Phase::TerminalClosing) {
            fail(ONE_OUTCOME, format_args!("{wait} has no outcome after the confirm"));
        }
    }

    #[cfg_attr(not(feature = "scripted"), expect(dead_code))]
    pub fn has_abandoned(&self) -> bool {
        !self.abandoned.is_empty()
    }

    pub fn audit_abandoned(&self) {
        if let Some(wait) = self.abandoned.first() {
            fail(ONE_OUTCOME, format_args!("the post to the abandoned {wait} is never reported"));
        }
    }

    pub fn audit_end(&self) {
        if !self.tasks.is_empty() {
            fail(DESTROY_ONCE, "the executor has ended, and a task's end was never reported");
        }
    }
}

/// `Hash` covers every stored field, so hashing the core shows each number that it holds.
struct FrameSpy(Option<Frame>);

impl Hasher for FrameSpy {
    fn finish(&self) -> u64 {
        0
    }

    fn write(&mut self, bytes: &[u8]) {
        let number = match bytes.len() {
            4 => bytes.try_into().map(|bytes| u32::from_ne_bytes(bytes) as usize).ok(),
            _ => bytes.try_into().map(usize::from_ne_bytes).ok(),
        };
        let frames = FRAME_BASE..FRAME_BASE + 0x1000;
        self.0 = self.0.or(number.filter(|number| frames.contains(number)).map(Frame));
    }
}
