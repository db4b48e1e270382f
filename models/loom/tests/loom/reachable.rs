//! All that a waiting thread can reach is compared, whatever its size and depth.

use std::collections::HashMap;
use std::hint::black_box;

use corogate_loom::thread;
use memmap2::MmapMut;

use crate::progress::counts_to;
use crate::progress_in_memory::{Count, count_while_waiting};
use crate::waiting::{ALMOST, MOST, count_in_buffer, limit_in_a_late_history, while_waiting};
use crate::{breaks, holds};

/// The count that `find` gives must be seen, and the loop gets nothing but what `make` has made.
#[track_caller]
fn is_seen_in<T: 'static>(make: fn() -> T, find: fn(&T) -> &Count) {
    counts_to(MOST, move || {
        let data = black_box(make)();
        count_while_waiting(limit_in_a_late_history(), &|raise| raise(black_box(find)(&data)));
        black_box(find)(&data).get()
    });
}

/// A count that lies far from both ends of its allocation.
pub struct Buried(Vec<Count>);

impl Buried {
    fn new() -> Self {
        Self(vec![Count::new(0); 10_000])
    }

    fn count(&self) -> &Count {
        &self.0[5000]
    }
}

#[test]
fn a_count_in_the_last_byte_of_a_large_buffer() {
    counts_to(MOST, || count_in_buffer(1 << 20, (1 << 20) - 1, MOST));
    counts_to(MOST, || count_in_buffer(200_000, 199_999, limit_in_a_late_history()));
}

#[test]
fn a_count_in_memory_of_each_origin() {
    #[repr(align(256))]
    struct Aligned([Count; 1000]);
    is_seen_in(|| Box::new(Aligned([const { Count::new(0) }; 1000])), |counts| &counts.0[500]);

    let grown = || (0..).map_while(|at| (at < 1000).then(Count::default)).collect::<Vec<_>>();
    is_seen_in(grown, |counts| &counts[999]);

    counts_to(MOST, || {
        let (mut pages, limit) = (MmapMut::map_anon(50_000).unwrap(), limit_in_a_late_history());
        while_waiting(|| black_box(&mut pages)[30_000] = (pages[30_000] + 1).min(limit as u8));
        pages[30_000].into()
    });
}

#[test]
fn what_a_run_has_freed_takes_no_room() {
    holds(|| {
        for len in (0..200_000).map(|turn| 1 + turn % 1000) {
            black_box(Vec::<u8>::with_capacity(len));
        }
        black_box(vec![0_u8; 20 << 20]);
        while_waiting(|| {});
    });
}

#[test]
fn a_loop_that_only_replaces_a_value_holds() {
    // The search's own lists get the freed allocations of some of these sizes, and leave their bytes.
    for capacity in (1..=200).step_by(5).chain([256, 512, 1024, 4096]) {
        holds(move || {
            let mut buffer = Vec::<u8>::new();
            while_waiting(|| *black_box(&mut buffer) = Vec::with_capacity(capacity));
        });
    }
    holds(|| {
        let mut value = Box::new([1; 9]);
        while_waiting(|| *black_box(&mut value) = black_box(Box::new([1; 9])));
    });
}

pub enum List {
    End(Buried),
    Link(Box<List>),
}

impl List {
    pub fn new() -> Self {
        (0..500).fold(Self::End(Buried::new()), |next, _| Self::Link(Box::new(next)))
    }

    #[inline(never)]
    pub fn count(mut self: &Self) -> &Count {
        loop {
            match self {
                Self::End(buried) => return buried.count(),
                Self::Link(next) => self = next,
            }
        }
    }
}

#[test]
fn a_count_at_the_end_of_a_long_list() {
    is_seen_in(List::new, List::count);
}

#[test]
fn a_count_behind_a_pointer_in_the_middle_of_a_large_allocation() {
    let make = || (0..3000).map(|at| (at == 1500).then(Buried::new)).collect::<Vec<_>>();
    is_seen_in(make, |slots| slots[1500].as_ref().unwrap().count());
}

#[test]
fn a_count_in_a_large_hash_table() {
    // Its only pointer is to the middle of its allocation, and its keys look like headers.
    type Table = HashMap<[usize; 2], [Count; 200]>;
    let make = || (0..50).map(|key| ([16 * key + 5; 2], [const { Count::new(0) }; 200])).collect();
    is_seen_in::<Table>(make, |table| &table[&[5; 2]][100]);
}

#[test]
fn a_count_behind_a_pointer_with_tags_at_both_ends() {
    const TAGS: usize = 0xbeef << 48 | 0b11;
    struct Tagged(*mut Buried);
    impl Tagged {
        fn pointer(&self) -> *mut Buried {
            self.0.map_addr(|address| address & !TAGS)
        }
    }
    impl Drop for Tagged {
        fn drop(&mut self) {
            // SAFETY: it was made from a box.
            drop(unsafe { Box::from_raw(self.pointer()) });
        }
    }
    let make = || Tagged(Box::into_raw(Box::new(Buried::new())).map_addr(|address| address | TAGS));
    // SAFETY: it owns what it points to.
    is_seen_in(make, |tagged| unsafe { &*tagged.pointer() }.count());
}

#[test]
fn a_count_behind_a_pointer_far_into_the_frames_of_another_thread() {
    counts_to(MOST, || {
        let mut slots = [const { None }; 1000];
        slots[black_box(500)] = Some(Buried::new());
        #[inline(never)]
        fn find(slots: &[Option<Buried>]) -> &Count {
            slots[500].as_ref().unwrap().count()
        }
        let count = || count_while_waiting(limit_in_a_late_history(), &|raise| raise(find(&slots)));
        thread::scope(|scope| _ = scope.spawn(count));
        find(&slots).get()
    });
}

#[test]
fn a_count_in_a_list_that_only_a_static_leads_to() {
    static KEPT: std::sync::Mutex<Vec<List>> = std::sync::Mutex::new(Vec::new());
    #[inline(never)]
    fn with_count(action: &dyn Fn(&Count)) {
        action(KEPT.lock().unwrap()[0].count());
    }
    counts_to(MOST, || {
        *KEPT.lock().unwrap() = vec![List::new()];
        count_while_waiting(limit_in_a_late_history(), &with_count);
        std::mem::take(&mut *KEPT.lock().unwrap())[0].count().get()
    });
}

#[test]
fn a_count_that_gets_a_new_allocation_in_each_round() {
    #[inline(never)]
    fn raise(counts: &mut Vec<usize>) {
        let (mut new, middle) = (counts.clone(), counts.len() / 2);
        new[middle] = MOST.min(new[middle] + 1);
        *counts = new;
    }
    // The search's own lists get the freed allocations of some of these sizes.
    for len in (1..=40).chain([64, 128, 256, 512]) {
        breaks("no-panic", move || {
            let mut counts = vec![0; len];
            while_waiting(|| raise(&mut counts));
            assert_ne!(counts[len / 2], ALMOST);
        });
    }
}
