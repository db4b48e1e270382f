//! Wait loops, which have executions of every length.
//!
//! A yield ends a *round*. A round that repeats the one before it and leaves memory as it found it
//! can be left out of an execution, so the search goes no further with it. Where the round's last
//! step is a read, and it changes no atomic, the values that would complete the repeat are not
//! offered to it at all.
//!
//! That is right only if the round also leaves its thread as it found it, and a loop may count its
//! rounds or work through a list. So before a loop is first cut, an execution of its own *probes*
//! it. One that ends is searched to its end. One that makes progress is searched until its state
//! repeats, or the search says that it was cut short. The same code may wait in one call and count
//! in another, so a short probe *confirms* the result for each history with which a thread comes,
//! which takes in all that it may have learned from other threads. If the test fails after a probe
//! and nowhere else, the loop is taken to make progress after all.
//!
//! A loop that never yields is given a yield once it has repeated itself a few times.

mod allocations;
mod company;
mod comparison;
mod copies;
mod cut;
mod hang;
mod heap;
mod history;
mod lasting;
mod lines;
mod mappings;
mod memory;
mod nearby;
mod non_heap;
mod observed;
mod other_threads;
mod past;
mod probe;
mod reader;
mod region;
mod repeat;
mod rounds;
mod snapshot;
mod statics;
mod suspects;
mod walk;
mod watch;

use rustc_hash::{FxHashMap, FxHashSet};

use company::Company;
use comparison::Compared;
pub use heap::{Recording, Test};
pub use history::History;
use history::Step;
pub use non_heap::frames_of_callers;
use probe::Probe;
pub use region::{Gap, addresses_of};
pub use repeat::Effect;
use repeat::Repeat;
pub use rounds::{Progress, Rounds};
use suspects::Suspects;
pub use watch::Stack;
use watch::Watch;

use super::current::Object;
use super::execution::{Execution, Kind};
use super::graph::{LocationId, ThreadId};
use super::limit::Limit;
use super::op::{Op, Site};
use super::threads::Status;

/// A loop that gives up within this many rounds is searched in full. It is more than one that spins
/// 1,000 or 1,024 times makes.
const SEARCHED_ROUNDS: usize = 1100;

/// The probes that must agree on a count of rounds, before no clock is suspected of it.
const AGREEING_PROBES: u8 = 3;

/// A loop that changes memory in each round is seen after so many.
pub const BUSY_ROUNDS: usize = 4;

/// After so many yields in a row, other threads have had their turns, and a pause goes on alone.
const SHARED_YIELDS: usize = 5000;

/// After so many, it is taken to wait for something outside the model.
const ENDLESS_YIELDS: usize = 1 << 22;

/// Yields in a row that count as steps. A back-off makes many more.
const COUNTED_YIELDS: usize = 8;

/// Of the others, one in so many lets other threads run.
const YIELDS_PER_SWITCH: usize = 32;

/// Values above this may be addresses, which differ between executions.
pub const LARGEST_NUMBER: u64 = 4096;

/// The loops that are remembered, which keeps the search's memory from growing.
const MAX_KNOWN: usize = 1 << 16;

/// What a probe found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Loop {
    /// It goes on for ever. Watched from the first of these rounds, its state has come back after
    /// the second.
    Waits { from: usize, to: usize },
    /// Its state never comes back, and it may end at a time that no probe can tell.
    Endless(Progress),
    /// It has left by this round, in so many probes.
    Ends { by: usize, steps_in_round: usize, probes: u8 },
}

/// What an access did to the bytes of a lock's or a cell's data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Kept,
    Changed,
}

/// What probes have found out about a test. Other orderings seldom change it.
#[derive(Default)]
pub struct Learned {
    /// By signature.
    known: FxHashMap<u64, Loop>,
    /// The threads and the addresses of the sites of the steps of wait loops.
    waiting_sites: FxHashSet<(ThreadId, usize)>,
    /// The places of the yields whose loops have had a long probe.
    long_probes: FxHashSet<(usize, usize)>,
    /// Those of the pauses that have had no end.
    endless_pauses: FxHashSet<(usize, usize)>,
}

#[derive(Default)]
pub struct WaitLoops {
    pub learned: Learned,
    /// Those that a probe could not repeat at the node that is to be made next.
    unrepeatable: Vec<u64>,
    /// What probes have found there, in case the history differs from run to run.
    confirmed: Vec<((u64, usize), Loop)>,
    /// Whether the last probe's suspicion of a clock awaits a second.
    has_doubted_clock: bool,
    compared: Compared,
    probe: Option<Box<Probe>>,
    /// A probe needs a watch that began a round earlier, so it is planned for the next run.
    watch: Option<Box<Watch>>,
    planned: Option<Box<Watch>>,
    pub suspects: Suspects,
    pub rounds: Rounds,
    /// Present until the search has ended.
    company: Option<Company>,
    /// The yield of a thread that seemed unable ever to go on, at this execution's dead end.
    hung_at: Option<Site>,
    /// The first cut that may have lost executions.
    pub limit: Option<Limit>,
}

impl WaitLoops {
    pub fn begin_search(&mut self) {
        self.company = Some(Company::default());
    }

    pub fn end_search(&mut self) {
        self.compared.memory.region.end_run();
        self.company = None;
    }

    pub fn reset(&mut self) {
        self.hung_at = None;
        self.watch = self.planned.take();
        if let Some(company) = &mut self.company {
            company.begin_run(self.watch.as_ref().is_some_and(|watch| watch.needs_quiet));
        }
    }

    #[inline]
    pub fn is_probing(&self) -> bool {
        self.probe.is_some()
    }

    /// Whether a probe must be done again. An allocator that tidies up looks like a clock, but only once.
    fn doubts_clock(&mut self, found: Loop) -> bool {
        self.has_doubted_clock = found == Loop::Endless(Progress::Clock) && !self.has_doubted_clock;
        self.has_doubted_clock
    }

    /// The yields in a row after which a pause counts as endless. One that did is cut sooner.
    #[inline]
    fn endless_yields(&self, history: &History) -> usize {
        let is_known = history.yields_in_a_row >= SHARED_YIELDS
            && self.learned.endless_pauses.contains(&history.place_of_yield());
        if is_known { SHARED_YIELDS + 1 } else { ENDLESS_YIELDS }
    }

    /// The events that would take as long as the probes' comparisons of memory have.
    pub fn cost_of_comparisons(&self) -> u64 {
        self.compared.cost
    }

    /// What the probes' comparisons of memory may have missed.
    pub fn gap(&self) -> Option<Limit> {
        self.compared.memory.accepted_gap().map(|(gap, site)| Limit::Memory(site, gap))
    }

    #[inline]
    pub fn note_branch(&mut self) {
        self.unrepeatable.clear();
        self.confirmed.clear();
        self.watch = None;
    }
}

impl Execution {
    /// Whether it can matter if the active thread's writes change nothing.
    #[inline]
    pub fn may_spin(&self) -> bool {
        self.threads[self.active].history.last_yield.is_some()
            || self.spurious.was_given_to(self.active)
    }

    /// Notes a use of a lock's or a cell's data. A write that keeps its bytes may have changed the
    /// heap behind them.
    #[inline]
    pub fn note_use(&mut self, object: Object, used: Use) {
        if object.execution != self.id {
            return;
        }
        let data = &mut self.graph.locations[object.index as usize].plain;
        if data.last_keeper.is_some_and(|keeper| keeper != self.active) {
            let history = &mut self.threads[self.active].history;
            history.steps_until_kept_data = history.len() + 1;
        }
        if used == Use::Kept {
            data.last_keeper = Some(self.active);
        }
    }

    #[inline(always)]
    pub(super) fn record_step(
        &mut self,
        op: &Op,
        location: LocationId,
        old: u64,
        new: Option<u64>,
    ) {
        if self.loops.is_probing() {
            self.follow_probe(self.threads[self.active].history.step(op, location, old, new));
        }
        let history = &mut self.threads[self.active].history;
        history.push(history.step(op, location, old, new));
    }

    /// The ways in which a thread ends with a repeat.
    fn repeats(&self, thread: ThreadId) -> Vec<Repeat> {
        let others = self.threads.iter().enumerate().filter(|&(id, _)| id != thread);
        let waiting = others
            .map(|(_, other)| &other.history)
            .filter(|history| self.loops.learned.long_probes.contains(&history.place_of_yield()));
        let is_contended = |location| waiting.clone().any(|history| history.has_undone(location));
        self.threads[thread].history.repeats(&is_contended)
    }

    /// Whether reading this value would only complete a round that is cut. It may start a probe.
    #[inline]
    pub(super) fn would_only_spin(
        &mut self,
        op: &Op,
        location: LocationId,
        old: u64,
        new: Option<u64>,
    ) -> bool {
        let history = &mut self.threads[self.active].history;
        let may_end_round = history.last_yield.is_some() && new.is_none_or(|new| new == old);
        if !may_end_round || !history.may_repeat_at(op.site) || self.path.is_scripted() {
            return false;
        }
        history.steps.push(Step { yields: true, ..history.step(op, location, old, new) });
        let mut repeats = self.repeats(self.active);
        self.threads[self.active].history.steps.pop();
        // Another thread may yet see what such a round has undone.
        repeats
            .retain(|it| it.effect == Effect::Busy || !it.round.iter().any(Step::changes_atomic));
        !repeats.is_empty() && self.cuts(repeats, true)
    }

    /// Whether a yield only makes a back-off longer, and so has no more to do.
    #[inline]
    pub(super) fn absorbs_yield(&mut self) -> bool {
        let endless = self.loops.endless_yields(&self.threads[self.active].history);
        let in_a_row = &mut self.threads[self.active].history.yields_in_a_row;
        let absorbs = (COUNTED_YIELDS..endless - 1).contains(in_a_row)
            && (*in_a_row >= SHARED_YIELDS || !in_a_row.is_multiple_of(YIELDS_PER_SWITCH));
        *in_a_row += usize::from(absorbs);
        absorbs
    }

    /// Whether the thread must now be suspended.
    pub(super) fn note_yield(&mut self, site: Site, stack: usize) -> bool {
        self.graph.views[self.active].has_yielded = true;
        let thread = &mut self.threads[self.active];
        let endless = self.loops.endless_yields(&thread.history);
        let (depth, last_event) =
            (thread.stack.base.wrapping_sub(stack), self.graph.views[self.active].last);
        let in_a_row = thread.history.note_yield(site, depth, last_event);
        if (in_a_row <= COUNTED_YIELDS || in_a_row > endless) && self.count_step().is_none() {
            return true;
        }
        if self.loops.is_probing() {
            return self.note_probed_yield(in_a_row == 1) || in_a_row >= endless;
        }
        let is_cut = match in_a_row {
            1 => self.recall(site, |this| {
                this.cuts(this.repeats(this.active), false) || this.cuts_irregular_loop()
            }),
            _ if in_a_row >= endless && self.kind == Kind::Searching => {
                self.loops
                    .learned
                    .endless_pauses
                    .insert(self.threads[self.active].history.place_of_yield());
                self.loops.limit = Some(Limit::Pause(site));
                true
            }
            _ => false,
        };
        if is_cut {
            self.threads[self.active].status = Status::Spinning;
        }
        !self.loops.is_probing()
    }
}
