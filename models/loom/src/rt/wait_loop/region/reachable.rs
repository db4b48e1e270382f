//! Follows pointers through all that the model has allocated, to any depth.

use std::ops::Range;

use super::roots::weight;
use super::{ADDRESS_BITS, Gap, Region, contains};
use crate::rt::wait_loop::arena::Found;
use crate::rt::wait_loop::hidden::{Hidden, hide};
use crate::rt::wait_loop::pinned::Pinned;

/// Searches that share an arena raise each other's pins. So after the first few, a new pin needs so
/// many further runs.
const FIRST_PINS: usize = 16;
const RUNS_PER_PIN: usize = 64;

impl Region {
    /// Adds all to which a chain of pointers leads from these words. The chains end where they come
    /// to an allocation of the process, and those pointers are given back.
    pub(super) fn add_reachable(&mut self, mut words: Vec<Hidden>) -> Vec<Hidden> {
        let (mut into_shared, mut added) = (Vec::new(), 0);
        while let Some(word) = words.pop() {
            let Some(target) = self.target_of(word).filter(|&it| self.reached.insert(hide(it)))
            else {
                continue;
            };
            let Some(bytes) = self.extent_to_follow(target) else { continue };
            if self.lasting.is_shared(&bytes) {
                into_shared.push(hide(target));
            } else if self.scanned.insert(hide(bytes.start)) {
                added += weight(&bytes);
                if self.add_whole(bytes.clone()) {
                    self.list_targets(bytes, &mut words);
                }
            }
        }
        self.roots.note_added(added);
        into_shared
    }

    /// Like `list_pointers`. Those of the closure and of its captures may lead to any arena.
    pub(super) fn list_targets(&mut self, bytes: Range<usize>, list: &mut Vec<Hidden>) {
        let known = list.len();
        let is_captured =
            self.captured.contains(bytes.start) || bytes.contains(&self.closure.start);
        self.list_pointers(bytes, list);
        if is_captured {
            list[known..].iter().for_each(|&word| self.capture(word));
        }
    }

    pub(super) fn capture(&mut self, word: Hidden) {
        if let Some(target) = self.target_of(word).filter(|&it| !self.captured.contains(it))
            && self.captured.has_room()
            && self.arena.as_mut().is_some_and(|own| !own.contains(target))
        {
            self.captured.add(target, &self.statics);
        }
    }

    pub(super) fn target_of(&self, word: Hidden) -> Option<usize> {
        Some(word.get() & ADDRESS_BITS).filter(|&target| self.is_worth_following(target))
    }

    pub(super) fn extent_to_follow(&mut self, target: usize) -> Option<Range<usize>> {
        let bytes = self.extent_of(target)?;
        let is_runtime = self.places.runtime.iter().any(|runtime| bytes.contains(&runtime.start));
        (!is_runtime).then_some(bytes)
    }

    /// The frames of another thread, or the allocation, that an address is in.
    pub(super) fn extent_of(&mut self, target: usize) -> Option<Range<usize>> {
        let frames = self.places.other_frames.iter().find(|frames| frames.contains(&target));
        if frames.is_some() || contains(&self.left_out, target) {
            return frames.cloned();
        }
        self.allocation_at(target)
    }

    /// One in this thread's arena, one that is captured, or one in pages of its own.
    pub(super) fn allocation_at(&mut self, address: usize) -> Option<Range<usize>> {
        let arena = self.arena.as_mut()?;
        let own = arena.look_up(&self.pinned, address);
        // The heap may have outgrown the pin, and reading it through the system is slow.
        if matches!(&own, Some(Found::Allocation(bytes)) if !self.pinned.contains(bytes.start))
            && self.new_pins < FIRST_PINS + self.runs / RUNS_PER_PIN
        {
            self.pinned = Pinned::new(arena, &self.statics);
            self.new_pins += 1;
        }
        match own {
            Some(Found::Allocation(bytes)) => return Some(bytes),
            Some(Found::Free) => {}
            Some(Found::Unknown) => self.note_gap(Gap::Allocator),
            None if self.captured.contains(address) => {
                return self.captured.add(address, &self.statics);
            }
            None if arena.is_in_a_heap(address) => {}
            None => return self.mapped.allocation_at(address),
        }
        None
    }
}
