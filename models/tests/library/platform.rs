//! The platform's models allow all that the real calls do, and order no more.

use corogate::Ordering::*;
use corogate::platform::{
    Descriptor, DescriptorCalls, Event, EventCalls, Futex, FutexCalls, InterruptCalls, Interrupts,
};
use corogate::{AtomicBool, AtomicU32, Cell, Check, Verdict, spin_until};

use crate::{expect, expect_violation};

fn latch(wake: fn(Futex, &AtomicU32)) -> Check {
    Check::new("latch", move |setup| {
        let open = AtomicU32::new("open", 0);
        let futex = Futex::on(open);
        setup.thread("opener", move || {
            open.store(1, Release);
            wake(futex, &open);
        });
        setup.identical_threads("waiter", 2, move || {
            spin_until(|| open.load(Acquire) == 1 || futex.wait(&open, 0).is_err());
        });
    })
}

#[test]
fn a_futex_wake_ends_one_wait() {
    expect_violation(&latch(|futex, word| futex.wake(word)), "no-deadlock", "on the futex");
    expect(&latch(|futex, word| (0..2).for_each(|_| futex.wake(word))), Verdict::Holds, "");
    expect(&latch(|futex, word| futex.wake_all(word)), Verdict::Holds, "");
}

#[test]
fn a_futex_may_wake_the_waiter_that_came_last() {
    let check = Check::new("unfair", |setup| {
        let (word, is_first_in) = (AtomicU32::new("word", 0), AtomicBool::new("first", false));
        let futex = Futex::on(word);
        setup.thread("first", move || {
            is_first_in.store(true, SeqCst);
            futex.wait(&word, 0).unwrap();
            futex.wake(&word);
        });
        setup.thread("second", move || {
            spin_until(|| is_first_in.load(SeqCst));
            futex.wait(&word, 0).unwrap();
        });
        setup.thread("waker", move || {
            word.store(1, SeqCst);
            futex.wake(&word);
        });
    });
    expect_violation(&check, "no-deadlock", "first stays blocked");
}

#[test]
fn a_futex_orders_no_other_memory() {
    let check = Check::new("no-order", |setup| {
        let (open, data) = (AtomicU32::new("open", 0), Cell::new("data", 0));
        let futex = Futex::on(open);
        setup.thread("opener", move || {
            data.set(1);
            futex.wake(&open);
            open.store(1, Relaxed);
            futex.wake(&open);
        });
        setup.thread("waiter", move || {
            spin_until(|| open.load(Relaxed) == 1 || futex.wait(&open, 0).is_err());
            futex.wait(&open, 0).unwrap();
            data.get();
        });
    });
    expect_violation(&check, "no-data-race", "data");
}

fn waiting(wait: fn(Event, AtomicBool)) -> Check {
    Check::new("waiting", move |setup| {
        let (event, ready) = (Event::sticky(), AtomicBool::new("ready", false));
        setup.thread("signaller", move || {
            ready.store(true, Relaxed);
            event.signal();
        });
        setup.thread("waiter", move || wait(event, ready));
    })
}

#[test]
fn spurious_returns_have_no_bound_unless_the_verdict_says_so() {
    let promised = waiting(|event, ready| {
        spin_until(|| {
            event.wait();
            ready.load(Relaxed)
        });
    });
    expect(&promised, Verdict::Holds, "");
    let bare = waiting(|event, ready| {
        while !ready.load(Relaxed) {
            event.wait();
        }
    });
    expect(&bare, Verdict::Bounded, "spurious no more than");
    let twice = waiting(|event, ready| {
        if !ready.load(Relaxed) {
            event.wait();
        }
        if !ready.load(Relaxed) {
            event.wait();
        }
        assert!(ready.load(Relaxed));
    });
    expect_violation(&twice, "no-panic", "for no reason");
}

#[test]
fn one_read_of_a_pipe_takes_many_rings() {
    let check = Check::new("pipe", |setup| {
        let pipe = Descriptor::pipe(4);
        setup.thread("writer", move || (0..2).for_each(|_| spin_until(|| pipe.write().is_ok())));
        setup.thread("reader", move || {
            (0..2).for_each(|_| spin_until(|| pipe.poll().and_then(|()| pipe.read()).is_ok()));
        });
    });
    expect_violation(&check, "no-deadlock", "reader stays blocked on the descriptor");
}

#[test]
fn a_descriptor_orders_its_writer_before_its_reader_and_not_the_reverse() {
    let check = |is_reversed: bool| {
        Check::new("counter", move |setup| {
            let (counter, data) = (Descriptor::counter(), Cell::new("data", 0));
            let done = AtomicBool::new("done", false);
            let write = move || spin_until(|| counter.write().is_ok());
            setup.thread("writer", move || {
                data.set(1);
                write();
                if is_reversed && done.load(Relaxed) {
                    write();
                    data.set(2);
                }
            });
            setup.thread("reader", move || {
                spin_until(|| counter.poll().and_then(|()| counter.read()).is_ok());
                assert_eq!(data.get(), 1);
                _ = counter.read();
                done.store(true, Relaxed);
            });
        })
    };
    expect(&check(false), Verdict::Holds, "");
    expect_violation(&check(true), "no-data-race", "data");
}

/// The main code and two handlers each take a lock. `is_masked` if they mask interrupts for it.
fn locking(is_masked: bool, lock: fn(AtomicBool)) -> Check {
    Check::new("handlers", move |setup| {
        let (interrupts, locked) = (Interrupts::new(), AtomicBool::new("locked", false));
        let section = move || {
            if is_masked {
                interrupts.mask();
            }
            lock(locked);
            locked.store(false, Release);
            if is_masked {
                interrupts.unmask();
            }
        };
        setup.thread("main", section);
        setup.identical_threads("device", 2, move || interrupts.raise(section));
    })
}

#[test]
fn a_handler_cannot_wait_for_the_code_that_it_interrupted() {
    let locks: [fn(AtomicBool); 3] = [
        |lock| spin_until(|| lock.compare_exchange(false, true, Acquire, Relaxed).is_ok()),
        |lock| while lock.swap(true, Acquire) {},
        |lock| {
            spin_until(|| {
                let is_free = !lock.load(Acquire);
                lock.store(true, Relaxed);
                is_free
            });
        },
    ];
    for lock in locks {
        expect_violation(&locking(false, lock), "no-deadlock", "an interrupt handler waits");
    }
    expect(&locking(true, locks[0]), Verdict::Holds, "");
}
