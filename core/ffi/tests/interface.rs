//! The promises of the header, each with its exact status.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Barrier;
use std::thread;

use corogate_ffi::*;

const FRAME: *mut c_void = ptr::without_provenance_mut(0x1000);

#[track_caller]
fn ok(status: Status) {
    assert_eq!(status, Status::Ok);
}

#[track_caller]
fn get<T>(call: impl FnOnce(Option<&mut MaybeUninit<T>>) -> Status) -> T {
    let mut out = MaybeUninit::uninit();
    ok(call(Some(&mut out)));
    // SAFETY: a call that gives `Ok` has written its output.
    unsafe { out.assume_init() }
}

fn because(reason: Reason) -> Report {
    Report { reason: reason as u32, ..Report::default() }
}

struct Client {
    registry: Option<Box<Registry>>,
    inbox: Option<Box<Inbox>>,
    executor: Option<Box<Executor>>,
    gate: Gate,
}

impl Client {
    /// A bound executor with one ready task.
    fn new() -> Self {
        let registry = Some(get(|out| corogate_registry_create(1, out)));
        let inbox = Some(get(|out| corogate_inbox_create(1, 1, out)));
        let (shared, posts) = (registry.as_deref(), inbox.as_deref());
        let executor = Some(get(|out| corogate_executor_create(shared, posts, 1, out)));
        let gate = get(|out| corogate_gate_register(shared, out));
        let mut client = Self { registry, inbox, executor, gate };
        ok(corogate_executor_bind(client.owner(), gate));
        get(|out| corogate_task_spawn(client.owner(), FRAME, out));
        client
    }

    fn owner(&mut self) -> Option<&mut Executor> {
        self.executor.as_deref_mut()
    }

    fn view(&mut self) -> View {
        get(|out| corogate_executor_inspect(self.owner(), out))
    }

    fn next_resume(&mut self) -> Step {
        let mut step = get(|out| corogate_step_next(self.owner(), out));
        ok(corogate_step_checked(self.owner(), Some(&mut step), false));
        step
    }

    fn turn(&mut self, report: Report) -> Step {
        let mut step = self.next_resume();
        ok(corogate_step_resumed(self.owner(), Some(&mut step), report));
        step
    }

    /// Ends the task, and returns its destroy action and what followed that.
    fn finish(&mut self, report: Report) -> (Step, Step) {
        let mut step = self.turn(report);
        ok(corogate_step_checked(self.owner(), Some(&mut step), true));
        let destroy = step;
        ok(corogate_step_destroyed(self.owner(), Some(&mut step)));
        (destroy, step)
    }
}

#[test]
fn nothing_is_destroyed_in_use_or_twice() {
    let mut client = Client::new();
    let wait = get(|out| corogate_wait_open(client.owner(), out));
    assert_eq!(corogate_executor_destroy(Some(&mut client.executor)), Status::InUse);
    client.finish(because(Reason::Return));
    get(|out| corogate_close_confirm_terminal(client.owner(), out));
    assert_eq!(corogate_executor_destroy(Some(&mut client.executor)), Status::InUse);
    assert_eq!(corogate_registry_destroy(Some(&mut client.registry)), Status::InUse);
    assert_eq!(corogate_inbox_destroy(Some(&mut client.inbox)), Status::InUse);

    let taken = corogate_wait_take(client.owner(), wait, Some(&mut MaybeUninit::uninit()));
    assert_eq!(taken, Status::Cancelled);
    ok(corogate_wait_retire(client.owner(), wait));
    for expected in [Status::Ok, Status::NullPointer] {
        assert_eq!(corogate_executor_destroy(Some(&mut client.executor)), expected);
        assert_eq!(corogate_inbox_destroy(Some(&mut client.inbox)), expected);
        assert_eq!(corogate_registry_destroy(Some(&mut client.registry)), expected);
    }
}

#[test]
fn a_registry_with_a_gate_is_in_use() {
    let mut registry = Some(get(|out| corogate_registry_create(1, out)));
    get(|out| corogate_gate_register(registry.as_deref(), out));
    assert_eq!(corogate_registry_destroy(Some(&mut registry)), Status::InUse);
}

#[test]
fn a_wrong_answer_leaves_the_action_pending() {
    let mut client = Client::new();
    let mut old = client.next_resume();
    ok(corogate_step_resumed(client.owner(), Some(&mut old.clone()), because(Reason::Yield)));
    let mut step = client.next_resume();
    let (owner, report) = (client.owner().unwrap(), because(Reason::Yield));

    let mut resumed =
        |step: Option<&mut Step>, report| corogate_step_resumed(Some(owner), step, report);
    assert_eq!(resumed(None, report), Status::NullPointer);
    assert_eq!(resumed(Some(&mut old), report), Status::StaleAction);
    assert_eq!(resumed(Some(&mut Step { kind: 13, ..step }), report), Status::BadEnum);
    for reason in [0, 7, u32::MAX] {
        assert_eq!(resumed(Some(&mut step), Report { reason, ..report }), Status::BadEnum);
    }
    assert_eq!(resumed(Some(&mut step), because(Reason::Park)), Status::InvalidHandle);
    assert_eq!(corogate_step_destroyed(client.owner(), Some(&mut step)), Status::ActionPending);

    assert_eq!(client.view().pending, step);
    ok(corogate_step_resumed(client.owner(), Some(&mut step), report));
    assert_eq!(step.kind, Kind::Yielded as u32);
}

#[test]
fn the_terminal_close_has_no_frame_and_reports_the_panic_once() {
    let mut client = Client::new();
    let (mut destroy, close) = client.finish(Report { value: u64::MAX, ..because(Reason::Panic) });
    assert_eq!(destroy.frame, FRAME);
    assert_eq!(close, Step { kind: Kind::TerminalClose as u32, ..Step::default() });
    assert_eq!(corogate_step_destroyed(client.owner(), Some(&mut destroy)), Status::NoAction);
    assert_eq!(client.view().phase, Phase::TerminalClosing);
    assert!(get(|out| corogate_inbox_is_bound(client.inbox.as_deref(), out)));

    let end = get(|out| corogate_close_confirm_terminal(client.owner(), out));
    let kind = Kind::PanicComplete as u32;
    assert_eq!(end, Step { kind, value: u64::MAX, task: destroy.task, ..Step::default() });
    assert!(!get(|out| corogate_inbox_is_bound(client.inbox.as_deref(), out)));
    let again = corogate_close_confirm_terminal(client.owner(), Some(&mut MaybeUninit::uninit()));
    assert_eq!(again, Status::WrongPhase);
}

/// Meets the owner once on the way in, and once on the way out.
unsafe extern "C" fn slow_ring(barrier: *mut c_void) {
    // SAFETY: the test passes a barrier that outlives the thread.
    let barrier = unsafe { &*barrier.cast::<Barrier>() };
    barrier.wait();
    barrier.wait();
}

#[test]
fn a_producer_in_its_ring_holds_off_the_confirm() {
    let mut client = Client::new();
    client.turn(because(Reason::Suspend));
    assert_eq!(corogate_sleep_prepare(client.owner()), Status::Asleep);
    let View { phase, tasks, parked, gate, .. } = client.view();
    assert_eq!((phase, tasks, parked, gate), (Phase::Asleep, 1, 1, client.gate));

    let (registry, owner) = (client.registry.as_deref(), &mut client.executor);
    let barrier = Barrier::new(2);
    let (during, heard) = thread::scope(|scope| {
        let producer = scope.spawn(|| {
            let context = (&raw const barrier).cast_mut().cast();
            // SAFETY: `slow_ring` gets the barrier that it expects.
            unsafe { corogate_gate_request(registry, gate, Some(slow_ring), context) }
        });
        barrier.wait();
        let calls = [corogate_sleep_leave, corogate_close_begin_teardown, corogate_close_confirm];
        let during = calls.map(|call| call(owner.as_deref_mut()));
        barrier.wait();
        (during, producer.join().unwrap())
    });
    assert_eq!((during, heard), ([Status::Ok, Status::Ok, Status::Lost], Status::IdleWake));
    ok(corogate_close_confirm(client.owner()));
}

#[test]
fn a_pin_holds_off_the_confirm() {
    let mut client = Client::new();
    ok(corogate_gate_pin(client.registry.as_deref(), client.gate));
    ok(corogate_close_begin_teardown(client.owner()));
    assert_eq!(corogate_close_confirm(client.owner()), Status::Lost);
    let (registry, gate) = (client.registry.as_deref(), client.gate);
    assert_eq!(corogate_gate_pin(registry, gate), Status::GateClosed);
    ok(corogate_gate_unpin(registry, gate));
    assert_eq!(corogate_gate_unpin(registry, gate), Status::NotPinned);
    ok(corogate_close_confirm(client.owner()));
}

#[test]
fn a_collector_finds_every_frame_and_no_array_overflows() {
    let mut client = Client::new();
    let child = FRAME.wrapping_add(16);
    let step = client.turn(Report { child, ..because(Reason::Await) });
    let (mut tasks, mut frames) = ([Task::default(); 2], [ptr::null_mut(); 2]);
    // SAFETY: each capacity is within its array.
    unsafe {
        assert_eq!(get(|out| corogate_task_list(client.owner(), ptr::null_mut(), 0, out)), 1);
        assert_eq!(get(|out| corogate_task_list(client.owner(), tasks.as_mut_ptr(), 2, out)), 1);
        assert_eq!(tasks, [step.task, Task::default()]);
        for (capacity, expected) in [(1, [child, ptr::null_mut()]), (2, [child, FRAME])] {
            let array = frames.as_mut_ptr();
            let count =
                get(|out| corogate_task_frames(client.owner(), step.task, array, capacity, out));
            assert_eq!((count, frames), (2, expected));
        }
        let count = &mut MaybeUninit::uninit();
        let null = corogate_task_list(client.owner(), ptr::null_mut(), 1, Some(count));
        assert_eq!(null, Status::NullPointer);
    }
}
