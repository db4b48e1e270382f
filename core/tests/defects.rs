//! Five defects that a runtime with this protocol is known to have had.
//!
//! Three need a thread to stop in the middle of a call. Here the other thread's calls run inside a
//! hook that comes before each atomic operation, so the schedule is exact.

#![cfg(feature = "std")]

mod common;

use std::cell::RefCell;
use std::rc::Rc;

use common::hooked::{Hooked, interleaved};
use common::{Tables, bind, bound, cause, finish, finish_next, leak, next_resume, run_next};
use corogate_core::{Action, ActionKind, Cause, Executor, Frame, Heap, Inbox, Outcome, Post, Race};
use corogate_core::{Registry, Request, Resumed, Step};

type Home = Tables<Heap<Hooked>>;

fn hooked_executor() -> (Executor<Home>, Home) {
    let home =
        (leak(Registry::with_capacity(1).unwrap()), leak(Inbox::with_capacity(1, 1).unwrap()));
    (Executor::with_capacity(home, (), 0).unwrap(), home)
}

#[test]
fn a_producer_that_pauses_anywhere_cannot_wedge_the_close() {
    let mut outcomes = Vec::new();
    for pause in 0.. {
        let (mut executor, (registry, inbox)) = hooked_executor();
        let gate = bind(&mut executor);
        executor.spawn(Frame(1)).unwrap();
        let wait = executor.wait_open().unwrap();
        let executor = Rc::new(RefCell::new(executor));
        let owner = executor.clone();
        let notify = || (inbox.post(wait, 7), registry.request(gate, || {})).0;
        let post = interleaved(notify, move |step| {
            if step == pause {
                assert_eq!(finish_next(&mut owner.borrow_mut()), Step::TerminalClose);
            }
        });
        let mut executor = executor.borrow_mut();
        if executor.task_count() != 0 {
            break;
        }
        assert!(executor.confirm_terminal().unwrap().won().is_some());
        let outcome = executor.wait_finish(wait).unwrap();
        assert_eq!(outcome == Outcome::Completed(7), post == Post::Posted);
        assert!(registry.is_unused() && inbox.is_unused());
        outcomes.push(outcome);
    }
    outcomes.dedup();
    assert_eq!(outcomes, [Outcome::Cancelled, Outcome::Completed(7)]);
}

#[test]
fn a_stream_of_requests_cannot_starve_the_owner() {
    let (mut executor, (registry, _)) = hooked_executor();
    let gate = bind(&mut executor);
    executor.spawn(Frame(1)).unwrap();
    let close = || (finish_next(&mut executor), executor.confirm_terminal());
    let (step, confirmed) = interleaved(close, move |step| {
        assert!(step < 100, "the owner starves");
        registry.request(gate, || {});
    });
    assert!(step == Step::TerminalClose && confirmed.unwrap().won().is_some());
}

#[test]
fn a_stale_caller_that_pauses_anywhere_cannot_break_a_bind() {
    // The request finds idle armed, so it goes on to ask for admission.
    for pause in 0..3 {
        let (executor, (registry, inbox)) = hooked_executor();
        let old = registry.register().unwrap();
        assert_eq!(registry.arm_idle(old), Ok(Race::Won(())));
        let executor = Rc::new(RefCell::new(executor));
        let heard = interleaved(
            || registry.request(old, || panic!("a stale ring")),
            move |step| {
                if step == pause {
                    assert_eq!(registry.leave_idle(old), Ok(true));
                    let closed = [registry.seal(old), registry.quiesce(old)];
                    assert_eq!((closed, registry.retire(old)), ([Ok(Race::Won(())); 2], Ok(())));
                    let new = bind(&mut executor.borrow_mut());
                    assert_eq!((new.slot, registry.inspect(new).unwrap().pins), (old.slot, 0));
                }
            },
        );
        assert_eq!((heard, inbox.is_bound()), (Request::Stale, true));
    }
}

#[test]
fn an_old_action_is_refused_even_at_the_same_address() {
    let (mut executor, ..) = bound();
    executor.spawn(Frame(1)).unwrap();
    let old = next_resume(&mut executor);
    let _ = executor.resumed(old, Resumed::Yield).unwrap();
    let new = next_resume(&mut executor);
    assert_eq!(Action { id: new.id, ..old }, new);
    assert_eq!(cause(executor.resumed(old, Resumed::Return)), Cause::StaleAction);
    assert_eq!(finish(&mut executor, new), Step::TerminalClose);
}

#[test]
fn a_refusal_does_no_damage() {
    let (mut executor, ..) = bound();
    let task = executor.spawn(Frame(1)).unwrap();
    let check = executor.next_action().unwrap().unwrap();
    let before = executor.clone();
    let pending = Cause::ActionPending(ActionKind::CheckResume);
    assert_eq!(cause(executor.resumed(check, Resumed::Panic(1))), pending);
    assert_eq!(cause(executor.destroyed(check)), pending);
    assert_eq!(cause(executor.checked(check, true)), Cause::WrongDoneFlag);
    assert_eq!(cause(executor.begin_teardown()), pending);
    assert_eq!((&executor, executor.pending_action()), (&before, Some(check)));
    let resume = executor.checked(check, false).unwrap();
    assert_eq!(executor.resumed(resume, Resumed::Yield), Ok(Step::Yielded(task)));
    assert_eq!(run_next(&mut executor, Resumed::Suspend), Step::Parked(task));
}
