//! What a thread can reach outside the heap: the test's locals, and pages that no hook has seen.
//!
//! An old pointer in unused bytes may lead to another thread's stack, or to pages that are about to
//! become one or to be `malloc`'s. So a page is given up once it turns out to be another's.

use std::hint::black_box;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::heap::{self, Test};
use super::lines::Lines;
use super::mappings::Mappings;
use super::reader::{PAGE, page_of, pages_of, target_of};
use super::region::Scope;
use super::statics::thread_data;

/// Where a pointer is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Closure,
    Stack,
    /// Anywhere else, as in a static, so that its target may be no part of the model.
    Region,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Page {
    Unknown,
    OfOtherStack,
    Foreign,
}

#[derive(Default)]
pub struct NonHeap {
    mappings: Mappings,
    /// The frames of the test, until they have been taken.
    locals: Range<usize>,
    /// The room that is left for pages to which only the region leads.
    spare_room: usize,
    taken: FxHashMap<usize, Page>,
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
        (self.locals, self.spare_room) = (locals, scope.shared_room());
        self.taken.clear();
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
                let locals = std::mem::take(&mut self.locals);
                fits &= locals.len() <= room;
                lines.add(part_within(locals, page, room));
            } else if !heap::is_known(page) && !self.taken.contains_key(&page) {
                let room = if source == Source::Region { room.min(self.spare_room) } else { room };
                let Some(pages) = self.mappings.unknown_around(page, room) else { continue };
                fits &= pages.len() <= room || source == Source::Region;
                let pages = part_within(pages, page, room);
                if source == Source::Region {
                    self.spare_room -= pages.len();
                }
                self.take(pages, Page::Unknown, lines);
            } else if source == Source::Closure && heap::is_of_other_stack(page) {
                let pages = pages_of(&part_within(page - PAGE..page + 2 * PAGE, page, room));
                for page in pages.filter(|&page| heap::is_of_other_stack(page)) {
                    self.take(page..page + PAGE, Page::OfOtherStack, lines);
                }
            }
        }
        fits
    }

    fn take(&mut self, pages: Range<usize>, kind: Page, lines: &mut Lines) {
        pages_of(&pages).for_each(|page| _ = self.taken.entry(page).or_insert(kind));
        lines.add(pages);
    }

    /// Called with a word that has changed while no thread of the model ran.
    pub fn note_foreign_change(&mut self, address: usize) {
        if let Some(page @ Page::OfOtherStack) = self.taken.get_mut(&page_of(address)) {
            *page = Page::Foreign;
        }
    }

    /// Whether a word is in a page that has been given up, and in none of the test's allocations.
    pub fn is_foreign(&mut self, address: usize) -> bool {
        let Some(page) = self.taken.get_mut(&page_of(address)) else { return false };
        if *page == Page::Unknown && heap::is_known(address) {
            *page = Page::Foreign;
        }
        *page == Page::Foreign && heap::around(address).is_none_or(|it| it.test != Test::current())
    }
}

/// All of a range if that fits in the room, or else a page and its neighbours, or else nothing.
fn part_within(whole: Range<usize>, page: usize, room: usize) -> Range<usize> {
    let near = whole.start.max(page - PAGE)..whole.end.min(page + 2 * PAGE);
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
            non_heap.take(page..page + PAGE, Page::Unknown, &mut Lines::default());
            assert_eq!(non_heap.is_foreign(address), is_foreign);
        }
    }
}
