//! What must be freed before an execution ends.

use std::collections::BTreeMap;
use std::panic::Location;

use super::current::{Object, retry, try_with, with};
use super::execution::Failure;
use super::op::Site;

#[derive(Default)]
pub struct Leaks {
    /// What each thing is and where it was made, until it is freed.
    live: Vec<Option<(&'static str, Site)>>,
    /// The raw allocations, by address.
    allocations: BTreeMap<usize, usize>,
}

impl Leaks {
    pub fn reset(&mut self) {
        self.live.clear();
        self.allocations.clear();
    }

    pub fn first(&self) -> Option<(&'static str, Site)> {
        self.live.iter().flatten().next().copied()
    }

    fn add(&mut self, what: &'static str, site: Site) -> usize {
        self.live.push(Some((what, site)));
        self.live.len() - 1
    }

    /// The last indices are used again, so a loop that makes and frees a thing can repeat itself.
    fn remove(&mut self, index: usize) {
        self.live[index] = None;
        while self.live.pop_if(|last| last.is_none()).is_some() {}
    }
}

/// Fails the execution unless it is dropped.
#[derive(Debug)]
pub struct Tracked(Object);

impl Tracked {
    #[track_caller]
    pub fn new(what: &'static str) -> Self {
        let site = Location::caller();
        with(|execution| {
            Self(Object { index: execution.leaks.add(what, site) as u32, execution: execution.id })
        })
    }

    #[track_caller]
    pub fn allocate(address: usize) {
        let site = Location::caller();
        with(|execution| {
            let index = execution.leaks.add("Allocation", site);
            execution.leaks.allocations.insert(address, index);
        });
    }

    #[track_caller]
    pub fn deallocate(address: usize) {
        let site = Location::caller();
        retry(|execution| {
            let Some(index) = execution.leaks.allocations.remove(&address) else {
                let message = "memory is freed twice, or was not allocated by `loom::alloc`";
                return execution.fail(Failure::Misuse { message, site });
            };
            execution.leaks.remove(index);
            Some(())
        });
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        try_with(|execution| {
            if self.0.execution == execution.id {
                execution.leaks.remove(self.0.index as usize);
            }
        });
    }
}
