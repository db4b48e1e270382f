//! Calls the C interface in any order, with null pointers, forged handles and bad enums.
//!
//! No call may panic, a refusal or a lost race must change nothing, a wait's reader must see the
//! winner's value, and afterwards legal calls must destroy each frame once and free every object.

mod calls;
mod input;

use std::collections::{BTreeSet, HashMap};
use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::MaybeUninit;

use crate::*;
use input::Input;

/// Runs the calls that `bytes` spell, and returns each status that they gave.
///
/// # Panics
///
/// If the interface breaks one of the module's rules.
pub fn run(bytes: &[u8]) -> BTreeSet<Status> {
    let (mut world, mut input) = (World::new(), Input::new(bytes));
    let mut seen = BTreeSet::new();
    while !input.is_empty() {
        let before = world.fingerprint();
        let status = world.call(&mut input);
        assert_ne!(status, Status::Internal);
        assert_eq!(status == Status::NullPointer, input.take_gave_null(), "{status:?}");
        if status < Status::Ok || status == Status::Lost {
            assert_eq!(world.fingerprint(), before, "{status:?} changed something");
        }
        seen.insert(status);
    }
    world.wind_down();
    seen
}

/// Everything that a careless client might still hold.
#[derive(Default)]
struct World {
    registry: Option<Box<Registry>>,
    inbox: Option<Box<Inbox>>,
    /// Two, so that they can compete for the inbox and for a gate.
    executors: [Option<Box<Executor>>; 2],
    gates: Vec<Gate>,
    waits: Vec<Wait>,
    wakes: Vec<Wake>,
    tasks: Vec<Task>,
    steps: Vec<Step>,
    frames_made: usize,
    live_frames: BTreeSet<usize>,
    winners: HashMap<Wait, u64>,
}

/// Makes a call with an output, and returns that output if the call wrote it.
fn written<T: Copy + Default + PartialEq + Debug>(
    call: impl FnOnce(&mut MaybeUninit<T>) -> Status,
) -> (Status, Option<T>) {
    let mut out = MaybeUninit::new(T::default());
    let status = call(&mut out);
    // SAFETY: it began initialised, and a call writes only whole values.
    let value = unsafe { out.assume_init() };
    if matches!(status, Status::Ok | Status::Completed) {
        return (status, Some(value));
    }
    assert_eq!(value, T::default(), "{status:?} wrote its output");
    (status, None)
}

/// Creates an object in an empty `place`.
fn create<T>(
    place: &mut Option<Box<T>>,
    call: impl FnOnce(&mut MaybeUninit<Box<T>>) -> Status,
) -> Status {
    let mut out = MaybeUninit::uninit();
    let status = call(&mut out);
    if status == Status::Ok {
        // SAFETY: a create that succeeds writes its output.
        *place = Some(unsafe { out.assume_init() });
    }
    status
}

#[track_caller]
fn legal(status: Status) {
    assert!(status >= Status::Ok && status != Status::Lost, "a legal call gave {status:?}");
}

#[track_caller]
fn legal_output<T: Copy + Default + PartialEq + Debug>(
    call: impl FnOnce(&mut MaybeUninit<T>) -> Status,
) -> Option<T> {
    let (status, value) = written(call);
    legal(status);
    value
}

fn pending(executor: &Executor) -> Step {
    executor.core.pending_action().into()
}

fn holds_inbox(executor: &Executor) -> bool {
    executor.core.bound_to().is_some() || executor.core.waits().next().is_some()
}

impl World {
    fn new() -> Self {
        let mut world = Self::default();
        legal(create(&mut world.registry, |out| corogate_registry_create(2, Some(out))));
        legal(create(&mut world.inbox, |out| corogate_inbox_create(3, 2, Some(out))));
        let (registry, inbox) = (world.registry.as_deref(), world.inbox.as_deref());
        for place in &mut world.executors {
            legal(create(place, |out| corogate_executor_create(registry, inbox, 2, Some(out))));
        }
        world
    }

    fn fingerprint(&self) -> u64 {
        let mut state = DefaultHasher::new();
        for executor in &self.executors {
            executor.as_ref().map(|it| (&it.core, it.core.pending_action())).hash(&mut state);
        }
        if let Some(Registry(table)) = self.registry.as_deref() {
            let newest = self.gates.iter().rev().take(Input::RECENT);
            newest.for_each(|&gate| table.inspect(gate.into()).hash(&mut state));
            table.is_unused().hash(&mut state);
        }
        self.inbox.as_ref().map(|it| (it.0.is_bound(), it.0.is_unused())).hash(&mut state);
        state.finish()
    }

    /// Whatever came before, the legal calls must lead out.
    fn wind_down(mut self) {
        for &gate in &self.gates {
            while corogate_gate_unpin(self.registry.as_deref(), gate) == Status::Ok {}
        }
        let mut executors = std::mem::take(&mut self.executors);
        // The other one cannot bind before the inbox is free.
        executors.sort_by_key(|place| !place.as_deref().is_some_and(holds_inbox));
        for mut place in executors {
            let Some(executor) = place.as_deref_mut() else { continue };
            self.end_tasks(executor);
            end_waits(executor);
            legal(corogate_executor_destroy(Some(&mut place)));
        }
        assert_eq!(self.live_frames, BTreeSet::new(), "frames were not destroyed");
        if let Some(registry) = self.registry.as_deref() {
            self.gates.iter().for_each(|&gate| end_gate(registry, gate));
            legal(corogate_registry_destroy(Some(&mut self.registry)));
        }
        if self.inbox.is_some() {
            legal(corogate_inbox_destroy(Some(&mut self.inbox)));
        }
    }

    fn end_tasks(&mut self, executor: &mut Executor) {
        use corogate_core::Phase::*;
        loop {
            if executor.core.pending_action().is_some() {
                let report = Report { reason: Reason::Yield as u32, ..Report::default() };
                legal(self.answer_in_turn(executor, report));
                continue;
            }
            let (phase, has_tasks) = (executor.core.phase(), executor.core.task_count() != 0);
            let core = &executor.core;
            let is_waiting = core.waits().any(|wait| core.wait_outcome(wait).is_none());
            let owner = Some(&mut *executor);
            legal(match phase {
                Unbound if has_tasks || is_waiting => {
                    corogate_executor_bind(owner, self.unbound_gate())
                }
                Asleep => corogate_sleep_leave(owner),
                Running => corogate_close_begin_teardown(owner),
                TerminalClosing => {
                    written(|out| corogate_close_confirm_terminal(owner, Some(out))).0
                }
                Closing => corogate_close_confirm(owner),
                Closed => corogate_shutdown_begin(owner),
                ShuttingDown if has_tasks => {
                    written(|out| corogate_shutdown_next(owner, Some(out))).0
                }
                ShuttingDown => corogate_shutdown_finish(owner),
                _ => return,
            });
        }
    }

    fn unbound_gate(&mut self) -> Gate {
        let registry = self.registry.as_deref().expect("an executor holds it");
        self.gates.iter().for_each(|&gate| end_gate(registry, gate));
        let gate = legal_output(|out| corogate_gate_register(Some(registry), Some(out)));
        self.gates.extend(gate);
        gate.expect("it was registered")
    }

    /// Gives the pending action the kind of answer that it asks for.
    fn answer_in_turn(&mut self, executor: &mut Executor, report: Report) -> Status {
        let mut step = pending(executor);
        let is_check_destroy = step.kind == Kind::CheckDestroy as u32;
        if is_check_destroy || step.kind == Kind::CheckResume as u32 {
            corogate_step_checked(Some(executor), Some(&mut step), is_check_destroy)
        } else if step.kind == Kind::Resume as u32 {
            self.resumed(Some(executor), Some(&mut step), report)
        } else {
            self.destroyed(Some(executor), Some(&mut step))
        }
    }

    fn resumed(
        &mut self,
        owner: Option<&mut Executor>,
        step: Option<&mut Step>,
        report: Report,
    ) -> Status {
        let status = corogate_step_resumed(owner, step, report);
        if status == Status::Ok && report.reason == Reason::Await as u32 {
            self.live_frames.insert(report.child.addr());
        }
        status
    }

    fn destroyed(&mut self, owner: Option<&mut Executor>, step: Option<&mut Step>) -> Status {
        let frame = step.as_ref().map_or(0, |step| step.frame.addr());
        let status = corogate_step_destroyed(owner, step);
        if status == Status::Ok {
            assert!(self.live_frames.remove(&frame), "frame {frame} was destroyed twice");
        }
        status
    }
}

/// Retires the waits of an unbound executor.
fn end_waits(executor: &mut Executor) {
    while let Some(wait) = legal_output(|out| corogate_wait_oldest(Some(executor), Some(out))) {
        // Each of these is refused if it was done before. The retire tells whether all were.
        let _ = corogate_wait_close(Some(executor), wait);
        let _ = written(|out| corogate_wait_quiesce(Some(executor), wait, Some(out)));
        let _ = written(|out| corogate_wait_take(Some(executor), wait, Some(out)));
        legal(corogate_wait_retire(Some(executor), wait));
    }
}

/// Retires a gate, unless it is bound or retired.
fn end_gate(registry: &Registry, gate: Gate) {
    if registry.0.inspect(gate.into()).is_none_or(|view| view.bound) {
        return;
    }
    let registry = Some(registry);
    let _ = written(|out| corogate_gate_leave_idle(registry, gate, Some(out)));
    let _ = written(|out| corogate_gate_acknowledge(registry, gate, Some(out)));
    let _ = corogate_gate_seal(registry, gate);
    let _ = corogate_gate_quiesce(registry, gate);
    legal(corogate_gate_retire(registry, gate));
}
