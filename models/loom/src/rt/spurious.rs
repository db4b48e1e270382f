//! Spurious results: a weak compare-exchange that fails on the value that it expects, and a
//! `Condvar` wait that returns with no notification. An execution has at most one.
//!
//! Nearly all code just tries again, and then the result adds nothing. So where a thread comes back
//! to the same call having changed nothing, the execution is run out. If the thread then does only
//! what executions with no spurious result have done, the search gives that result no more to a
//! thread that has reached the call by the same steps. If not, it searches what follows the result.
//!
//! One run-out cannot show all that a retry has changed in its thread. So a small test is searched
//! once more, with all that follows each result. A large one is only if it asks for more rounds.

use std::panic::Location;

use rustc_hash::FxHashSet;

use super::current::{Object, with};
use super::execution::{Execution, Kind};
use super::fingerprint::fingerprint;
use super::graph::{Event, EventId, Graph, LocationId, ThreadId};
use super::op::{Guard, Site, address};
use super::path::Postponing;
use super::wait_loop::{Effect, LARGEST_NUMBER};

/// The calls that are remembered, which keeps the search's memory from growing.
const MAX_RETRIED: usize = 1 << 16;

#[derive(Default)]
pub struct Spurious {
    /// The fingerprints of the calls that were only tried again. It lasts for the whole search.
    retried: FxHashSet<u64>,
    /// The operations of the executions that had no spurious result, with the numbers they wrote.
    ordinary: FxHashSet<u64>,
    follows_all_retries: bool,
    given: Option<Given>,
    /// The node whose result leads to something else, though the call is tried again.
    leads_elsewhere: Option<u32>,
}

/// What the search is to do after an execution.
pub enum Next {
    Advance,
    /// The path has nothing to show after this node.
    DropAfter(u32),
    RunAgain,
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
    /// The id of the next event when the thread came back to the call.
    retried_at: Option<EventId>,
}

impl Spurious {
    pub fn reset(&mut self) {
        self.given = None;
    }

    #[inline]
    pub fn was_given_to(&self, thread: ThreadId) -> bool {
        self.given.as_ref().is_some_and(|given| given.thread == thread)
    }

    /// Makes later searches go on after each retry. Gives whether earlier ones have left any out.
    pub fn follow_all_retries(&mut self) -> bool {
        self.follows_all_retries = true;
        !std::mem::take(&mut self.retried).is_empty()
    }

    /// Called after each execution that has followed the path.
    pub fn conclude(&mut self, graph: &Graph, first_new_event: EventId) -> Next {
        let key = |event: &Event| {
            let wrote = event.wrote.filter(|_| event.op.role.is_atomic());
            let number = wrote.map_or(0, |id| graph.write(id).value.min(LARGEST_NUMBER));
            (address(event.op.site) as u64) << 16 | number << 3 | event.op.order as u64
        };
        let Some(given) = &self.given else {
            self.leads_elsewhere = None;
            let new = graph.events.iter().skip(first_new_event as usize);
            for key in new.filter(|event| event.location.is_some()).map(key) {
                // Nearly all are known, and a look costs less than an insertion.
                if !self.ordinary.contains(&key) {
                    self.ordinary.insert(key);
                }
            }
            return Next::Advance;
        };
        self.leads_elsewhere.take_if(|node| *node != given.node);
        let Some(retried_at) = given.retried_at else { return Next::Advance };
        let later = graph.events_of(given.thread).take_while(|&(id, _)| id >= retried_at);
        let mut steps = later.map(|(_, event)| event).filter(|event| event.location.is_some());
        if steps.any(|event| !self.ordinary.contains(&key(event))) {
            self.leads_elsewhere = Some(given.node);
            return Next::RunAgain;
        }
        if self.retried.len() == MAX_RETRIED {
            self.retried.clear();
        }
        self.retried.insert(given.fingerprint);
        Next::DropAfter(given.node)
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
        let goes_on = self.spurious.follows_all_retries || self.path.has_script_left();
        let Some(given) = &mut self.spurious.given else {
            return !self.spurious.retried.contains(&self.fingerprint(site));
        };
        let history = &self.threads[self.active].history;
        let is_retried = (given.thread, given.location) == (self.active, location)
            && std::ptr::eq(given.site, site)
            && self.spurious.leads_elsewhere != Some(given.node)
            && history.effect_since(given.returns_at) == Effect::Idle;
        if is_retried && !goes_on {
            given.retried_at = Some(self.graph.next_event());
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
            retried_at: None,
        });
    }

    /// Names a call by its thread, and by all that the thread has done before it.
    fn fingerprint(&self, site: Site) -> u64 {
        let history = &self.threads[self.active].history;
        history.fingerprint(history.len(), &[]) ^ fingerprint([address(site), self.active])
    }
}
