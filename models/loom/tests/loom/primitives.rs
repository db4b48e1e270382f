//! Each primitive can do all that std's can, and no more.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use corogate_loom::cell::Cell;
use corogate_loom::sync::atomic::{AtomicI8, AtomicPtr, AtomicU8, AtomicUsize};
use corogate_loom::sync::{Arc, Barrier, Condvar, Mutex, OnceLock, RwLock, mpsc};
use corogate_loom::{self as loom, thread};

use crate::{breaks, holds, results};

const SECOND: Duration = Duration::from_secs(1);

/// Runs `other` on a new thread, beside `own`.
fn beside<A, B>(own: impl FnOnce() -> A, other: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let other = scope.spawn(other);
        (own(), other.join().unwrap())
    })
}

#[test]
fn atomics_wrap_at_their_own_width_and_see_plain_writes() {
    holds(|| {
        let (mut byte, signed) = (AtomicU8::new(255), AtomicI8::new(-128));
        byte.fetch_add(2, Relaxed);
        byte.with_mut(|value| *value *= 7);
        assert_eq!(byte.compare_exchange(7, 8, Relaxed, Relaxed), Ok(7));
        assert_eq!((signed.fetch_sub(1, Relaxed), signed.fetch_min(-1, Relaxed)), (-128, 127));
        assert_eq!(signed.into_inner(), -1);

        let pointer = AtomicPtr::default();
        pointer.store(Box::into_raw(Box::new(5)), Relaxed);
        // SAFETY: it is the box from the line above.
        assert_eq!(*unsafe { Box::from_raw(pointer.load(Relaxed)) }, 5);
    });
}

#[test]
fn a_load_can_see_any_of_many_stores_and_many_threads_can_run() {
    let seen = results(|| {
        let word = AtomicUsize::new(0);
        beside(|| (1..20).for_each(|n| word.store(n, Relaxed)), || word.load(Relaxed)).1
    });
    assert_eq!(seen, (0..20).collect::<Vec<_>>());

    let sums = results(|| {
        let (cells, word): (Vec<_>, _) =
            ((0..40).map(|_| Cell::new(0)).collect(), AtomicUsize::new(0));
        thread::scope(|scope| cells.iter().for_each(|cell| _ = scope.spawn(|| cell.set(1))));
        let late = beside(|| word.store(1, SeqCst), || word.load(SeqCst)).1;
        cells.iter().map(Cell::get).sum::<usize>() + late
    });
    assert_eq!(sums, [40, 41]);
}

#[test]
fn a_mutex_is_taken_in_each_order_once() {
    let executions = holds(|| {
        let count = Mutex::new(0);
        thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| *count.lock().unwrap() += 1)));
        assert_eq!(count.into_inner().unwrap(), 4);
    });
    assert_eq!(executions, 24);

    let got_it = results(|| {
        let mutex = Mutex::new(());
        beside(|| mutex.try_lock().is_ok(), || drop(mutex.lock())).0
    });
    assert_eq!(got_it, [false, true]);
}

#[test]
fn a_caught_panic_poisons_a_mutex_and_no_other() {
    let poisoned = results(|| {
        let (mutex, other, word) = (Mutex::new(()), Mutex::new(()), AtomicUsize::new(0));
        struct Reads<'a>(&'a AtomicUsize);
        impl Drop for Reads<'_> {
            fn drop(&mut self) {
                self.0.load(Relaxed);
            }
        }
        let panics = || {
            let _held = (Reads(&word), mutex.lock());
            panic!("caught");
        };
        let bystander = || {
            let _held = other.lock().unwrap();
            word.store(usize::from(thread::panicking()), Relaxed);
        };
        assert!(beside(|| catch_unwind(AssertUnwindSafe(panics)), bystander).0.is_err());
        (mutex.lock().is_err(), other.lock().is_err(), word.into_inner())
    });
    assert_eq!(poisoned, [(true, false, 0)]);
}

#[test]
fn readers_share_an_rwlock() {
    let write_under = |is_exclusive: bool| {
        let (lock, cell) = (RwLock::new(()), Cell::new(0));
        let write = || {
            let _held = (is_exclusive.then(|| lock.write()), (!is_exclusive).then(|| lock.read()));
            cell.set(1);
        };
        beside(write, write);
    };
    holds(move || write_under(true));
    breaks("no-data-race", move || write_under(false));
}

#[test]
fn a_writer_that_waits_may_hold_up_a_reader() {
    let trace = breaks("no-deadlock", || {
        let lock = RwLock::new(());
        beside(|| drop((lock.read(), lock.read())), || drop(lock.write()));
    });
    let texts: Vec<_> = trace.steps.iter().filter_map(|step| step.text.as_deref()).collect();
    assert_eq!(texts, ["waits to write, and holds up new readers"]);

    // Another writer may still get in first.
    let tries = results(|| {
        let lock = RwLock::new(0);
        let try_both = || {
            let shares = lock.read().map(|_held| lock.try_read().is_ok()).unwrap();
            (shares, lock.try_write().ok().map(|writes| *writes))
        };
        beside(try_both, || *lock.write().unwrap() += 1).0
    });
    let expected = [false, true].map(|shares| [None, Some(0), Some(1)].map(|seen| (shares, seen)));
    assert_eq!(tries, expected.concat());
}

#[test]
fn notify_one_wakes_any_waiter() {
    let first = results(|| {
        let (state, all_wait, go) = (Mutex::new((0, None)), Condvar::new(), Condvar::new());
        thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| {
                    let mut guard = state.lock().unwrap();
                    guard.0 += 1;
                    let place = guard.0;
                    all_wait.notify_all();
                    go.wait(guard).unwrap().1.get_or_insert(place);
                    go.notify_one();
                });
            }
            drop(all_wait.wait_while(state.lock().unwrap(), |state| state.0 < 2));
            go.notify_one();
        });
        state.into_inner().unwrap().1
    });
    assert_eq!(first, [Some(1), Some(2)]);
}

#[test]
fn timed_waits_can_time_out_or_not() {
    let timed_out = results(|| {
        let (mutex, condvar) = (Mutex::new(()), Condvar::new());
        let wait = || condvar.wait_timeout(mutex.lock().unwrap(), SECOND).unwrap().1.timed_out();
        beside(wait, || condvar.notify_one()).0
    });
    assert_eq!(timed_out, [false, true]);

    let received = results(|| {
        let (sender, receiver) = mpsc::channel();
        beside(|| receiver.recv_timeout(SECOND).ok(), || sender.send(1)).0
    });
    assert_eq!(received, [None, Some(1)]);
    holds(|| thread::park_timeout(SECOND));
}

#[test]
fn a_channel_keeps_order_and_closes() {
    let received = results(|| {
        let (left, receiver) = mpsc::channel();
        let right = left.clone();
        thread::spawn(move || [1, 2].map(|n| left.send(n)));
        thread::spawn(move || right.send(3));
        receiver.iter().collect::<Vec<_>>()
    });
    assert_eq!(received, [[1, 2, 3], [1, 3, 2], [3, 1, 2]]);
}

/// Reads a cell after `receive`, if another thread has written it, sent so many messages, and left.
/// The channel has one message before those.
fn read_after(messages: usize, receive: fn(&mut Option<mpsc::Sender<()>>, &mpsc::Receiver<()>)) {
    let (cell, has_left) = (Cell::new(0), AtomicU8::new(0));
    let (own, receiver) = mpsc::channel();
    own.send(()).unwrap();
    let (other, mut own) = (own.clone(), Some(own));
    let read = || (has_left.load(Relaxed) == 1).then(|| (receive(&mut own, &receiver), cell.get()));
    beside(read, || {
        cell.set(1);
        (0..messages).for_each(|_| other.send(()).unwrap());
        drop(other);
        has_left.store(1, Relaxed);
    });
}

#[test]
fn a_receiver_comes_after_only_what_it_has_received() {
    breaks("no-data-race", || read_after(1, |_, receiver| _ = receiver.recv()));
    holds(|| read_after(1, |_, receiver| _ = receiver.iter().nth(1)));
    breaks("no-data-race", || {
        read_after(0, |_, receiver| _ = [(); 2].map(|()| receiver.try_recv()))
    });
    holds(|| read_after(0, |own, receiver| _ = (own.take().map(drop), receiver.iter().count())));
}

#[test]
fn a_receiver_that_drops_a_message_comes_after_its_sender() {
    struct Reads<'a>(&'a Cell<u8>);
    impl Drop for Reads<'_> {
        fn drop(&mut self) {
            assert_eq!(self.0.get(), 1);
        }
    }
    holds(|| {
        let cell = Cell::new(0);
        let (sender, receiver) = mpsc::channel();
        beside(|| drop(receiver), || _ = (cell.set(1), sender.send(Reads(&cell))));
    });
}

#[test]
fn park_and_a_barrier_order_plain_data() {
    holds(|| {
        let (cell, main) = (Cell::new(0), thread::current());
        let wait = || {
            thread::park();
            assert_eq!(cell.get(), 1);
        };
        beside(wait, || (cell.set(1), main.unpark()));
    });
    let leaders = results(|| {
        let (cell, barrier) = (Cell::new(0), Barrier::new(2));
        let (before, after) =
            beside(|| (cell.set(1), barrier.wait()), || (barrier.wait(), cell.get()));
        (before.1.is_leader(), after.0.is_leader(), after.1)
    });
    assert_eq!(leaders, [(false, true, 1), (true, false, 1)]);
}

#[test]
fn any_one_thread_fills_a_once_lock() {
    let values = results(|| {
        let once = OnceLock::new();
        beside(|| *once.get_or_init(|| 1), || *once.get_or_init(|| 2))
    });
    assert_eq!(values, [(1, 1), (2, 2)]);
}

#[test]
fn only_the_last_drop_of_an_arc_is_a_choice() {
    struct NotesDropper(std::rc::Rc<std::cell::Cell<Option<thread::ThreadId>>>);
    impl Drop for NotesDropper {
        fn drop(&mut self) {
            self.0.set(Some(thread::current().id()));
        }
    }
    let last_dropper = || {
        let dropper = std::rc::Rc::default();
        let arc = Arc::new(NotesDropper(std::rc::Rc::clone(&dropper)));
        let owners: Vec<_> = std::iter::repeat_n(arc, 5)
            .map(|arc| thread::spawn(move || (drop(arc.clone()), thread::current().id()).1))
            .collect();
        let ids: Vec<_> = owners.into_iter().map(|owner| owner.join().unwrap()).collect();
        ids.iter().position(|&id| Some(id) == dropper.get()).unwrap()
    };
    assert_eq!(results(last_dropper), [0, 1, 2, 3, 4]);
    assert_eq!(holds(move || _ = last_dropper()), 5);
}

#[test]
fn a_count_that_is_looked_at_can_be_any_that_it_had() {
    let unwrapped = results(|| {
        let arc = Arc::new(1);
        let theirs = arc.clone();
        beside(|| Arc::try_unwrap(arc).is_ok(), || drop(theirs)).0
    });
    assert_eq!(unwrapped, [false, true]);

    let upgraded = results(|| {
        let arc = Arc::new(String::from("alive"));
        let weak = Arc::downgrade(&arc);
        beside(|| drop(arc), move || weak.upgrade().map(|arc| arc.len())).1
    });
    assert_eq!(upgraded, [None, Some(5)]);
}

#[test]
fn a_raw_clone_can_come_after_the_last_drop() {
    breaks("no-misuse", || {
        let arc = Arc::new(1);
        let raw = Arc::as_ptr(&arc);
        // SAFETY: none; the model ends the execution before the freed memory is touched.
        let borrow = || unsafe {
            Arc::increment_strong_count(raw);
            Arc::decrement_strong_count(raw);
        };
        beside(borrow, || drop(arc));
    });
}

#[test]
fn statics_are_new_in_each_execution_and_thread() {
    loom::lazy_static! {
        static ref SHARED: Arc<AtomicUsize> = Arc::default();
    }
    loom::thread_local!(static OWN: RefCell<usize> = const { RefCell::new(0) });
    let counts = results(|| {
        let count = || (SHARED.fetch_add(1, Relaxed), OWN.with(|own| own.replace(1)));
        beside(count, count)
    });
    assert_eq!(counts, [((0, 0), (1, 0)), ((1, 0), (0, 0))]);
}

#[test]
fn nothing_branches_while_exploring_is_off() {
    let race = || {
        let word = AtomicUsize::new(0);
        beside(|| word.fetch_add(1, Relaxed), || word.fetch_add(1, Relaxed));
    };
    assert_eq!(holds(move || (race(), race()).0), 4);
    assert_eq!(holds(move || (loom::stop_exploring(), race(), loom::explore(), race()).0), 2);
    assert_eq!(holds(move || (loom::skip_branch(), race(), loom::explore(), race()).0), 1);
}

#[test]
fn two_threads_that_unwind_at_once_each_poison_their_mutex() {
    struct Yields;

    impl Drop for Yields {
        fn drop(&mut self) {
            thread::yield_now();
        }
    }

    holds(|| {
        let locks = [Mutex::new(()), Mutex::new(())];
        thread::scope(|scope| {
            for lock in &locks {
                scope.spawn(move || {
                    _ = std::panic::catch_unwind(|| {
                        let (_guard, _yields) = (lock.lock(), Yields);
                        panic!("on purpose");
                    });
                });
            }
        });
        assert!(locks.iter().all(|lock| lock.lock().is_err()));
    });
}

#[test]
fn only_the_last_into_inner_comes_after_the_other_drops() {
    let read_after_into_inner = |is_last: bool| {
        let (cell, has_dropped, arc) = (Cell::new(0), AtomicU8::new(0), Arc::new(()));
        let (theirs, _kept) = (arc.clone(), (!is_last).then(|| arc.clone()));
        let read = || (has_dropped.load(Relaxed) == 1).then(|| (Arc::into_inner(arc), cell.get()));
        beside(read, || (cell.set(1), drop(theirs), has_dropped.store(1, Relaxed)));
    };
    holds(move || read_after_into_inner(true));
    breaks("no-data-race", move || read_after_into_inner(false));
}
