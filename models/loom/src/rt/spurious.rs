//! Spurious results: a weak compare-exchange that fails on the value that it expects, and a
//! `Condvar` wait that returns with no notification. An execution has at most one.
//!
//! Nearly all code just tries again, and then the result adds nothing. So where a thread comes back
//! to the same call having changed nothing, the execution is run out, and the search gives that
//! result no more to a thread that has reached the call by the same steps.

use std::panic::Location;

use rustc_hash::FxHashSet;

use super::current::{Object, with};
use super::execution::{Execution, Kind};
use super::fingerprint::fingerprint;
use super::graph::{LocationId, ThreadId};
use super::op::{Guard, Site};
use super::path::Postponing;
use super::wait_loop::Effect;

/// The calls that are remembered, which keeps the search's memory from growing.
const MAX_RETRIED: usize = 1 << 16;

#[derive(Default)]
pub struct Spurious {
    /// The fingerprints of the calls that were only tried again. It lasts for the whole search.
    retried: FxHashSet<u64>,
    given: Option<Given>,
}

/// The spurious result of this execution.
struct Given {
    thread: ThreadId,
    site: Site,
    location: LocationId,
    fingerprint: u64,
    /// The length of the thread's history when the call has returned.
    returns_at: usize,
    /// The node of the path that chose it.
    node: u32,
    is_retried: bool,
}

impl Spurious {
    pub fn reset(&mut self) {
        self.given = None;
    }

    #[inline]
    pub fn was_given_to(&self, thread: ThreadId) -> bool {
        self.given.as_ref().is_some_and(|given| given.thread == thread)
    }

    /// The node after which the path has nothing to show.
    pub fn redundant_node(&self) -> Option<u32> {
        self.given.as_ref().filter(|given| given.is_retried).map(|given| given.node)
    }
}

/// Whether this wait on a `Condvar` is to unlock its mutex, lock it again and return.
#[track_caller]
pub fn wakes_spuriously(condvar: Object) -> bool {
    const UNLOCK_AND_LOCK: usize = 2;
    let site = Location::caller();
    with(|execution| {
        let point = execution.point(site, Some(condvar.index), Guard::Open);
        let choice = execution.decide(point, |execution| {
            execution.choices.push(0);
            if execution.may_be_spurious(site, condvar.index) {
                execution.choices.push(1);
            }
            Postponing::Impossible
        });
        if choice == Some(1) {
            execution.note_spurious(site, condvar.index, UNLOCK_AND_LOCK);
        }
        choice == Some(1)
    })
}

impl Execution {
    /// Whether a new node is to offer a spurious result. If the call only repeats one that had such
    /// a result, the execution is run out.
    pub(super) fn may_be_spurious(&mut self, site: Site, location: LocationId) -> bool {
        let Some(given) = &mut self.spurious.given else {
            return !self.spurious.retried.contains(&self.fingerprint(site));
        };
        let history = &self.threads[self.active].history;
        given.is_retried = (given.thread, given.location) == (self.active, location)
            && std::ptr::eq(given.site, site)
            && history.effect_since(given.returns_at) == Effect::Idle;
        if given.is_retried {
            if self.spurious.retried.len() == MAX_RETRIED {
                self.spurious.retried.clear();
            }
            self.spurious.retried.insert(given.fingerprint);
            self.run_out(Kind::DeadEnd);
        }
        false
    }

    /// Called when a spurious result has been chosen for a call that is to take so many steps.
    pub(super) fn note_spurious(&mut self, site: Site, location: LocationId, steps: usize) {
        self.spurious.given = Some(Given {
            thread: self.active,
            site,
            location,
            fingerprint: self.fingerprint(site),
            returns_at: self.threads[self.active].history.len() + steps,
            node: self.path.last_passed().0,
            is_retried: false,
        });
    }

    /// Names a call by its thread, and by the sites of all that the thread has done before it.
    fn fingerprint(&self, site: Site) -> u64 {
        let sites = self.threads[self.active].history.sites().chain([site]);
        fingerprint(sites.map(|site| std::ptr::from_ref(site).addr()).chain([self.active]))
    }
}
