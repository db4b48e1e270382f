//! What a thread changes in the memory beyond its stack.
//!
//! The runtime and other tests write to the region too. So it is compared over each *stretch* of the
//! user's code, and a word that also changes between two stretches is not the thread's. One in the
//! test's own allocations may become so again.

use rustc_hash::FxHashMap;

use super::company::shared_words;
use super::region::{Gap, Places, Region, Scope};
use super::snapshot::Snapshot;
use crate::rt::fingerprint::fingerprint;
use crate::rt::op::Site;

const MAX_REFUSED_PROBES: usize = 3;

#[derive(Default)]
pub struct Memory {
    pub region: Region,
    /// The region at the end of the last stretch, and at the start and the end of this one.
    snapshots: [Snapshot; 3],
    /// Whether no other thread of the model has run since the last stretch.
    is_alone: bool,
    /// What the thread has added to each word, by its address. Another may have added to it too.
    changes: FxHashMap<usize, usize>,
    /// The words that others have changed, with the values that they had at first.
    foreign: FxHashMap<usize, usize>,
    /// Those in its own allocations to which the thread has since given another value, with that value.
    taken_back: FxHashMap<usize, usize>,
    /// The probes in a row that have not counted.
    refused_probes: usize,
}

impl Memory {
    /// Starts a comparison.
    pub fn begin(&mut self, scope: Scope, places: Places) {
        self.region.begin(scope, places, self.snapshots.each_ref().map(Snapshot::addresses));
        self.changes.clear();
        self.taken_back.clear();
        self.foreign.clear();
        self.foreign.extend(shared_words().map(|address| (address, 0)));
        self.is_alone = false;
    }

    /// Called with the words of the thread's stack.
    pub fn begin_round(&mut self, stack: impl Iterator<Item = usize>) {
        let words = stack.chain(self.changes.keys().copied()).collect();
        self.region.begin_round(words, self.fingerprint() != 0);
    }

    /// Called last before the user's code runs.
    pub fn begin_stretch(&mut self) {
        self.region.copy_before_stretch(&mut self.snapshots[1]);
    }

    /// Called when another thread of the model runs. It may change what this one changes too.
    pub fn note_other_thread(&mut self) {
        self.is_alone = false;
    }

    /// Called first after the user's code has run.
    pub fn end_stretch(&mut self) {
        let [last_end, start, end] = &mut self.snapshots;
        self.region.copy_to(end);
        if std::mem::replace(&mut self.is_alone, true) {
            last_end.for_each_change(start, |address, old, _| {
                let added = self.changes.remove(&address).unwrap_or(0);
                self.foreign.entry(address).or_insert(old.wrapping_sub(added));
                self.taken_back.remove(&address);
                self.region.non_heap.other_threads.note_foreign_change(address);
            });
        }
        let mut note = |address, old: usize, new: usize| match self.foreign.get(&address) {
            None => {
                let sum = self.changes.entry(address).or_default();
                *sum = sum.wrapping_add(new.wrapping_sub(old));
            }
            Some(&first) if first == new => _ = self.taken_back.remove(&address),
            Some(_) if self.region.is_in_own_allocation(address) => {
                _ = self.taken_back.insert(address, new)
            }
            Some(_) => _ = self.taken_back.remove(&address),
        };
        start.for_each_change(end, &mut note);
        start.for_each_word_not_in(end, |address, freed| {
            // Most often its own thread has freed it. If this one has, it has changed a pointer too.
            if !self.region.is_gone_from_other_thread(address) {
                note(address, freed, 0);
            }
        });
        end.for_each_word_not_in(start, |address, new| note(address, 0, new));
        let non_heap = &mut self.region.non_heap;
        self.changes.retain(|&address, added| *added != 0 && !non_heap.is_foreign(address));
        self.taken_back.retain(|&address, _| !non_heap.is_foreign(address));
        std::mem::swap(last_end, end);
    }

    /// Whether only another probe can tell if a change in another thread's memory is the test's.
    pub fn has_doubts(&self) -> bool {
        self.region.non_heap.other_threads.has_doubts && self.refused_probes < MAX_REFUSED_PROBES
    }

    /// Called when a probe has found no change. Gives whether that counts. A gap may come from a
    /// value that has grown in this run, and the next one learns that.
    pub fn accepts_probe(&mut self) -> bool {
        let (has_doubts, region) = (self.has_doubts(), &mut self.region);
        let rank = |gap: Option<(Gap, Site)>| gap.map(|(gap, _)| gap);
        let new = region.gap.take().filter(|&gap| rank(Some(gap)) > rank(region.accepted_gap));
        if has_doubts || new.is_some() && self.refused_probes < MAX_REFUSED_PROBES {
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
        let added = self.changes.iter().map(|(&at, &added)| fingerprint([at, added]));
        let set = self.taken_back.iter().map(|(&at, &value)| fingerprint([!at, value]));
        added.chain(set).fold(0, u64::wrapping_add)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::hint::black_box;

    use super::*;
    use crate::rt::addresses_of;

    /// A comparison, and words that its closure has captured.
    fn begin() -> (Memory, Vec<Cell<usize>>) {
        let words = black_box(vec![Cell::new(0); 100]);
        let (mut memory, here) = (Memory::default(), addresses_of(black_box(&words)));
        memory.region.begin_run(&here, Scope::Near);
        memory.begin(Scope::Near, Places { frames: here, ..Places::default() });
        memory.begin_round([words.as_ptr().expose_provenance()].into_iter());
        (memory, words)
    }

    fn add_in_a_stretch(memory: &mut Memory, word: &Cell<usize>, added: isize) {
        memory.begin_stretch();
        black_box(word).update(|old| old.wrapping_add_signed(added));
        memory.end_stretch();
    }

    fn change_of(memory: &Memory, word: &Cell<usize>) -> Option<usize> {
        memory.changes.get(&word.as_ptr().addr()).copied()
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
            // Other tests change statics meanwhile.
            for changes in [&mut memory.changes, &mut memory.taken_back] {
                changes.retain(|&address, _| address == words[9].as_ptr().addr());
            }
            memory.fingerprint()
        };
        let first = name_with(10, 2);
        assert_ne!(name_with(20, 3), first);
        assert_eq!(name_with(30, 2), first);
        // With the value that it had at first, nothing has changed.
        name_with(40, 0);
        assert!(!memory.taken_back.contains_key(&words[9].as_ptr().addr()));
    }

    /// A comparison, and words that this thread or another has allocated.
    #[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
    fn begin_with_words(are_own: bool) -> (Memory, Vec<Cell<usize>>) {
        let make = || black_box(vec![Cell::new(1); 100]);
        let words = if are_own { make() } else { std::thread::spawn(make).join().unwrap() };
        let mut memory = Memory::default();
        memory.region.begin_run(&addresses_of(black_box(&words)), Scope::Near);
        memory.begin(Scope::Near, Places::default());
        (memory, words)
    }

    #[test]
    #[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
    fn only_the_freeing_of_an_own_allocation_is_a_change() {
        for are_own in [false, true] {
            let (mut memory, words) = begin_with_words(are_own);
            let address = words[9].as_ptr().addr();
            memory.begin_stretch();
            drop(words);
            memory.end_stretch();
            assert_eq!(memory.changes.contains_key(&address), are_own);
        }
    }

    #[test]
    #[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
    fn only_a_word_of_an_own_allocation_is_taken_back() {
        for are_own in [false, true] {
            let (mut memory, words) = begin_with_words(are_own);
            add_in_a_stretch(&mut memory, &words[9], 1);
            assert_eq!(change_of(&memory, &words[9]), Some(1));
            black_box(&words[9]).set(10);
            add_in_a_stretch(&mut memory, &words[9], 1);
            assert_eq!(memory.taken_back.contains_key(&words[9].as_ptr().addr()), are_own);
        }
    }

    #[test]
    #[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
    fn a_word_on_another_stack_counts_in_a_second_comparison_and_until_another_changes_it() {
        // No other local is in its page, which would be given up if this thread changed one.
        let locals = [const { Cell::new(0_usize) }; 2000];
        let address = black_box(&locals[1000]).as_ptr().expose_provenance();
        let compare = move || {
            // SAFETY: its own thread only waits for this one.
            let word = unsafe { &*std::ptr::with_exposed_provenance::<Cell<usize>>(address) };
            let (mut memory, _words) = begin();
            [0, 0, 1, 0].map(|foreign| {
                memory.begin(Scope::Near, Places::default());
                memory.begin_round([address].into_iter());
                add_in_a_stretch(&mut memory, word, 1);
                black_box(word).update(|old| old + foreign);
                add_in_a_stretch(&mut memory, word, 1);
                change_of(&memory, word)
            })
        };
        let changes = std::thread::spawn(compare).join().unwrap();
        assert_eq!(changes, [None, Some(2), None, None]);
    }
}
