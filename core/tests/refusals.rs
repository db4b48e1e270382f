//! What the comparison with the spec cannot see: the cause of each refusal, and the value traits.

#![cfg(feature = "std")]

mod common;

use std::hash::{BuildHasher, Hash, RandomState};

use common::{Small, bound, cause, next_resume, run_next, started, tables};
use corogate_core::{ActionKind, Cause, Executor, ExecutorHandle, Fixed, Frame, Heap, Inbox};
use corogate_core::{MAX_SLOTS, Native32, Phase, Profile, Race, Registry, Request, Resumed};
use corogate_core::{Source, Tasks};

const WON: Result<Race, corogate_core::Error> = Ok(Race::Won(()));

#[test]
fn a_gate_names_the_state_that_it_is_in() {
    let registry = Registry::<Small>::new();
    let gate = registry.register().unwrap();
    assert_eq!(cause(registry.retire(gate)), Cause::GateOpen);
    assert_eq!(cause(registry.commit_sleep(gate)), Cause::GateOpen);
    assert_eq!(cause(registry.quiesce(gate)), Cause::GateOpen);
    assert_eq!(registry.arm_idle(gate), WON);
    assert_eq!(cause(registry.seal(gate)), Cause::GateArmed);
    assert_eq!(registry.leave_idle(gate), Ok(true));
    assert_eq!(registry.seal(gate), WON);
    assert_eq!([cause(registry.seal(gate)), cause(registry.pin(gate))], [Cause::GateClosed; 2]);
    assert_eq!(registry.quiesce(gate), WON);
    assert_eq!(cause(registry.quiesce(gate)), Cause::GateQuiesced);
    registry.retire(gate).unwrap();
    assert_eq!(cause(registry.seal(gate)), Cause::StaleHandle);
    assert_eq!(registry.inspect(gate), None);

    let next = registry.register().unwrap();
    assert_eq!(next.slot, gate.slot);
    let causes = [cause(registry.seal(gate)), cause(registry.pin(gate))];
    assert_eq!(causes, [Cause::StaleHandle; 2]);
    assert_eq!(cause(registry.unpin(gate)), Cause::StaleHandle);
    assert_eq!(registry.inspect(gate), None);
}

#[test]
fn only_a_request_makes_an_exact_step_lose() {
    let (_executor, (registry, _), bound_gate) = bound();
    assert_eq!(cause(registry.seal(bound_gate)), Cause::GateBound);
    let gate = registry.register().unwrap();
    assert_eq!(registry.request(gate, || {}), Request::Published);
    assert_eq!([registry.seal(gate), registry.arm_idle(gate)], [Ok(Race::Lost); 2]);
    assert_eq!(Executor::new((registry, tables().1), ()).bind(gate), Ok(Race::Lost));
    assert_eq!(cause(registry.commit_sleep(gate)), Cause::GateOpen);
}

#[test]
fn a_wait_names_the_stage_that_it_is_in() {
    let (mut executor, ..) = bound();
    let wait = executor.wait_open().unwrap();
    assert_eq!(cause(executor.wait_quiesce(wait)), Cause::WaitOpen);
    assert_eq!(cause(executor.wait_retire(wait)), Cause::WaitOpen);
    assert_eq!(cause(executor.wait_take(wait)), Cause::NoOutcome);
    let _ = executor.wait_close(wait).unwrap();
    assert_eq!(cause(executor.wait_retire(wait)), Cause::WaitClosing);
    let _ = executor.wait_quiesce(wait).unwrap();
    assert_eq!(cause(executor.wait_quiesce(wait)), Cause::WaitQuiesced);
    assert_eq!(cause(executor.wait_retire(wait)), Cause::NotConsumed);
    executor.wait_take(wait).unwrap();
    assert_eq!(cause(executor.wait_take(wait)), Cause::Consumed);
    executor.wait_retire(wait).unwrap();
    assert_eq!(cause(executor.wait_retire(wait)), Cause::StaleHandle);
}

#[test]
fn an_answer_names_what_is_pending() {
    let (mut executor, ..) = bound();
    assert_eq!(cause(executor.confirm_close()), Cause::Phase(Phase::Running));
    executor.spawn(Frame(1)).unwrap();
    let check = executor.next_action().unwrap().unwrap();
    assert_eq!(cause(executor.checked(check, true)), Cause::WrongDoneFlag);
    let resume = executor.checked(check, false).unwrap();
    assert_eq!(cause(executor.checked(resume, true)), Cause::ActionPending(ActionKind::Resume));
    assert_eq!(cause(executor.checked(check, false)), Cause::StaleAction);
    let _ = executor.resumed(resume, Resumed::Yield).unwrap();
    assert_eq!(cause(executor.checked(check, false)), Cause::NoAction);
    assert_eq!(next_resume(&mut executor).id, resume.id + 2);
}

#[test]
fn the_largest_capacity_is_not_too_large() {
    assert!(Inbox::<Heap>::with_capacity(MAX_SLOTS, 0).is_ok());
}

type Narrow = Registry<Fixed<1, 0, 0, 0, Native32>>;

/// Runs `inside` while `count` rings have not returned, and idle is armed once more.
fn under_rings(registry: &Narrow, gate: ExecutorHandle, count: u32, inside: &dyn Fn()) {
    registry.leave_idle(gate).and_then(|_| registry.acknowledge(gate)).unwrap();
    assert_eq!(registry.arm_idle(gate), WON);
    let Some(left) = count.checked_sub(1) else { return inside() };
    let ring = || under_rings(registry, gate, left, inside);
    assert_eq!(registry.request(gate, ring), Request::IdleWake);
}

#[test]
fn a_request_that_finds_admission_full_waits_for_room() {
    let registry = Narrow::new();
    let gate = registry.register().unwrap();
    (0..512).for_each(|_| registry.pin(gate).unwrap());
    let pins = || registry.inspect(gate).unwrap().pins;
    under_rings(&registry, gate, 511, &|| {
        assert_eq!(pins(), 1023);
        std::thread::scope(|scope| {
            let request = scope.spawn(|| registry.request(gate, || assert_eq!(pins(), 1023)));
            // Only gives a wrong core the time to go on; a right one passes however long it is.
            std::thread::sleep(std::time::Duration::from_millis(20));
            registry.unpin(gate).unwrap();
            assert_eq!(request.join().unwrap(), Request::IdleWake);
        });
    });
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Label(u8);

impl Source for Label {
    fn drain<P: Profile>(&mut self, _: &mut Tasks<P>) {}
}

/// A clone is equal and hashes alike, until `change` tells it apart.
#[track_caller]
fn assert_tells_apart<T: Clone + Eq + Hash>(value: &T, change: impl FnOnce(&mut T)) {
    let (state, mut other) = (RandomState::new(), value.clone());
    assert!(*value == other && state.hash_one(value) == state.hash_one(&other));
    change(&mut other);
    assert!(*value != other && state.hash_one(value) != state.hash_one(&other));
}

#[test]
fn equality_and_hash_cover_all_of_the_owners_state() {
    let executor = Executor::new(tables(), Label(0));
    assert_tells_apart(&executor, |other| other.source_mut().0 = 1);
    assert_tells_apart(&executor, |other| _ = other.spawn(Frame(1)));

    let (mut dispatcher, ..) = started(&[1]);
    assert_tells_apart(&dispatcher, |other| other.stop());
    assert_tells_apart(&dispatcher, |other| _ = other.executor_mut().spawn(Frame(2)));

    // These two differ only inside a table.
    let _ = run_next(dispatcher.executor_mut(), Resumed::Yield);
    let task = dispatcher.executor().tasks().next().unwrap();
    assert_tells_apart(&dispatcher, |other| other.executor_mut().wake_task(task).unwrap());
}
