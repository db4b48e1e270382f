//! What frames, producers and the host do, and what the spec makes of it.

use std::time::Duration;

use corogate_spec::{Handle, Life, Outcome, Post, Refusal, Request, Resumed, Spec, TaskId};

use super::reference::{Caller, Exit, Reference, State};
use super::tape::{Entry, HostCall, SOURCES, result_text};

fn parts(handle: Handle) -> (u32, u32) {
    (handle.slot, handle.generation)
}

/// Chooses the calls.
impl Reference {
    /// Starts a run with a few tasks.
    pub fn begin(&mut self) {
        self.perform(HostCall::Start);
        for _ in 0..self.random.u32(..4) {
            let root = self.new_frame();
            self.perform(HostCall::Spawn(root));
        }
        let (main, fatal_panics) = (self.some_task() * self.random.u64(..2), self.random.bool());
        self.perform(HostCall::Policy { main, fatal_panics });
    }

    pub fn make_calls(&mut self, caller: Caller) {
        while !self.is_winding_down() && self.random.u32(..5) < 3 {
            let call = self.choose_call(caller);
            self.perform(call);
        }
    }

    fn choose_call(&mut self, caller: Caller) -> HostCall {
        let (wait, task) = (recent(&mut self.random, &self.waits), self.some_task());
        match self.random.u32(..64) {
            0 if self.one_in(2) => return HostCall::NotifyStop,
            1..4 => {
                let millis = self.random.u64(..4).checked_sub(1);
                return HostCall::Deadline { source: self.random.usize(..SOURCES), millis };
            }
            _ if matches!(caller, Caller::Producer) => {}
            4 if self.one_in(2) => return HostCall::StopRun,
            5..7 => return HostCall::KeepAlive(self.random.bool()),
            7..10 => return HostCall::Cancel(task),
            10..13 => return HostCall::WaitAbandon(wait),
            _ => {}
        }
        match self.random.u32(..[12, 29, 32][caller as usize]) {
            0..3 => HostCall::Notify(wait, self.random.u64(..3) << 32 | self.random.u64(..9)),
            3..6 => HostCall::NotifyWake(recent(&mut self.random, &self.wakers)),
            6 => HostCall::Request,
            7 => HostCall::Pin,
            8 => HostCall::Unpin,
            9..12 => {
                // After the shut, only the last drain is left, and it has nobody to wake.
                let is_open = self.spec.gate(self.gate).is_some_and(|it| it.life == Life::Active);
                HostCall::Send {
                    source: self.random.usize(..SOURCES),
                    task: task * u64::from(is_open),
                }
            }
            12 => HostCall::Spawn(self.new_frame()),
            13..16 => HostCall::Waker(task),
            16 => HostCall::WakeTask(task),
            17..19 => HostCall::WaitOpen,
            19..21 => HostCall::WaitClose(wait),
            21..23 => HostCall::WaitQuiesce(wait),
            23 => HostCall::WaitTake(wait),
            24 => HostCall::WaitRetire(wait),
            25..=27 => HostCall::WaitFinish(wait),
            29 if self.one_in(2) => HostCall::Stop,
            30 if (self.spec.bound().is_some() || self.is_closing) && self.one_in(4) => {
                HostCall::Start
            }
            31 if self.one_in(2) => HostCall::RivalBinds,
            _ => HostCall::ShouldYield,
        }
    }

    pub fn choose_suspension(&mut self) -> Resumed {
        match self.random.u32(..16) {
            _ if self.is_winding_down() => Resumed::Return,
            0..5 => Resumed::Yield,
            5..7 => Resumed::Await(self.new_frame()),
            7..9 => Resumed::Suspend,
            9..12 => {
                self.perform(HostCall::WaitOpen);
                let wait = recent(&mut self.random, &self.waits);
                let is_free =
                    self.spec.wait(wait).is_some_and(|it| it.parked.is_none() && !it.consumed);
                if is_free || self.one_in(8) { Resumed::Park(wait) } else { Resumed::Yield }
            }
            12 => Resumed::Panic(self.random.u64(..9)),
            _ => Resumed::Return,
        }
    }

    fn new_frame(&mut self) -> u64 {
        self.frames += 1;
        self.frames
    }

    /// One of the last few, or 0.
    fn some_task(&mut self) -> u64 {
        self.tasks.saturating_sub(self.random.u64(..3))
    }
}

fn recent(random: &mut fastrand::Rng, handles: &[Handle]) -> Handle {
    let handle = handles.iter().rev().take(1 + random.usize(..3)).next_back();
    handle.copied().unwrap_or(Handle { slot: 1, generation: 1 })
}

/// Makes the calls on the spec.
impl Reference {
    pub fn perform(&mut self, call: HostCall) {
        let (spec, gate) = (&mut self.spec, self.gate);
        let result = match call {
            HostCall::Notify(wait, value) => self.notify(|spec| spec.post(wait, value)),
            HostCall::NotifyWake(waker) => self.notify(|spec| spec.post_wake(waker)),
            HostCall::Request => self.request_after(Post::Posted),
            HostCall::NotifyStop => {
                let heard = spec.stop(gate);
                format!("Posted, Some({heard:?}), {} rings", u32::from(heard == Request::IdleWake))
            }
            HostCall::Deadline { source, millis } => {
                self.channels[source].timeout = millis.map(Duration::from_millis);
                String::new()
            }
            HostCall::Cancel(task) => result_text(spec.cancel(TaskId(task))),
            HostCall::KeepAlive(keep_alive) => {
                spec.set_keep_alive(keep_alive);
                String::new()
            }
            HostCall::StopRun => {
                spec.stop_run();
                String::new()
            }
            HostCall::WaitAbandon(wait) => result_text(spec.wait_abandon(wait)),
            HostCall::Pin => result_text(spec.pin(gate)),
            HostCall::Unpin => result_text(spec.unpin(gate)),
            HostCall::Send { source, task } => {
                self.channels[source].tasks.push(task);
                String::new()
            }
            HostCall::Spawn(_) | HostCall::WaitOpen if self.is_closing => {
                result_text(Err::<(), ()>(()))
            }
            HostCall::Spawn(root) => result_text(spec.spawn(root).map(|task| self.tasks = task.0)),
            HostCall::Waker(task) => result_text(
                spec.wake_handle(TaskId(task)).inspect(|it| self.wakers.push(*it)).map(parts),
            ),
            HostCall::WakeTask(task) => result_text(spec.wake_task(TaskId(task))),
            HostCall::WaitOpen => {
                result_text(spec.wait_open().inspect(|it| self.waits.push(*it)).map(parts))
            }
            HostCall::WaitClose(wait) => result_text(spec.wait_close(wait)),
            HostCall::WaitQuiesce(wait) => result_text(spec.wait_quiesce(wait)),
            HostCall::WaitTake(wait) => result_text(spec.wait_take(wait)),
            HostCall::WaitRetire(wait) => result_text(spec.wait_retire(wait)),
            HostCall::WaitFinish(wait) => result_text(self.finish(wait)),
            HostCall::ShouldYield => spec.should_yield().to_string(),
            HostCall::Start => result_text(self.start().map(parts)),
            HostCall::Stop => {
                self.exit.get_or_insert(Exit::Stopped);
                String::new()
            }
            HostCall::Policy { main, fatal_panics } => {
                (self.main, self.fatal_panics) = (main, fatal_panics);
                String::new()
            }
            HostCall::RivalBinds => {
                let is_free = self.is_inbox_free();
                result_text(self.spec.register().map(|gate| (is_free, self.give_back(gate))))
            }
            HostCall::RivalOpensWaits => {
                let is_free = self.is_inbox_free();
                let open = || self.spec.wait_open().ok().filter(|_| is_free).map(parts);
                let mut waits: Vec<_> = std::iter::from_fn(open).collect();
                waits.sort_unstable();
                format!("{waits:?}")
            }
        };
        self.tape.push(Entry::Call(call, result));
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
        self.request_after(heard)
    }

    fn request_after(&mut self, post: Post) -> String {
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
        (self.gate, self.state, self.exit) = (gate, State::Next, None);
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
