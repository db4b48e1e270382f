//! What frames, producers and the host do, and what the spec makes of it.

use std::time::Duration;

use corogate_spec::{Handle, Life, Outcome, Post, Refusal, Request, Resumed, Spec, TaskId};

use super::reference::{Exit, Reference, Stage};
use super::{Deed, Entry, SOURCES, told};

/// Each may do all that the one before it may.
#[derive(Clone, Copy)]
pub(super) enum Caller {
    Producer,
    Frame,
    Host,
}

fn parts(handle: Handle) -> (u32, u32) {
    (handle.slot, handle.generation)
}

/// Choosing.
impl Reference {
    /// Starts a run with a few tasks.
    pub fn begin(&mut self) {
        self.perform(Deed::Start);
        for _ in 0..self.dice.u32(..4) {
            let root = self.new_frame();
            self.perform(Deed::Spawn(root));
        }
        let (main, fatal_panics) = (self.some_task() * self.dice.u64(..2), self.dice.bool());
        self.perform(Deed::Policy { main, fatal_panics });
    }

    pub fn deeds(&mut self, caller: Caller) {
        while !self.is_tired() && self.dice.u32(..5) < 3 {
            let deed = self.choose_deed(caller);
            self.perform(deed);
        }
    }

    fn choose_deed(&mut self, caller: Caller) -> Deed {
        let (wait, task) = (recent(&mut self.dice, &self.waits), self.some_task());
        match self.dice.u32(..64) {
            0 if self.one_in(2) => return Deed::NotifyStop,
            1..4 => {
                let millis = self.dice.u64(..4).checked_sub(1);
                return Deed::Deadline { source: self.dice.usize(..SOURCES), millis };
            }
            _ if matches!(caller, Caller::Producer) => {}
            4 if self.one_in(2) => return Deed::StopRun,
            5..7 => return Deed::KeepAlive(self.dice.bool()),
            7..10 => return Deed::Cancel(task),
            10..13 => return Deed::WaitAbandon(wait),
            _ => {}
        }
        match self.dice.u32(..[12, 29, 32][caller as usize]) {
            0..3 => Deed::Notify(wait, self.dice.u64(..3) << 32 | self.dice.u64(..9)),
            3..6 => Deed::NotifyWake(recent(&mut self.dice, &self.wakers)),
            6 => Deed::Request,
            7 => Deed::Pin,
            8 => Deed::Unpin,
            9..12 => {
                // After the shut, only the last drain is left, and it has nobody to wake.
                let is_open = self.spec.gate(self.gate).is_some_and(|it| it.life == Life::Active);
                Deed::Send { source: self.dice.usize(..SOURCES), task: task * u64::from(is_open) }
            }
            12 => Deed::Spawn(self.new_frame()),
            13..16 => Deed::Waker(task),
            16 => Deed::WakeTask(task),
            17..19 => Deed::WaitOpen,
            19..21 => Deed::WaitClose(wait),
            21..23 => Deed::WaitQuiesce(wait),
            23 => Deed::WaitTake(wait),
            24 => Deed::WaitRetire(wait),
            25..=27 => Deed::WaitFinish(wait),
            29 if self.one_in(2) => Deed::Stop,
            30 if (self.spec.bound().is_some() || self.is_closing) && self.one_in(4) => Deed::Start,
            31 if self.one_in(2) => Deed::RivalBinds,
            _ => Deed::ShouldYield,
        }
    }

    pub fn choose_suspension(&mut self) -> Resumed {
        match self.dice.u32(..16) {
            _ if self.is_tired() => Resumed::Return,
            0..5 => Resumed::Yield,
            5..7 => Resumed::Await(self.new_frame()),
            7..9 => Resumed::Suspend,
            9..12 => {
                self.perform(Deed::WaitOpen);
                let wait = recent(&mut self.dice, &self.waits);
                let is_free =
                    self.spec.wait(wait).is_some_and(|it| it.parked.is_none() && !it.consumed);
                if is_free || self.one_in(8) { Resumed::Park(wait) } else { Resumed::Yield }
            }
            12 => Resumed::Panic(self.dice.u64(..9)),
            _ => Resumed::Return,
        }
    }

    fn new_frame(&mut self) -> u64 {
        self.frames += 1;
        self.frames
    }

    /// One of the last few, or 0.
    fn some_task(&mut self) -> u64 {
        self.tasks.saturating_sub(self.dice.u64(..3))
    }
}

fn recent(dice: &mut fastrand::Rng, handles: &[Handle]) -> Handle {
    let handle = handles.iter().rev().take(1 + dice.usize(..3)).next_back();
    handle.copied().unwrap_or(Handle { slot: 1, generation: 1 })
}

/// Doing.
impl Reference {
    pub fn perform(&mut self, deed: Deed) {
        let (spec, gate) = (&mut self.spec, self.gate);
        let result = match deed {
            Deed::Notify(wait, value) => self.notify(|spec| spec.post(wait, value)),
            Deed::NotifyWake(waker) => self.notify(|spec| spec.post_wake(waker)),
            Deed::Request => self.follow(Post::Posted),
            Deed::NotifyStop => {
                let heard = spec.stop(gate);
                format!("Posted, Some({heard:?}), {} rings", u32::from(heard == Request::IdleWake))
            }
            Deed::Deadline { source, millis } => {
                self.channels[source].timeout = millis.map(Duration::from_millis);
                String::new()
            }
            Deed::Cancel(task) => told(spec.cancel(TaskId(task))),
            Deed::KeepAlive(keep_alive) => {
                spec.set_keep_alive(keep_alive);
                String::new()
            }
            Deed::StopRun => {
                spec.stop_run();
                String::new()
            }
            Deed::WaitAbandon(wait) => told(spec.wait_abandon(wait)),
            Deed::Pin => told(spec.pin(gate)),
            Deed::Unpin => told(spec.unpin(gate)),
            Deed::Send { source, task } => {
                self.channels[source].tasks.push(task);
                String::new()
            }
            Deed::Spawn(_) | Deed::WaitOpen if self.is_closing => told(Err::<(), ()>(())),
            Deed::Spawn(root) => told(spec.spawn(root).map(|task| self.tasks = task.0)),
            Deed::Waker(task) => {
                told(spec.wake_handle(TaskId(task)).inspect(|it| self.wakers.push(*it)).map(parts))
            }
            Deed::WakeTask(task) => told(spec.wake_task(TaskId(task))),
            Deed::WaitOpen => told(spec.wait_open().inspect(|it| self.waits.push(*it)).map(parts)),
            Deed::WaitClose(wait) => told(spec.wait_close(wait)),
            Deed::WaitQuiesce(wait) => told(spec.wait_quiesce(wait)),
            Deed::WaitTake(wait) => told(spec.wait_take(wait)),
            Deed::WaitRetire(wait) => told(spec.wait_retire(wait)),
            Deed::WaitFinish(wait) => told(self.finish(wait)),
            Deed::ShouldYield => spec.should_yield().to_string(),
            Deed::Start => told(self.start().map(parts)),
            Deed::Stop => {
                self.exit.get_or_insert(Exit::Stopped);
                String::new()
            }
            Deed::Policy { main, fatal_panics } => {
                (self.main, self.fatal_panics) = (main, fatal_panics);
                String::new()
            }
            Deed::RivalBinds => {
                let is_free = self.is_inbox_free();
                told(self.spec.register().map(|gate| (is_free, self.give_back(gate))))
            }
            Deed::RivalOpensWaits => {
                let is_free = self.is_inbox_free();
                let open = || self.spec.wait_open().ok().filter(|_| is_free).map(parts);
                let mut waits: Vec<_> = std::iter::from_fn(open).collect();
                waits.sort_unstable();
                format!("{waits:?}")
            }
        };
        self.tape.push(Entry::Does(deed, result));
    }

    /// A notifier whose gate is gone posts nothing.
    fn notify(&mut self, post: impl Fn(&mut Spec) -> Post) -> String {
        let heard = if self.spec.gate(self.gate).is_some() {
            post(&mut self.spec)
        } else {
            match (post(&mut self.spec.clone()), self.spec.request(self.gate)) {
                (Post::Invalid, _) | (_, Request::Invalid) => Post::Invalid,
                (Post::Stale, _) | (_, Request::Stale) => Post::Stale,
                _ => Post::Closed,
            }
        };
        self.follow(heard)
    }

    fn follow(&mut self, post: Post) -> String {
        let request = (post == Post::Posted).then(|| self.spec.request(self.gate));
        format!("{post:?}, {request:?}, {} rings", u32::from(request == Some(Request::IdleWake)))
    }

    fn is_inbox_free(&self) -> bool {
        self.spec.bound().is_none() && self.spec.wait_count() == 0
    }

    fn start(&mut self) -> Result<Handle, Refusal> {
        let gate = self.spec.register()?;
        if self.is_closing {
            self.give_back(gate);
            return Err(Refusal("the last run is not done"));
        }
        self.spec.bind(gate).inspect_err(|_| _ = self.give_back(gate))?;
        (self.gate, self.stage, self.exit) = (gate, Stage::Next, None);
        Ok(gate)
    }

    fn give_back(&mut self, gate: Handle) -> bool {
        let spec = &mut self.spec;
        spec.seal(gate).and_then(|()| spec.quiesce(gate)).and_then(|()| spec.retire(gate)).is_ok()
    }

    /// Closes, quiesces, takes and retires, as far as that is still to do.
    pub fn finish(&mut self, wait: Handle) -> Result<Outcome, Refusal> {
        let unparked = self.spec.wait(wait).filter(|wait| wait.parked.is_none());
        let outcome = unparked.and_then(|wait| wait.outcome()).ok_or(Refusal("it cannot end"))?;
        let _ = self.spec.wait_close(wait);
        let _ = self.spec.wait_quiesce(wait);
        let _ = self.spec.wait_take(wait);
        self.spec.wait_retire(wait).map(|()| outcome)
    }
}
