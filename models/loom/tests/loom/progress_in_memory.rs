//! A loop's progress is seen wherever it is kept, and whatever the loop did in other histories.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hint::black_box;
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use corogate_loom::cell::UnsafeCell;
use corogate_loom::sync::Mutex;
use corogate_loom::sync::atomic::{AtomicPtr, AtomicUsize};
use corogate_loom::{lazy_static, thread};

use crate::progress::counts_to;
use crate::waiting::{MOST, limit_in_a_late_history, while_waiting};

pub type Count = Cell<usize>;
type Raise<'a> = &'a dyn Fn(&Count);

/// Waits, and meanwhile counts up to the limit. It leaves no pointer to the count on the stack.
pub fn count_while_waiting(limit: usize, with_count: &dyn Fn(Raise<'_>)) {
    let raise = |count: &Count| count.set(limit.min(count.get() + 1));
    while_waiting(|| black_box(with_count)(&raise));
}

/// A count in the middle of an allocation, to which its owner has nothing that looks like a pointer.
struct Room {
    inverted: usize,
}

type Counts = [Count; 12_000];

impl Room {
    #[inline(never)]
    fn new() -> Self {
        let counts: Box<Counts> = vec![Count::new(0); 12_000].try_into().unwrap();
        Self { inverted: black_box(!Box::into_raw(counts).expose_provenance()) }
    }

    fn counts(&self) -> *mut Counts {
        std::ptr::with_exposed_provenance_mut(!black_box(self.inverted))
    }

    #[inline(never)]
    fn with_count<T>(&self, action: impl FnOnce(&Count) -> T) -> T {
        // SAFETY: the room owns them.
        action(unsafe { &(*self.counts())[6000] })
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        // SAFETY: they were made from a box.
        drop(unsafe { Box::from_raw(self.counts()) });
    }
}

/// The count must be seen though only the pointer that `keep` has stored leads to it.
#[track_caller]
fn is_seen_through<P: 'static>(keep: fn(*const Count) -> P, find: fn(&P, &dyn Fn(*const Count))) {
    counts_to(MOST, move || {
        let room = Room::new();
        let place = room.with_count(|count| keep(count));
        count_while_waiting(limit_in_a_late_history(), &|raise| {
            // SAFETY: the room outlives the loop.
            find(&place, &|count| raise(unsafe { &*count }));
        });
        room.with_count(Count::get)
    });
}

#[test]
fn a_count_on_the_heap() {
    counts_to(6, || {
        let mut count = black_box(Box::new(Box::new(0)));
        while_waiting(|| **count = 6.min(**count + 1));
        **count
    });
    counts_to(6, || {
        let count = UnsafeCell::new(black_box(Box::new(0)));
        // SAFETY: one thread uses the cell.
        while_waiting(|| count.with_mut(|it| unsafe { **it = 6.min(**it + 1) }));
        *count.into_inner()
    });
}

#[test]
fn a_count_in_a_static() {
    static COUNT: std::sync::Mutex<Count> = std::sync::Mutex::new(Count::new(0));
    counts_to(MOST, || {
        count_while_waiting(limit_in_a_late_history(), &|raise| raise(&COUNT.lock().unwrap()));
        COUNT.lock().unwrap().take()
    });
}

#[test]
fn a_count_that_was_allocated_before_the_search() {
    // Each is far from the vector, so only a second pointer leads to it.
    type Boxes = Vec<Box<[Count; 2000]>>;
    static SHARED: std::sync::Mutex<Boxes> = std::sync::Mutex::new(Vec::new());
    SHARED.lock().unwrap().resize_with(3, || Box::new([const { Count::new(0) }; 2000]));
    counts_to(MOST, || {
        count_while_waiting(MOST, &|raise| raise(&SHARED.lock().unwrap()[1][1000]));
        SHARED.lock().unwrap()[1][1000].take()
    });
    counts_to(MOST, || {
        let counts = Mutex::new(std::mem::take(&mut *SHARED.lock().unwrap()));
        let limit = limit_in_a_late_history();
        count_while_waiting(limit, &|raise| raise(&counts.lock().unwrap()[1][1000]));
        *SHARED.lock().unwrap() = counts.into_inner().unwrap();
        SHARED.lock().unwrap()[1][1000].take()
    });
}

#[test]
fn a_count_in_a_thread_local_of_std() {
    thread_local!(static COUNT: Count = const { Count::new(0) });
    counts_to(MOST, || {
        count_while_waiting(limit_in_a_late_history(), &|raise| COUNT.with(raise));
        COUNT.take()
    });
}

#[test]
fn a_count_far_into_the_frames_of_another_thread() {
    counts_to(MOST, || {
        let counts = [const { Count::new(0) }; 6000];
        let count =
            || count_while_waiting(limit_in_a_late_history(), &|raise| raise(&counts[3000]));
        thread::scope(|scope| _ = scope.spawn(count));
        black_box(&counts)[black_box(3000)].get()
    });
}

#[test]
fn a_count_at_the_end_of_a_large_allocation() {
    counts_to(MOST, || {
        let counts = black_box(vec![vec![Count::new(0); 3000]; 3]);
        count_while_waiting(limit_in_a_late_history(), &|raise| raise(&counts[1][2999]));
        black_box(&counts)[1][2999].get()
    });
}

#[test]
fn a_count_in_a_hash_table() {
    fn count_in_table(keys: usize, limit: usize) -> usize {
        let table: HashMap<_, _> = (0..keys).map(|key| (key, Count::new(0))).collect();
        let table = black_box(Rc::new(RefCell::new(table)));
        count_while_waiting(limit, &|raise| raise(&table.borrow()[&7]));
        table.borrow()[&7].get()
    }
    counts_to(MOST, || count_in_table(40, limit_in_a_late_history()));
    counts_to(MOST, || count_in_table(1000, MOST));
}

#[test]
fn a_count_that_no_pointer_leads_to() {
    counts_to(MOST, || {
        let room = Room::new();
        count_while_waiting(limit_in_a_late_history(), &|raise| room.with_count(raise));
        room.with_count(Count::get)
    });
}

#[test]
fn a_count_behind_a_chain_of_pointers() {
    is_seen_through(|count| Box::new(Box::new(count)), |chain, raise| raise(***chain));
}

#[test]
fn a_count_behind_a_static_or_a_thread_local_of_std() {
    static SHARED: std::sync::atomic::AtomicPtr<Count> =
        std::sync::atomic::AtomicPtr::new(null_mut());
    is_seen_through(
        |count| SHARED.store(count.cast_mut(), Relaxed),
        |(), raise| raise(SHARED.load(Relaxed)),
    );
    thread_local!(static LOCAL: Cell<*const Count> = const { Cell::new(null()) });
    is_seen_through(|count| LOCAL.set(count), |(), raise| raise(LOCAL.get()));
}

/// A pointer with room around it, so that none to a neighbour leads to it.
#[repr(C)]
struct Spaced([usize; 64], Cell<*const Count>, [usize; 64]);

impl Spaced {
    fn new() -> Self {
        Self([0; 64], Cell::new(null()), [0; 64])
    }
}

#[test]
fn a_count_behind_a_static_of_loom() {
    lazy_static! {
        static ref SHARED: Spaced = Spaced::new();
    }
    is_seen_through(|count| SHARED.1.set(count), |(), raise| raise(SHARED.1.get()));
}

#[test]
fn a_count_behind_a_thread_local_of_loom() {
    corogate_loom::thread_local!(static LOCAL: Spaced = Spaced::new());
    is_seen_through(
        |count| LOCAL.with(|local| local.1.set(count)),
        |(), raise| LOCAL.with(|local| raise(local.1.get())),
    );
}

#[test]
fn a_count_behind_an_atomic_pointer() {
    const LINKS: usize = 3;
    #[inline(never)]
    fn link(next: *const Count) -> *const Count {
        let link = Box::leak(Box::new(Spaced::new()));
        link.1.set(next);
        link.1.as_ptr().cast()
    }
    is_seen_through(
        |count| {
            let pointer = AtomicPtr::new(null_mut());
            pointer.store((0..LINKS).fold(count, |next, _| link(next)).cast_mut(), Relaxed);
            pointer
        },
        |pointer, raise| {
            // SAFETY: each link holds the next pointer, and is never freed.
            let next = |link: *const Count, _| unsafe { *link.cast() };
            raise((0..LINKS).fold(pointer.load(Relaxed).cast_const(), next));
        },
    );
}

#[test]
fn a_count_behind_a_lock_that_no_pointer_leads_to() {
    const MIDDLE: usize = 2000;
    is_seen_through(
        |count| {
            let mut locks: Vec<_> = (0..2 * MIDDLE).map(|_| None).collect();
            locks[MIDDLE] = Some(Mutex::new([null(), count]));
            locks
        },
        |locks, raise| raise(locks[MIDDLE].as_ref().unwrap().lock().unwrap()[1]),
    );
}

#[test]
fn a_count_in_an_atomic_that_is_used_without_synchronization() {
    #[inline(never)]
    fn raise(count: &mut AtomicUsize, limit: usize) {
        count.with_mut(|count| *count = limit.min(*count + 1));
    }
    counts_to(MOST, || {
        let (mut count, limit) = (AtomicUsize::new(0), limit_in_a_late_history());
        while_waiting(|| raise(&mut count, limit));
        count.into_inner()
    });
}

#[test]
fn a_count_behind_an_atomic_pointer_that_is_read_without_synchronization() {
    is_seen_through(
        |count| AtomicPtr::new(count.cast_mut()),
        // SAFETY: one thread uses the pointer.
        |pointer, raise| raise(unsafe { pointer.unsync_load() }),
    );
}

#[test]
fn a_count_in_an_allocation_that_outlives_the_executions() {
    thread_local!(static COUNTS: Vec<Count> = vec![Count::new(0); 3000]);
    counts_to(MOST, || {
        let limit = limit_in_a_late_history();
        count_while_waiting(limit, &|raise| COUNTS.with(|counts| raise(&counts[2999])));
        COUNTS.with(|counts| counts[2999].take())
    });
}

#[test]
fn a_count_behind_an_atomic_pointer_that_only_some_rounds_read() {
    #[inline(never)]
    fn raise(slot: &AtomicPtr<Count>, limit: usize) {
        // SAFETY: it is null or points into the room, which outlives the loop.
        if let Some(count) = unsafe { slot.load(Relaxed).as_ref() } {
            count.set(limit.min(count.get() + 1));
        }
    }
    counts_to(MOST, || {
        let (room, limit) = (Room::new(), limit_in_a_late_history());
        let slots = [(); 4].map(|()| AtomicPtr::default());
        room.with_count(|count| slots[1].store(std::ptr::from_ref(count).cast_mut(), Relaxed));
        let mut turns = slots.iter().cycle();
        while_waiting(|| raise(turns.next().unwrap(), limit));
        room.with_count(Count::get)
    });
}
