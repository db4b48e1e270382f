//! The allocations that a run can change: those that it makes, and the older ones that it can reach.

use super::copies::Copies;
use super::heap::{self, Allocation, Listing};
use super::lines::Lines;
use super::reader::{PAGE, Span, target_of};
use super::snapshot::weight;
use super::walk::Reached;

pub struct Allocations {
    new: Listing,
    old: Reached,
    /// The room that is left for those to which only the thread's stack leads.
    spare_room: usize,
}

impl Allocations {
    /// Called before the run.
    pub fn begin(old: Reached, spare_room: usize) -> Self {
        Self { new: Listing::begin(), old, spare_room }
    }

    /// Adds the wanted allocations to which these words lead, such as one that another thread of the
    /// system has made. Of one that is too large, the bytes around a target go to the lines.
    pub fn add_nearest(
        &mut self,
        words: &[usize],
        is_wanted: fn(Allocation) -> bool,
        lines: &mut Lines,
    ) {
        let mut firsts = Vec::new();
        for target in words.iter().copied().filter_map(target_of) {
            let is_new = |it: &Allocation| is_wanted(*it) && !self.old.has(it.start);
            let Some(it) = heap::around(target).filter(is_new) else { continue };
            if weight(it.len) <= self.spare_room {
                firsts.push(it);
            } else if self.spare_room >= 2 * PAGE && !self.new.has(it.start) {
                let before = lines.bytes();
                lines.add(it.start.max(target - PAGE)..it.bytes().end.min(target + PAGE));
                self.spare_room = self.spare_room.saturating_sub(lines.bytes() - before);
            }
        }
        let copies = &mut Copies::default();
        self.spare_room -= self.old.add_nearest(firsts, self.spare_room, is_wanted, copies);
    }

    /// Adds those that have not been freed. Gives whether the test's own fit in the room.
    pub fn list_within(&self, room: usize, spans: &mut Vec<Span>) -> bool {
        let (mut room, mut fits) = (room + self.old.shared_weight, !self.old.is_cut);
        let mut add = |allocation: Allocation| match room.checked_sub(weight(allocation.len)) {
            Some(left) => {
                room = left;
                spans.push(allocation.bytes().into());
            }
            None => fits = false,
        };
        let is_listed = self.new.for_each(&mut add);
        let is_there = |old: &Allocation| heap::starting_at(old.start) == Some(*old);
        self.old.allocations.iter().copied().filter(is_there).for_each(add);
        is_listed && fits
    }
}
