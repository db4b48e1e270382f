//! What a thread can reach outside the heap: the system's stacks, and pages that no hook has seen.
//!
//! An old pointer in unused bytes may lead to pages that are about to become a stack or `malloc`'s. So
//! an unknown page is given up once it turns out to be another's.

use std::hint::black_box;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::heap::{self, Test};
use super::lines::Lines;
use super::mappings::Mappings;
use super::other_threads::OtherThreads;
use super::reader::{PAGE, page_of, pages_of, target_of};
use super::region::Scope;
use super::statics::thread_data;

/// A page and its neighbours.
const NEAR_BYTES: usize = 3 * PAGE;

/// Where a pointer is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// In the closure, or on the stack of the thread that waits.
    Direct,
    /// Anywhere else, as in a static, so that its target may be no part of the model. There the
    /// pointers to other stacks are mostly old, and following them cuts correct tests short.
    Region,
}

#[derive(Default)]
pub struct NonHeap {
    mappings: Mappings,
    /// The frames of the test, and whether they have been taken.
    locals: Range<usize>,
    has_locals: bool,
    /// The room that is left for unknown pages to which no direct pointer leads.
    spare_room: usize,
    /// The unknown pages that have been taken, and whether each has been given up.
    unknown: FxHashMap<usize, bool>,
    /// The pages of other threads' stacks to which a pointer has been followed.
    followed: FxHashSet<usize>,
    /// The room that is left for the frames further above those.
    room_for_stacks: usize,
    pub other_threads: OtherThreads,
}

/// The frames of all that have called this. A test's closure may hold the address of a local.
#[inline(never)]
pub fn frames_of_callers() -> Range<usize> {
    let (here, stack) = (0_u8, heap::own_stack());
    let start = black_box(&raw const here).addr();
    // A stack ends with its thread's own data, to which every frame may point.
    let end = thread_data().into_iter().filter(|&it| it > start).fold(stack.end, usize::min);
    if stack.contains(&start) { start..end } else { 0..0 }
}

impl NonHeap {
    /// Starts a comparison. Gives whether the system lists its mappings, of which one is `recent`.
    pub fn begin(&mut self, scope: Scope, locals: Range<usize>, recent: usize) -> bool {
        (self.locals, self.has_locals) = (locals, false);
        (self.spare_room, self.room_for_stacks) = (scope.shared_room(), scope.shared_room());
        self.unknown.clear();
        self.followed.clear();
        self.other_threads.begin();
        self.mappings.begin(scope, recent)
    }

    /// Called when the user's code is about to run.
    pub fn expire(&mut self) {
        self.mappings.expire();
    }

    /// Adds what these words point to. Gives whether the lines have had room for the test's own.
    pub fn add(
        &mut self,
        words: impl Iterator<Item = usize>,
        source: Source,
        lines: &mut Lines,
        most_bytes: usize,
    ) -> bool {
        let mut fits = true;
        for target in words.filter_map(target_of) {
            let (page, room) = (page_of(target), most_bytes.saturating_sub(lines.bytes()));
            if self.locals.contains(&target) {
                if !std::mem::replace(&mut self.has_locals, true) {
                    fits &= self.locals.len() <= room;
                    lines.add(part_within(self.locals.clone(), page, room));
                }
            } else if self.followed.contains(&page) {
                continue;
            } else if !heap::is_known(target) {
                fits &= self.add_unknown(page, source == Source::Direct, lines, room);
            } else if source == Source::Direct && heap::is_in_other_frames(target) {
                self.add_other_stack(target, lines, room);
            }
        }
        fits
    }

    /// Gives whether there has been room for what a direct pointer leads to.
    fn add_unknown(
        &mut self,
        page: usize,
        is_direct: bool,
        lines: &mut Lines,
        room: usize,
    ) -> bool {
        if self.unknown.contains_key(&page) {
            return true;
        }
        let room = if is_direct { room } else { room.min(self.spare_room) };
        let Some(pages) = self.mappings.unknown_around(page, room) else { return true };
        let fits = pages.len() <= room || !is_direct;
        let pages = part_within(pages, page, room);
        if !is_direct {
            self.spare_room -= pages.len();
        }
        pages_of(&pages).for_each(|page| _ = self.unknown.entry(page).or_default());
        lines.add(pages);
        fits
    }

    fn add_other_stack(&mut self, target: usize, lines: &mut Lines, room: usize) {
        let (page, most) = (page_of(target), room.min(self.room_for_stacks + NEAR_BYTES));
        self.followed.insert(page);
        let pages = heap::stack_from(page - PAGE, most);
        // Below the test's frames are those of the runtime, which waits for the search's thread.
        if (target..pages.end).contains(&self.locals.start) {
            return;
        }
        let (pages, before) = (part_within(pages, page, most), lines.bytes());
        pages_of(&pages).for_each(|page| self.other_threads.add(page..page + PAGE));
        lines.add(pages);
        self.room_for_stacks -= (lines.bytes() - before).saturating_sub(NEAR_BYTES);
    }

    /// Called with a word that has changed while the user's code ran. Gives whether to leave it out.
    pub fn is_foreign(&mut self, address: usize) -> bool {
        let is_given_up = self.unknown.get_mut(&page_of(address)).is_some_and(|is_given_up| {
            *is_given_up |= heap::is_known(address);
            *is_given_up
        });
        heap::around(address).is_none_or(|it| it.test != Test::current())
            && (is_given_up || self.other_threads.leaves_out(address))
    }
}

/// All of a range if that fits in the room, or else a page and its neighbours, or else nothing.
fn part_within(whole: Range<usize>, page: usize, room: usize) -> Range<usize> {
    let near = whole.start.max(page - PAGE)..whole.end.min(page - PAGE + NEAR_BYTES);
    [whole, near].into_iter().find(|part| part.len() <= room).unwrap_or_default()
}

#[cfg(all(test, target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_page_is_given_up_once_it_is_known_but_for_the_allocations_of_the_test() {
        let (own, others) = (Box::new(0_u8), std::thread::spawn(|| Box::new(0)).join().unwrap());
        let address_of = |byte: &u8| std::ptr::from_ref(black_box(byte)).addr();
        for (address, is_foreign) in
            [(PAGE, false), (address_of(&own), false), (address_of(&others), true)]
        {
            let (mut non_heap, page) = (NonHeap::default(), page_of(address));
            non_heap.unknown.insert(page, false);
            assert_eq!(non_heap.is_foreign(address), is_foreign);
        }
    }

    #[test]
    fn only_a_direct_pointer_leads_to_another_stack() {
        let here = std::ptr::from_ref(black_box(&black_box(0_u8))).addr();
        let is_taken = move |source| {
            let (mut non_heap, mut lines) = (NonHeap::default(), Lines::default());
            non_heap.begin(Scope::Near, 0..0, 0);
            non_heap.add([here].into_iter(), source, &mut lines, 1 << 20);
            lines.has_part_of(page_of(here))
        };
        let look = move || [Source::Direct, Source::Region].map(is_taken);
        assert_eq!(std::thread::spawn(look).join().unwrap(), [true, false]);
    }
}
