//! Capacities, generations, pins and word widths.

#![cfg(feature = "std")]

mod common;

use std::sync::Mutex;

use common::{Tables, bind, bound, cause, finish_next, run_next};
use corogate_core::{Cause, Executor, Fixed, Frame, Heap, Inbox, MAX_SLOTS, Native32, Outcome};
use corogate_core::{Post, Profile, Race, Registry, Request, Resource, Resumed, Step};

/// Three generations for each slot.
type Brief = Fixed<2, 2, 2, 0, Native32<2>>;

#[test]
fn a_million_slots_fit_in_a_static() {
    type Huge = Fixed<1, MAX_SLOTS, MAX_SLOTS, 0>;
    static REGISTRY: Registry<Huge> = Registry::new();
    static INBOX: Inbox<Huge> = Inbox::new();
    let run = || {
        let executor = &mut Executor::new((&REGISTRY, &INBOX), ());
        bind(executor);
        let mut last = None;
        for frame in 0..MAX_SLOTS {
            executor.spawn(Frame(frame)).unwrap();
            let wait = *last.insert(executor.wait_open().unwrap());
            assert!(matches!(run_next(executor, Resumed::Park(wait)), Step::Parked(_)));
        }
        assert_eq!(cause(executor.spawn(Frame(0))), Cause::Full(Resource::Tasks));
        assert_eq!(cause(executor.wait_open()), Cause::Full(Resource::Waits));
        assert_eq!(INBOX.post(last.unwrap(), 1), Post::Posted);
        assert_eq!(executor.next_action().unwrap().unwrap().frame, Frame(MAX_SLOTS - 1));
    };
    std::thread::Builder::new().stack_size(512 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn an_executor_can_be_a_static_too() {
    static REGISTRY: Registry<Brief> = Registry::new();
    static INBOX: Inbox<Brief> = Inbox::new();
    static EXECUTOR: Mutex<Executor<Tables<Brief>>> =
        Mutex::new(Executor::new((&REGISTRY, &INBOX), ()));
    bind(&mut EXECUTOR.lock().unwrap());
    assert!(INBOX.is_bound());
}

#[test]
fn a_capacity_over_the_limit_is_refused() {
    assert_eq!(cause(Registry::<Heap>::with_capacity(MAX_SLOTS + 1)), Cause::TooLarge);
    assert_eq!(cause(Inbox::<Heap>::with_capacity(0, usize::MAX)), Cause::TooLarge);
}

#[test]
fn gates_wear_out_and_never_repeat_a_handle() {
    let registry = Registry::<Brief>::new();
    let mut issued = Vec::new();
    while let Ok(gate) = registry.register() {
        assert!(!issued.contains(&gate));
        let is_dead =
            |old| matches!(registry.request(old, || {}), Request::Stale | Request::Closed);
        assert!(issued.iter().copied().all(is_dead));
        issued.push(gate);
        assert_eq!([registry.seal(gate), registry.quiesce(gate)], [Ok(Race::Won(())); 2]);
        registry.retire(gate).unwrap();
    }
    assert_eq!(issued.len(), 6);
    assert_eq!(cause(registry.register()), Cause::WornOut(Resource::Executors));
}

#[test]
fn waits_and_wakes_wear_out_also_for_the_next_executor() {
    let (registry, inbox) = (Registry::<Brief>::new(), Inbox::new());
    let mut executor = Executor::new((&registry, &inbox), ());
    for value in 0..6 {
        bind(&mut executor);
        let (task, wait) = (executor.spawn(Frame(1)).unwrap(), executor.wait_open().unwrap());
        assert_eq!(
            [inbox.post(wait, value), inbox.wake(executor.wake_handle(task).unwrap())],
            [Post::Posted; 2]
        );
        assert_eq!(finish_next(&mut executor), Step::TerminalClose);
        assert!(executor.confirm_terminal().unwrap().won().is_some());
        assert_eq!(executor.wait_finish(wait), Ok(Outcome::Completed(value)));
    }
    assert_eq!(cause(executor.spawn(Frame(1))), Cause::WornOut(Resource::Tasks));
    for mut executor in [executor, Executor::new((&registry, &inbox), ())] {
        assert_eq!(cause(executor.wait_open()), Cause::WornOut(Resource::Waits));
        assert!(inbox.is_unused());
    }
}

#[test]
fn each_profile_has_its_documented_budget() {
    fn budget<P: Profile>(registry: Registry<P>, inbox: Inbox<P>) -> (u64, u64) {
        (registry.generations() + 1, inbox.generations() + 1)
    }
    assert_eq!(
        budget::<Fixed<1, 1, 1, 0, Native32>>(Registry::new(), Inbox::new()),
        (1 << 21, 1 << 30)
    );
    if cfg!(target_has_atomic = "64") {
        let (gates, waits) = budget::<Fixed>(Registry::new(), Inbox::new());
        assert_eq!((gates, waits), (1 << 44, 1 << 44));
        let ten_years_of_microseconds = 3653 * 24 * 3600 * 1_000_000;
        assert!(18 * (waits - 1) >= ten_years_of_microseconds);
        let (registry, inbox) = (Registry::<Fixed>::new(), Inbox::new());
        let mut executor = Executor::new((&registry, &inbox), ());
        assert_eq!(std::iter::from_fn(|| executor.wait_open().ok()).count(), 64);
    }
}

#[test]
fn the_pin_limit_cannot_keep_a_ring_out() {
    fn check<P: Profile>(registry: Registry<P>, limit: usize) {
        let gate = registry.register().unwrap();
        assert_eq!((0..).take_while(|_| registry.pin(gate).is_ok()).count(), limit);
        assert_eq!(cause(registry.pin(gate)), Cause::TooManyPins);
        assert_eq!(registry.arm_idle(gate), Ok(Race::Won(())));
        assert_eq!(registry.request(gate, || {}), Request::IdleWake);
        assert_eq!((0..).take_while(|_| registry.unpin(gate).is_ok()).count(), limit);
        assert_eq!(cause(registry.unpin(gate)), Cause::NotPinned);
    }
    check(Registry::<Brief>::new(), 512);
    #[cfg(target_has_atomic = "64")]
    check(Registry::<common::Small>::new(), 262_144);
}

#[test]
fn a_64_bit_value_crosses_32_bit_words() {
    let (registry, inbox) = (Registry::<Brief>::new(), Inbox::new());
    let mut executor = Executor::new((&registry, &inbox), ());
    bind(&mut executor);
    for value in [u64::MAX, 1, 1 << 32, 0x0123_4567_89ab_cdef] {
        let wait = executor.wait_open().unwrap();
        assert_eq!([inbox.post(wait, value), inbox.post(wait, 0)], [Post::Posted, Post::Duplicate]);
        executor.poll().unwrap();
        assert_eq!(executor.wait_finish(wait), Ok(Outcome::Completed(value)));
    }
}

#[test]
fn a_generation_too_wide_for_the_word_is_stale() {
    let registry = Registry::<Fixed<1, 0, 0, 0, Native32>>::new();
    let mut gate = registry.register().unwrap();
    gate.generation += 1 << 25;
    assert_eq!(registry.request(gate, || {}), Request::Stale);
    assert_eq!(cause(registry.seal(gate)), Cause::StaleHandle);
}

#[test]
fn a_full_registry_refuses() {
    let (_, (registry, _), _) = bound();
    registry.register().unwrap();
    assert_eq!(cause(registry.register()), Cause::Full(Resource::Executors));
}

#[test]
fn a_large_registry_leaves_its_generations_fewer_bits() {
    let generations =
        |gates| Registry::<Heap<Native32>>::with_capacity(gates).unwrap().generations();
    assert_eq!([2047, 2048, 4096].map(generations), [21, 20, 19].map(|bits| (1 << bits) - 1));
}
