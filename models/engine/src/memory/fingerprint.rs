//! A hash of a history that depends neither on its slots nor on the order of equal threads.

use smallvec::SmallVec;

use super::history::History;
use super::plain::PlainAccess;
use super::seq_cst::Ancestors;
use super::view::{ThreadViews, View};
use crate::bits::combine;

/// For each slot, a hash of what it names.
struct Names(SmallVec<[u64; 64]>);

impl Names {
    fn ancestors(&self, ancestors: &Ancestors) -> u64 {
        combine(ancestors.for_accesses.sum_of(&self.0), ancestors.for_fences.sum_of(&self.0))
    }

    #[inline]
    fn view(&self, view: &View) -> u64 {
        let mut hash = view.behind.sum_of(&self.0);
        if let Some(predecessors) = &view.seq_cst {
            let locations = predecessors.by_location.iter().map(|(location, _)| location.0.into());
            hash =
                view.ancestors().map(|it| self.ancestors(it)).chain(locations).fold(hash, combine);
        }
        hash
    }

    fn thread(&self, key: u64, views: &ThreadViews) -> u64 {
        let mut hash = combine(key, self.view(&views.current));
        if views.acquire != View::default() || views.release != View::default() {
            hash = combine(combine(hash, self.view(&views.acquire)), self.view(&views.release));
        }
        if let Some(order) = &views.program_order {
            let run = order.run.map_or(0, |location| u64::from(location.0) + 1);
            hash = combine(combine(hash, self.ancestors(&order.own)), run);
        }
        hash
    }
}

impl History {
    pub fn fingerprint(&self, key: impl Fn(usize) -> u64) -> u64 {
        let names = self.names();
        let mut hash = 0_u64;
        for writes in self.writes.chunk_by(|a, b| a.location == b.location) {
            for write in writes {
                // A last write with no view is no more than its value, which the memory hashes.
                if writes.len() == 1 && write.view == View::default() && write.earlier.is_none() {
                    continue;
                }
                let flags = u64::from(write.is_updated) << 1 | u64::from(write.is_behind_kernel);
                let content = combine(names.0[write.slot as usize] ^ flags, write.value);
                let earlier = write.earlier.iter().flat_map(|earlier| earlier.ancestors());
                let with_view = combine(content, names.view(&write.view));
                hash = hash
                    .wrapping_add(earlier.map(|it| names.ancestors(it)).fold(with_view, combine));
            }
        }
        let threads = self.threads.iter().enumerate();
        let mut threads: SmallVec<[(u64, usize); 16]> =
            threads.map(|(thread, views)| (names.thread(key(thread), views), thread)).collect();
        hash = threads.iter().fold(hash, |sum, (thread, _)| sum.wrapping_add(*thread));

        for access in &self.plain {
            let name = names.0[access.slot as usize];
            let is_namesake = |other: &&PlainAccess| names.0[other.slot as usize] == name;
            let is_shared = self.plain.iter().filter(is_namesake).count() > 1;
            let holders = if is_shared { self.holders(access, &names, &mut threads) } else { 0 };
            hash = hash.wrapping_add(combine(name, holders));
        }
        hash
    }

    /// The reads of one cell share a name, so each is told by the views that have it. Threads whose
    /// hashes tie are taken in any order, which can only keep equal states apart.
    fn holders(&self, access: &PlainAccess, names: &Names, threads: &mut [(u64, usize)]) -> u64 {
        threads.sort_unstable();
        let mut hash = 0;
        let of_threads = threads.iter().flat_map(|(_, thread)| self.threads[*thread].views());
        for (position, view) in (0..).zip(of_threads) {
            if view.behind.contains(access.slot) {
                hash = combine(hash, position);
            }
        }
        for write in self.writes.iter().filter(|write| write.view.behind.contains(access.slot)) {
            hash = combine(hash, names.0[write.slot as usize]);
        }
        hash
    }

    /// A write is named by its location and its distance from the last, and a plain access by its
    /// cell and kind.
    fn names(&self) -> Names {
        let of_writes = self.writes.iter().map(|write| write.slot);
        let slots = of_writes.chain(self.plain.iter().map(|access| access.slot));
        let mut names = SmallVec::from_elem(0, slots.max().map_or(0, |slot| slot as usize + 1));
        for writes in self.writes.chunk_by(|a, b| a.location == b.location) {
            for (distance, write) in (0..).zip(writes.iter().rev()) {
                names[write.slot as usize] = combine(write.location.0.into(), distance);
            }
        }
        for access in &self.plain {
            names[access.slot as usize] = combine(access.cell.0.into(), access.is_write.into());
        }
        Names(names)
    }
}
