//! The driver's calls, split into the steps between which a producer can act.
//!
//! With no producer in between, the steps of a call do what the whole call does.

use std::collections::VecDeque;

use crate::{Action, Handle, Life, Phase, Refusal, Spec};

/// A call of the driver that takes more than one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DriverCall {
    /// [`Spec::poll`]
    Poll,
    /// [`Spec::prepare_sleep`]. Afterwards [`Spec::phase`] tells whether it committed.
    PrepareSleep,
    /// [`Spec::wake`]
    Wake,
    /// [`Spec::begin_close`]
    BeginClose,
    /// [`Spec::begin_teardown`]
    BeginTeardown,
    /// [`Spec::destroyed`], which has further steps if it begins the terminal close.
    Destroyed(Action),
    /// All of [`Spec::wait_abandon`] that a producer can notice. Follow it with
    /// [`Spec::skip_next_poll`] and that call.
    Abandon(Handle),
}

/// What is left of a [`DriverCall`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Steps(VecDeque<Part>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Part {
    /// The due tasks, and then the posts.
    DrainPosts,
    DrainOnlyPosts,
    TakeWakes,
    DrainTimers,
    /// Lets the next wake of this task slot in.
    Rearm(u32),
    Acknowledge,
    ArmIdle,
    CommitSleep,
    LeaveIdle,
    /// Turns requests and pins away. One that is published stays until the acknowledge.
    ShutGate,
    ShutWait(Handle),
    ShutWaker(u32),
}

const DRAIN: [Part; 2] = [Part::DrainPosts, Part::TakeWakes];
/// No time passes during a call, so the first drain finds every timer.
const POLL: [Part; 6] =
    [DRAIN[0], DRAIN[1], Part::DrainTimers, Part::Acknowledge, DRAIN[0], DRAIN[1]];

impl Steps {
    /// Whether the call has ended.
    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }
}

impl Spec {
    /// Takes a call's first step, which decides whether it is refused.
    pub fn begin(&mut self, call: DriverCall) -> Result<Steps, Refusal> {
        let mut parts = VecDeque::new();
        match call {
            DriverCall::Poll => {
                self.require_between_tasks()?;
                parts.extend(POLL);
            }
            DriverCall::PrepareSleep => {
                self.require_between_tasks()?;
                parts.extend(POLL);
                parts.push_back(Part::ArmIdle);
            }
            DriverCall::Wake => {
                self.leave_sleep()?;
                parts.extend(POLL);
            }
            DriverCall::BeginClose => {
                self.require_closable()?;
                self.bound_gate().life = Life::Closing;
                self.phase = Phase::Closing;
                parts.extend(self.shutting_sources());
            }
            DriverCall::BeginTeardown => {
                self.require_between_tasks()?;
                self.phase = Phase::Closing;
                parts.extend(self.forcing_close());
            }
            DriverCall::Destroyed(action) => {
                if self.destroy_frame(action)? == crate::Step::TerminalClose {
                    parts.extend(self.forcing_close());
                }
            }
            DriverCall::Abandon(wait) => {
                if self.begin_abandon(wait)? {
                    parts.push_back(Part::DrainOnlyPosts);
                }
            }
        }
        if self.expired.is_empty() {
            parts.retain(|part| *part != Part::DrainTimers);
        }
        // Only the owner makes wakers, so without one no wake can come during the call.
        if self.wakeable.is_empty() && self.woken.is_empty() && self.claims == 0 {
            parts.retain(|part| *part != Part::TakeWakes);
        }
        Ok(Steps(parts))
    }

    /// Takes the next step of a call, if it has one.
    pub fn step(&mut self, steps: &mut Steps) {
        let Steps(left) = steps;
        let Some(part) = left.pop_front() else { return };
        match part {
            Part::DrainPosts => {
                self.drain_due();
                self.drain_posts();
            }
            Part::DrainOnlyPosts => self.drain_posts(),
            Part::DrainTimers => self.drain_timers(),
            Part::TakeWakes => {
                for slot in self.take_wakes().into_iter().rev() {
                    left.push_front(Part::Rearm(slot));
                }
            }
            Part::Rearm(slot) => self.rearm(slot),
            Part::Acknowledge => self.acknowledge_bound(),
            Part::ArmIdle => {
                if self.may_sleep() {
                    self.bound_gate().idle_armed = true;
                    left.extend(DRAIN);
                    left.push_back(Part::CommitSleep);
                }
            }
            Part::CommitSleep => {
                if self.may_sleep() {
                    self.phase = Phase::Asleep;
                } else {
                    left.push_back(Part::LeaveIdle);
                }
            }
            Part::LeaveIdle => self.bound_gate().idle_armed = false,
            Part::ShutGate => self.bound_gate().life = Life::Closing,
            Part::ShutWait(wait) => self.waits.live(wait).life = Life::Closing,
            Part::ShutWaker(slot) => _ = self.wakeable.remove(&slot),
        }
    }

    /// Makes the coming [`next_task`](Self::next_task) leave out its poll, or the coming
    /// [`wait_abandon`](Self::wait_abandon) its drain, which was made in steps.
    pub fn skip_next_poll(&mut self) {
        self.skips_poll = true;
    }

    fn may_sleep(&mut self) -> bool {
        self.has_nothing_to_do() && !self.bound_gate().requested
    }

    fn forcing_close(&self) -> impl Iterator<Item = Part> {
        [Part::ShutGate].into_iter().chain(POLL).chain(self.shutting_sources())
    }

    /// The waits and then the wakers, each in the order of their slots.
    fn shutting_sources(&self) -> impl Iterator<Item = Part> {
        let open = self.waits.iter().filter(|(_, wait)| wait.life == Life::Active);
        let wakers = self.wakeable.iter().copied().map(Part::ShutWaker);
        open.map(|(wait, _)| Part::ShutWait(wait)).chain(wakers)
    }
}
