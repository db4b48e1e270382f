//! One call of the interface for each choice of the input.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use super::{Input, World, create, pending, written};
use crate::*;

type Owner<'a> = Option<&'a mut Executor>;

/// Calls with an output, and keeps that output for later calls.
fn keep<T: Copy + Default + PartialEq + std::fmt::Debug>(
    kept: &mut Vec<T>,
    input: &mut Input,
    call: impl FnOnce(Option<&mut MaybeUninit<T>>) -> Status,
) -> Status {
    let (status, value) = written(|out| call(input.pointer(out)));
    kept.extend(value);
    status
}

fn ask(input: &mut Input, call: impl FnOnce(Option<&mut MaybeUninit<bool>>) -> Status) -> Status {
    keep(&mut Vec::new(), input, call)
}

unsafe extern "C" fn count_ring(rings: *mut c_void) {
    // SAFETY: `request` passes its own counter.
    unsafe { *rings.cast::<u32>() += 1 };
}

fn request(input: &mut Input, registry: Option<&Registry>, gate: Gate) -> Status {
    let mut rings = 0_u32;
    let ring = input.pointer(count_ring as unsafe extern "C" fn(_));
    let call = if input.rarely() { corogate_gate_stop } else { corogate_gate_request };
    // SAFETY: the counter outlives the call.
    let status = unsafe { call(registry, gate, ring, (&raw mut rings).cast()) };
    assert_eq!(rings, u32::from(status == Status::IdleWake));
    status
}

impl World {
    pub(super) fn call(&mut self, input: &mut Input) -> Status {
        let which = usize::from(input.rarely());
        match input.below(32) {
            0 => self.object_call(input, which),
            1..=3 => self.gate_call(input),
            4..=7 => self.producer_call(input),
            group => {
                let mut executor = self.executors[which].take();
                let owner = input.pointer(executor.as_deref_mut());
                let status = match group {
                    8..=10 => self.phase_call(input, owner),
                    11..=14 => self.wait_call(input, owner),
                    15..=17 => self.task_call(input, owner),
                    18..=19 => self.any_answer(input, owner),
                    _ => self.go_on(input, owner),
                };
                self.executors[which] = executor;
                status
            }
        }
    }

    fn object_call(&mut self, input: &mut Input, which: usize) -> Status {
        let (first, second) = (input.capacity(), input.capacity());
        let Self { registry, inbox, executors, .. } = self;
        let place = &mut executors[which];
        match input.below(4) {
            0 if registry.is_none() => {
                // The way out needs a gate.
                create(registry, |out| corogate_registry_create(first + 1, input.pointer(out)))
            }
            0 => corogate_registry_destroy(input.pointer(registry)),
            1 if inbox.is_none() => {
                self.winners.clear();
                create(inbox, |out| corogate_inbox_create(first, second, input.pointer(out)))
            }
            1 => corogate_inbox_destroy(input.pointer(inbox)),
            _ if place.is_none() => {
                let registry = input.pointer(registry.as_deref());
                let inbox = input.pointer(inbox.as_deref());
                create(place, |out| {
                    corogate_executor_create(registry, inbox, first, input.pointer(out))
                })
            }
            _ => corogate_executor_destroy(input.pointer(place)),
        }
    }

    fn gate_call(&mut self, input: &mut Input) -> Status {
        let gate = self.gate(input);
        let registry = input.pointer(self.registry.as_deref());
        match input.below(13) {
            0 => ask(input, |out| corogate_gate_observe(registry, gate, out)),
            1 => ask(input, |out| corogate_gate_acknowledge(registry, gate, out)),
            2 => ask(input, |out| corogate_gate_leave_idle(registry, gate, out)),
            3 => corogate_gate_arm_idle(registry, gate),
            4 => corogate_gate_commit_sleep(registry, gate),
            5 => corogate_gate_seal(registry, gate),
            6 => corogate_gate_quiesce(registry, gate),
            7 => corogate_gate_retire(registry, gate),
            8 => corogate_gate_pin(registry, gate),
            9 => corogate_gate_unpin(registry, gate),
            _ => keep(&mut self.gates, input, |out| corogate_gate_register(registry, out)),
        }
    }

    fn producer_call(&mut self, input: &mut Input) -> Status {
        let choice = input.below(6);
        if choice < 2 {
            let (gate, registry) = (self.gate(input), input.pointer(self.registry.as_deref()));
            return request(input, registry, gate);
        }
        let inbox = input.pointer(self.inbox.as_deref());
        match choice {
            2 => ask(input, |out| corogate_inbox_is_bound(inbox, out)),
            3 => {
                let wake = input.handle(&self.wakes, |slot, generation| Wake { slot, generation });
                corogate_inbox_wake(inbox, wake)
            }
            _ => {
                let (wait, value) = (self.wait(input), u64::from(input.number()) << 31);
                let status = corogate_inbox_post(inbox, wait, value);
                if status == Status::Posted {
                    assert_eq!(self.winners.insert(wait, value), None, "two posts won {wait:?}");
                }
                status
            }
        }
    }

    fn phase_call(&mut self, input: &mut Input, owner: Owner) -> Status {
        let steps = &mut self.steps;
        match input.below(18) {
            0 => corogate_executor_poll(owner),
            1 => corogate_sleep_prepare(owner),
            2 => corogate_sleep_leave(owner),
            3 => corogate_close_begin(owner),
            4 => corogate_close_begin_teardown(owner),
            5 => corogate_close_confirm(owner),
            6 => keep(steps, input, |out| corogate_close_confirm_terminal(owner, out)),
            7 => corogate_shutdown_begin(owner),
            8 => keep(steps, input, |out| corogate_shutdown_next(owner, out)),
            9 => corogate_shutdown_finish(owner),
            10 => keep(steps, input, |out| corogate_step_next(owner, out)),
            11 => ask(input, |out| corogate_executor_should_yield(owner, out)),
            12 => corogate_executor_inspect(owner, input.pointer(&mut MaybeUninit::uninit())),
            13 => corogate_executor_set_keep_alive(owner, input.rarely()),
            14 => corogate_executor_stop(owner),
            15 => ask(input, |out| corogate_executor_is_stopping(owner, out)),
            16 => ask(input, |out| corogate_executor_is_requested(owner, out)),
            _ => corogate_executor_bind(owner, self.gate(input)),
        }
    }

    fn wait_call(&mut self, input: &mut Input, owner: Owner) -> Status {
        let wait = self.wait(input);
        let read = match input.below(11) {
            0 => corogate_wait_quiesce,
            1 => corogate_wait_outcome,
            2 => corogate_wait_take,
            3 => return corogate_wait_close(owner, wait),
            4 => return corogate_wait_retire(owner, wait),
            5 => return keep(&mut self.waits, input, |out| corogate_wait_oldest(owner, out)),
            6 => corogate_wait_finish,
            7 => corogate_wait_abandon,
            8 if input.rarely() => {
                let place = &mut MaybeUninit::uninit();
                let place = input.pointer(place);
                return keep(&mut Vec::new(), input, |out| {
                    corogate_wait_take_abandoned(owner, place, out)
                });
            }
            _ => return keep(&mut self.waits, input, |out| corogate_wait_open(owner, out)),
        };
        let (status, value) = written(|out| read(owner, wait, input.pointer(out)));
        if matches!(status, Status::Completed | Status::Cancelled) {
            assert_eq!(value, self.winners.get(&wait).copied(), "the outcome of {wait:?}");
        }
        status
    }

    fn task_call(&mut self, input: &mut Input, owner: Owner) -> Status {
        let task = input.handle(&self.tasks, |slot, generation| Task { slot, generation });
        match input.below(6) {
            4 => corogate_task_cancel(owner, task),
            5 => {
                let mut frames = [ptr::null_mut(); 2];
                let (array, capacity) = (frames.as_mut_ptr(), input.below(3) as u32);
                // SAFETY: the array has room for two.
                let list = |out: Option<&mut _>| unsafe {
                    corogate_task_frames(owner, task, array, capacity, out)
                };
                let status = keep(&mut Vec::new(), input, list);
                let is_live = |frame: &*mut c_void| {
                    frame.is_null() || self.live_frames.contains(&frame.addr())
                };
                assert!(frames.iter().all(is_live), "a frame is listed after its destroy");
                status
            }
            0 => corogate_task_wake(owner, task),
            1 => keep(&mut self.wakes, input, |out| corogate_task_wake_handle(owner, task, out)),
            _ => {
                let frame = self.new_frame();
                let status =
                    keep(&mut self.tasks, input, |out| corogate_task_spawn(owner, frame, out));
                self.live_frames.extend((status == Status::Ok).then_some(frame.addr()));
                status
            }
        }
    }

    /// Any answer, to a pending, an old or a forged action.
    fn any_answer(&mut self, input: &mut Input, owner: Owner) -> Status {
        self.steps.extend(owner.as_deref().map(pending));
        let mut given = input.recent(&self.steps);
        match input.below(12) {
            0 => given.kind = input.number(),
            1 => given.id = input.number().into(),
            2 => given.frame = ptr::without_provenance_mut(input.number() as usize),
            3 => given.task.slot = input.number(),
            _ => {}
        }
        let (mut step, report) = (given, self.report(input));
        let pointer = input.pointer(&mut step);
        let status = match input.below(4) {
            0 => self.resumed(owner, pointer, report),
            1 => self.destroyed(owner, pointer),
            done => corogate_step_checked(owner, pointer, done == 2),
        };
        assert_eq!(step != given, status == Status::Ok, "{status:?} and the step disagree");
        status
    }

    /// What a careful client would do next.
    fn go_on(&mut self, input: &mut Input, owner: Owner) -> Status {
        let Some(executor) = owner else { return corogate_executor_poll(None) };
        if executor.core.pending_action().is_some() {
            let report = self.report(input);
            return self.answer_in_turn(executor, report);
        }
        let (phase, owner) = (executor.core.phase(), Some(executor));
        if phase == corogate_core::Phase::Unbound {
            return corogate_executor_bind(owner, self.gate(input));
        }
        keep(&mut self.steps, input, |out| corogate_step_next(owner, out))
    }

    fn report(&mut self, input: &mut Input) -> Report {
        let (reason, value) = (input.number(), input.byte().into());
        Report { reason, child: self.new_frame(), wait: self.wait(input), value }
    }

    fn new_frame(&mut self) -> *mut c_void {
        self.frames_made += 1;
        ptr::without_provenance_mut(self.frames_made)
    }

    fn gate(&self, input: &mut Input) -> Gate {
        input.handle(&self.gates, |slot, generation| Gate { slot, generation })
    }

    fn wait(&self, input: &mut Input) -> Wait {
        input.handle(&self.waits, |slot, generation| Wait { slot, generation })
    }
}
