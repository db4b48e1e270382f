//! Data races on plain data.
//!
//! Vector clocks never repeat, and tell equal threads apart. So the history keeps each cell's last
//! write and the reads since, and a view has those that happen before it.

use super::compact::Demand;
use super::history::History;
use super::view::Slot;
use crate::bits::BitSet;
use crate::op::LocationId;

#[derive(Clone, Copy, Debug)]
pub(super) struct PlainAccess {
    pub cell: LocationId,
    pub slot: Slot,
    pub is_write: bool,
}

impl History {
    /// Notes a plain access, and returns whether it races with an earlier one.
    pub fn is_race(&mut self, thread: usize, cell: LocationId, is_write: bool) -> bool {
        let behind = &self.threads[thread].current.behind;
        let (mut is_race, mut superseded) = (false, BitSet::default());
        for earlier in self.plain.iter().filter(|earlier| earlier.cell == cell) {
            if !behind.contains(earlier.slot) {
                is_race |= is_write || earlier.is_write;
            } else if is_write || !earlier.is_write {
                // Whatever races with that one races with this one.
                superseded.insert(earlier.slot);
            }
        }
        self.forget(&superseded);
        let slot = self.new_slot();
        self.plain.push(PlainAccess { cell, slot, is_write });
        self.threads[thread].current.behind.insert(slot);
        is_race
    }

    /// The accesses that can be in no race which is not found without them.
    pub fn settled_accesses(&self, demand: &impl Demand) -> BitSet {
        let mut settled = BitSet::default();
        for access in &self.plain {
            let mut threads = self.threads.iter().enumerate();
            let is_harmless = threads.all(|(thread, views)| {
                views.current.behind.contains(access.slot)
                    || !demand.may_conflict(thread, access.cell, access.is_write)
            });
            let stands_for_it = |other: &PlainAccess| {
                let is_kept_read = !other.is_write && !settled.contains(other.slot);
                let implies = |set: &BitSet| !set.contains(other.slot) || set.contains(access.slot);
                other.cell == access.cell
                    && other.slot != access.slot
                    && is_kept_read
                    && self.views().all(|view| implies(&view.behind))
            };
            if is_harmless || !access.is_write && self.plain.iter().any(stands_for_it) {
                settled.insert(access.slot);
            }
        }
        settled
    }
}
