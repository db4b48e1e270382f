//! What a thread changes in the memory beyond its stack.
//!
//! The region holds data of the runtime and of other tests too. So it is compared over each
//! *stretch* of the user's code, and a word that also changes between two stretches is not the
//! thread's. It may become so again, since the runtime and the thread get each other's freed memory.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::company::shared_words;
use super::copies::Copies;
use super::hidden::{Hidden, hide};
use super::lines::LINE;
use super::reader::{Span, WORD, words};
use super::region::{Gap, Places, Region, Scope, addresses_of};
use super::statics::coverage_counters;
use crate::rt::fingerprint::fingerprint;
use crate::rt::op::Site;

const MAX_REFUSED_PROBES: usize = 3;

#[derive(Default)]
pub struct Memory {
    region: Region,
    copies: Copies<3>,
    /// The copy of the end of the last stretch. The next two are of this one's start and end.
    last_end: usize,
    /// The bytes that the region had then.
    last_bytes: usize,
    /// What the thread has added to each word, by its address. Another may have added to it too.
    changes: FxHashMap<Hidden, usize>,
    /// The words that others have changed, with the values that they had at first.
    foreign: FxHashMap<Hidden, Hidden>,
    /// Those on the heap to which the thread has since given another value, with that value.
    taken_back: FxHashMap<Hidden, Hidden>,
    /// The probes in a row that have had a gap.
    refused_probes: usize,
}

impl Memory {
    /// Called before the first run, with the addresses of the test's closure.
    pub fn begin_search(&mut self, closure: Range<usize>) {
        self.region.begin_search(closure);
    }

    /// Called before a run that will have a comparison.
    pub fn begin_run(&mut self, places: Places) {
        self.region.begin_run(places);
    }

    /// Starts a comparison.
    pub fn begin(&mut self, scope: Scope, places: Places) {
        self.region.begin(scope, places, addresses_of(self.copies.all()));
        self.changes.clear();
        self.taken_back.clear();
        self.foreign.clear();
        self.foreign.extend(shared_words().map(|address| (hide(address), hide(0))));
        self.last_bytes = 0;
    }

    /// Adds what these words reach, and what lies next to the changes so far.
    pub fn begin_round(&mut self, roots: Vec<Hidden>) {
        self.region.begin_round(roots);
        self.region.add_neighbours(self.changes.keys().map(|address| address.get()));
    }

    /// Adds what can be reached from words that are in use, such as those of a lock's data.
    pub fn reach(&mut self, data: Vec<Hidden>) {
        self.region.reach(data);
    }

    /// Like `reach`, for some bytes and the words in them.
    pub fn reach_data(&mut self, data: Range<usize>) {
        let start = data.start - data.start % WORD;
        let mut words = vec![hide(start)];
        self.region.list_pointers(start..data.end, &mut words);
        self.reach(words);
    }

    /// Called last before the user's code runs. It must change nothing on the heap.
    pub fn begin_stretch(&mut self) {
        self.take_copy(self.last_end + 1);
    }

    /// Called when another thread of the model runs. It may change what this one changes too.
    pub fn note_other_thread(&mut self) {
        self.last_bytes = 0;
        self.region.forget_pointers();
    }

    /// Called first after the user's code has run.
    pub fn end_stretch(&mut self) {
        let (start, end) = (self.last_end + 1, self.last_end + 2);
        self.take_copy(end);
        let spans = self.region.lines().spans();
        let copy = |which: usize, bytes: usize| &self.copies.get(which)[..bytes];
        let between = [self.last_end, start].map(|which| copy(which, self.last_bytes));
        for_each_difference(spans.clone(), between, |address, old, _| {
            let added = self.changes.remove(&address).unwrap_or(0);
            self.foreign.entry(address).or_insert(hide(old.wrapping_sub(added)));
            self.taken_back.remove(&address);
        });
        let during = [start, end].map(|which| copy(which, self.region.lines().bytes()));
        for_each_difference(spans, during, |address, old, new| match self.foreign.get(&address) {
            None => {
                let sum = self.changes.entry(address).or_default();
                *sum = sum.wrapping_add(new.wrapping_sub(old));
            }
            Some(first) if first.get() == new => _ = self.taken_back.remove(&address),
            Some(_) if self.region.is_for_allocations(address.get()) => {
                self.taken_back.insert(address, hide(new));
            }
            Some(_) => {}
        });
        self.changes.retain(|_, added| *added != 0);
        (self.last_end, self.last_bytes) = (end, self.region.lines().bytes());
    }

    /// Called when a probe has found no change. Gives whether that counts. A gap may come from old
    /// pointers, and the next runs learn to pass those by.
    pub fn accepts_probe(&mut self) -> bool {
        let region = &mut self.region;
        let rank = |gap: Option<(Gap, Site)>| gap.map(|(gap, _)| gap);
        let new = region.gap.take().filter(|&gap| rank(Some(gap)) > rank(region.accepted_gap));
        if new.is_some() && self.refused_probes < MAX_REFUSED_PROBES {
            self.refused_probes += 1;
            return false;
        }
        self.refused_probes = 0;
        region.accepted_gap = new.or(region.accepted_gap);
        true
    }

    /// Why the comparison of the loop that yields at a site may have missed a change.
    pub fn accepted_gap(&self) -> Option<(Gap, Site)> {
        self.region.accepted_gap
    }

    /// Names all that the thread has changed and not undone. It is 0 if that is nothing.
    pub fn fingerprint(&self) -> u64 {
        let added = self.changes.iter().map(|(at, &added)| fingerprint([at.get(), added]));
        let set = self.taken_back.iter().map(|(at, value)| fingerprint([!at.get(), value.get()]));
        added.chain(set).fold(0, u64::wrapping_add)
    }

    fn take_copy(&mut self, which: usize) {
        self.region.copy_to(self.copies.get_mut(which));
    }
}

/// Visits each word in which two copies of the first spans differ, with its address and its values.
fn for_each_difference(
    spans: impl Iterator<Item = Span>,
    [mut old, mut new]: [&[u8]; 2],
    mut visit: impl FnMut(Hidden, usize, usize),
) {
    let counters = coverage_counters();
    for span in spans {
        let len = span.len.min(old.len());
        let (these, those) = (&old[..len], &new[..len]);
        (old, new) = (&old[len..], &new[len..]);
        if these == those {
            continue;
        }
        let lines = (span.start..).step_by(LINE).zip(these.chunks(LINE).zip(those.chunks(LINE)));
        for (start, (old, new)) in lines.filter(|(_, (old, new))| old != new) {
            for (address, (old, new)) in (start..).step_by(WORD).zip(words(old).zip(words(new))) {
                if old != new && !counters.contains(&address) {
                    visit(hide(address), old, new);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::hint::black_box;

    use super::*;

    /// A comparison, and words of which a pointer leads only to the first ones.
    fn begin() -> (Memory, Vec<Cell<usize>>) {
        let mut memory = Memory::default();
        memory.begin_search(0..0);
        memory.begin_run(Places::default());
        let words = black_box(vec![Cell::new(0); 12_000]);
        let here = (&raw const memory).addr();
        memory.begin(Scope::Near, Places { frames: here..here, ..Places::default() });
        memory.begin_round(vec![hide(words.as_ptr().expose_provenance())]);
        (memory, words)
    }

    fn add_in_a_stretch(memory: &mut Memory, word: &Cell<usize>, added: isize) {
        memory.begin_stretch();
        black_box(word).update(|old| old.wrapping_add_signed(added));
        memory.end_stretch();
    }

    fn change_of(memory: &Memory, word: &Cell<usize>) -> Option<usize> {
        memory.changes.get(&hide(word.as_ptr().addr())).copied()
    }

    #[test]
    fn changes_add_up_and_can_be_undone() {
        let (mut memory, words) = begin();
        for (added, sum) in [(2, Some(2)), (3, Some(5)), (-5, None)] {
            add_in_a_stretch(&mut memory, &words[9], added);
            assert_eq!(change_of(&memory, &words[9]), sum);
        }
    }

    #[test]
    fn a_word_that_changes_between_stretches_counts_only_if_the_model_changed_it() {
        for is_of_model in [false, true] {
            let (mut memory, words) = begin();
            add_in_a_stretch(&mut memory, &words[9], 1);
            black_box(&words[9]).set(10);
            if is_of_model {
                memory.note_other_thread();
            }
            add_in_a_stretch(&mut memory, &words[9], 1);
            assert_eq!(change_of(&memory, &words[9]), is_of_model.then_some(2));
        }
    }

    #[test]
    fn a_word_that_the_thread_takes_back_counts_with_its_value() {
        let (mut memory, words) = begin();
        add_in_a_stretch(&mut memory, &words[9], 1);
        let mut name_with = |others: usize, own: usize| {
            black_box(&words[9]).set(others);
            add_in_a_stretch(&mut memory, &words[9], own.wrapping_sub(others).cast_signed());
            memory.fingerprint()
        };
        let first = name_with(10, 2);
        assert_ne!(name_with(20, 3), first);
        assert_eq!(name_with(30, 2), first);
        // With the value that it had at first, nothing has changed.
        name_with(40, 0);
        assert!(!memory.taken_back.contains_key(&hide(words[9].as_ptr().addr())));
    }

    #[test]
    fn pointers_are_followed_again_after_another_thread_has_run() {
        let (mut memory, words) = begin();
        let data = || vec![hide(words.as_ptr().addr())];
        let added = black_box(vec![Cell::new(0); 12_000]);
        black_box(&words[6000]).set(added.as_ptr().expose_provenance());
        memory.note_other_thread();
        memory.reach(data());
        add_in_a_stretch(&mut memory, &added[6000], 1);
        assert_eq!(change_of(&memory, &added[6000]), Some(1));
    }

    #[test]
    fn progress_is_followed_as_it_moves_through_an_allocation() {
        let (mut memory, words) = begin();
        for word in words.iter().step_by(100) {
            add_in_a_stretch(&mut memory, word, 1);
            assert_eq!(change_of(&memory, word), Some(1));
            memory.begin_round(Vec::new());
        }
    }
}
