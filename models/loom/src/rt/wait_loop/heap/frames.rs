//! The frames of the test that has begun a search. Its closure may hold the address of a local.

use std::hint::black_box;

use super::table::{self, Allocation, GRANULE};
use super::{Test, pages};
use crate::rt::wait_loop::statics::thread_data;

/// While it lives, the frames of its maker's callers count as an allocation.
pub struct Frames(Option<usize>);

impl Frames {
    #[inline(never)]
    pub fn of_test() -> Self {
        let (test, here) = (Test::current(), 0_u8);
        let start = black_box(&raw const here).addr().next_multiple_of(GRANULE);
        let stack = pages::own_stack();
        // A stack ends with its thread's own data, to which every frame may point.
        let end = thread_data().into_iter().filter(|&it| it > start).fold(stack.end, usize::min);
        Self(stack.contains(&start).then(|| {
            let len = (end - start) / GRANULE * GRANULE;
            table::insert(Allocation { start, len, test, is_of_search: false });
            start
        }))
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        self.0.map(table::remove);
    }
}
