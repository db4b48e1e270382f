//! The allocations that a run can change: those that it makes, and the older ones that it can reach.

use super::copies::Copies;
use super::heap::{self, Allocation, Listing, Test};
use super::lines::Lines;
use super::other_threads::OtherThreads;
use super::reader::{PAGE, Span, target_of};
use super::snapshot::weight;
use super::walk::{Kind, Reached};

pub struct Allocations {
    new: Listing,
    old: Reached,
    /// Those of other threads that the last list has found to be freed.
    gone: Vec<Allocation>,
    /// The room that is left for those to which only the thread's stack leads, and for those to which
    /// only other memory outside the heap does.
    stack_room: usize,
    non_heap_room: usize,
    /// Whether one of the two has been too small.
    pub has_overflowed: bool,
}

impl Allocations {
    /// Called before the run.
    pub fn begin(old: Reached, spare_room: usize) -> Self {
        Self {
            new: Listing::begin(),
            old,
            gone: Vec::new(),
            stack_room: spare_room,
            non_heap_room: spare_room,
            has_overflowed: false,
        }
    }

    pub fn add_behind_stack(&mut self, words: &[usize], lines: &mut Lines) {
        self.stack_room = self.add_nearest(words, &[|_| true], self.stack_room, lines, |_| ());
    }

    pub fn add_behind_non_heap(
        &mut self,
        words: &[usize],
        lines: &mut Lines,
        others: &mut OtherThreads,
    ) {
        // A stack of the system's is full of old pointers, which would lead into other searches.
        let own: Kind = |it| it.test == Test::current();
        let older: Kind = |it| it.test == Test::current() || !it.is_of_search;
        let note = |it: Allocation| {
            if !own(it) {
                others.add(it.bytes());
            }
        };
        self.non_heap_room =
            self.add_nearest(words, &[own, older], self.non_heap_room, lines, note);
    }

    /// Adds the allocations of these kinds to which these words lead, and gives the room that is left. Of one
    /// that is too large, the bytes around a target go to the lines.
    fn add_nearest(
        &mut self,
        words: &[usize],
        kinds: &[Kind],
        mut room: usize,
        lines: &mut Lines,
        mut note: impl FnMut(Allocation),
    ) -> usize {
        let mut firsts = Vec::new();
        for target in words.iter().copied().filter_map(target_of) {
            let is_new =
                |it: &Allocation| kinds.iter().any(|kind| kind(*it)) && !self.old.has(it.start);
            let Some(it) = heap::around(target).filter(is_new) else { continue };
            if weight(it.len) <= room {
                firsts.push(it);
                continue;
            }
            let is_older = !self.new.has(it.start);
            self.has_overflowed |= is_older;
            if is_older && room >= 2 * PAGE {
                note(it);
                let before = lines.bytes();
                lines.add(it.start.max(target - PAGE)..it.bytes().end.min(target + PAGE));
                room = room.saturating_sub(lines.bytes() - before);
            }
        }
        let (count, before) = (self.old.allocations.len(), self.old.weight);
        self.has_overflowed |= !self.old.add_nearest(firsts, room, kinds, &mut Copies::default());
        self.old.allocations[count..].iter().copied().for_each(note);
        room - (self.old.weight - before)
    }

    /// Adds those that have not been freed. Gives whether the test's own fit in the room.
    pub fn list_within(&mut self, room: usize, spans: &mut Vec<Span>) -> bool {
        let is_freed = |old: &mut Allocation| heap::starting_at(old.start) != Some(*old);
        let freed = self.old.allocations.extract_if(.., is_freed);
        self.gone = freed.filter(|old| old.test != Test::current()).collect();
        let (mut room, mut fits) = (room + self.old.shared_weight, !self.old.is_cut);
        let mut add = |allocation: Allocation| match room.checked_sub(weight(allocation.len)) {
            Some(left) => {
                room = left;
                spans.push(allocation.bytes().into());
            }
            None => fits = false,
        };
        let is_listed = self.new.for_each(&mut add);
        self.old.allocations.iter().copied().for_each(add);
        is_listed && fits
    }

    pub fn is_gone_from_other_thread(&self, address: usize) -> bool {
        self.gone.iter().any(|it| it.bytes().contains(&address))
    }
}
