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
//! in another, so a short probe *confirms* the result for each history with which a thread comes.
//!
//! A loop that never yields is given a yield once it has repeated itself a few times.

mod company;
mod comparison;
mod history;
mod memory;
mod observed;
mod probe;
mod reader;
mod repeat;
mod rounds;
mod watch;

use rustc_hash::{FxHashMap, FxHashSet};

pub use company::Company;
use comparison::Compared;
pub use history::History;
use history::Step;
use probe::{Names, Probe};
pub use repeat::Effect;
use repeat::Repeat;
pub use rounds::{Progress, Rounds};
pub use watch::Stack;
use watch::Watch;

use super::current::Object;
use super::execution::{Execution, Kind};
use super::fingerprint::fingerprint;
use super::graph::{LocationId, ThreadId};
use super::limit::Limit;
use super::op::{Content, Op, Site};
use super::threads::{Status, Thread};

/// A loop that gives up within this many rounds is searched in full. It is more than one that spins
/// 1,000 or 1,024 times makes.
const SEARCHED_ROUNDS: usize = 1100;

/// A loop that has changed nothing for so many rounds is cut, though it has not repeated itself.
const IRREGULAR_ROUNDS: usize = 2 * SEARCHED_ROUNDS;

/// A wait loop whose round could not be repeated is most often about to end. It has so many to do so.
const UNREPEATABLE_ROUNDS: usize = 8;

/// The last rounds that are searched of a longer one.
const LAST_ROUNDS: usize = 5;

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
const LARGEST_NUMBER: u64 = 4096;

/// The loops that are remembered, which keeps the search's memory from growing.
const MAX_KNOWN: usize = 1 << 16;

/// Reading a page of memory takes as long as so many events.
const EVENTS_PER_PAGE: u64 = 8;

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

#[derive(Default)]
pub struct WaitLoops {
    /// By signature. It lasts for the whole search.
    known: FxHashMap<u64, Loop>,
    /// Those that a probe could not repeat at the node that is to be made next.
    unrepeatable: Vec<u64>,
    /// What probes have found there, in case the history differs from run to run.
    confirmed: Vec<((u64, usize), Loop)>,
    /// The threads and the addresses of the sites of the steps of wait loops.
    waiting_sites: FxHashSet<(ThreadId, usize)>,
    /// The places of the yields whose loops have had a long probe.
    long_probes: FxHashSet<(usize, usize)>,
    /// Those of the pauses that have had no end.
    endless_pauses: FxHashSet<(usize, usize)>,
    compared: Compared,
    probe: Option<Box<Probe>>,
    /// A probe needs a watch that began a round earlier, so it is planned for the next run.
    watch: Option<Box<Watch>>,
    planned: Option<Box<Watch>>,
    pub rounds: Rounds,
    /// Present until the search has ended.
    pub company: Option<Company>,
    /// The yield of a thread that seemed unable ever to go on, at this execution's dead end.
    hung_at: Option<Site>,
    /// The first cut that may have lost executions.
    pub limit: Option<Limit>,
}

impl WaitLoops {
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

    /// The yields in a row after which a pause counts as endless. One that did is cut sooner.
    #[inline]
    fn endless_yields(&self, history: &History) -> usize {
        let is_known = history.yields_in_a_row >= SHARED_YIELDS
            && self.endless_pauses.contains(&history.place_of_yield());
        if is_known { SHARED_YIELDS + 1 } else { ENDLESS_YIELDS }
    }

    /// The events that would take as long as the probes' comparisons of memory have.
    pub fn cost_of_comparisons(&self) -> u64 {
        self.compared.pages as u64 * EVENTS_PER_PAGE
    }

    #[inline]
    pub fn note_branch(&mut self) {
        self.unrepeatable.clear();
        self.confirmed.clear();
        self.watch = None;
    }

    /// The signature under which a repeat is known, and what is known of it.
    fn look_up(&self, mut signature: u64, repeat: &Repeat) -> (u64, Option<Loop>) {
        // The same code may count its rounds in one state, and wait in another.
        while let Some(&Loop::Ends { by, .. }) = self.known.get(&signature)
            && by < repeat.rounds
        {
            signature = fingerprint([signature as usize, by]);
        }
        (signature, self.known.get(&signature).copied())
    }

    fn learn(&mut self, signature: u64, found: Loop) {
        if self.known.len() == MAX_KNOWN {
            self.known.clear();
        }
        self.known.insert(signature, found);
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
    /// heap behind them. So a loop is probed again for each order in which others have made those.
    #[inline]
    pub fn note_use(&mut self, object: Object, used: Use) {
        if object.execution != self.id {
            return;
        }
        let data = &mut self.graph.locations[object.index as usize].plain;
        if data.last_keeper.is_some_and(|keeper| keeper != self.active) {
            let seen = &mut self.threads[self.active].history.keepers_seen;
            *seen = fingerprint([*seen as usize, data.keepers as usize]);
        }
        if used == Use::Kept {
            data.last_keeper = Some(self.active);
            data.keepers = fingerprint([data.keepers as usize, self.active]);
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
            .filter(|history| self.loops.long_probes.contains(&history.place_of_yield()));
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
        if !may_end_round || self.path.is_scripted() {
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
        let in_a_row = thread.history.note_yield(site, thread.stack.base.wrapping_sub(stack));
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

    /// Whether one of the repeats ends this branch of the search. If the loop of one is not known
    /// yet, this execution becomes its probe.
    fn cuts(&mut self, repeats: Vec<Repeat>, is_pending: bool) -> bool {
        let mut left_out = None;
        for repeat in repeats {
            let (names, found) = self.knowledge_of(&repeat);
            let progress = match found {
                _ if self.loops.unrepeatable.contains(&names.signature) => (names.confirms
                    && repeat.rounds >= UNREPEATABLE_ROUNDS)
                    .then_some(Progress::Counts),
                Some(Loop::Waits { .. }) if repeat.effect == Effect::Busy => None,
                Some(Loop::Waits { to, .. }) if to <= repeat.rounds => return true,
                Some(Loop::Waits { from, to }) if from <= repeat.rounds => {
                    Some(Progress::Settles(to))
                }
                Some(Loop::Endless(progress)) => Some(progress),
                Some(Loop::Ends { by, steps_in_round, probes: AGREEING_PROBES }) => {
                    if by > SEARCHED_ROUNDS && !self.skips_to_end(&repeat, by, steps_in_round) {
                        return true;
                    }
                    None
                }
                Some(Loop::Ends { .. } | Loop::Waits { .. }) | None => {
                    self.start_probe(names, repeat, is_pending);
                    return false;
                }
            };
            left_out =
                left_out.or(progress.filter(|&it| self.loops.rounds.cuts(repeat.rounds, it)));
        }
        let cut = self.threads[self.active].history.last_yield.zip(left_out);
        cut.map(|(site, progress)| self.loops.rounds.note_cut(site, progress)).is_some()
    }

    /// Cuts a wait that has gone on for long with no period, as one that picks victims at random.
    fn cuts_irregular_loop(&mut self) -> bool {
        let history = &self.threads[self.active].history;
        let is_cut = self.kind == Kind::Searching && history.has_only_waited(IRREGULAR_ROUNDS);
        if is_cut {
            self.leave_out();
        }
        is_cut
    }

    /// What probes have found out about a repeat of the active thread, and under which name.
    fn knowledge_of(&self, repeat: &Repeat) -> (Names, Option<Loop>) {
        let own = repeat.signature.wrapping_add(self.active as u64);
        let (signature, found) = self.loops.look_up(own, repeat);
        let here = self.loops.confirmed.iter().find(|(key, _)| *key == (own, repeat.since));
        if here.is_some() || !matches!(found, Some(Loop::Waits { .. })) {
            return (Names { signature, own, confirms: false }, here.map(|it| it.1).or(found));
        }
        let history = &self.threads[self.active].history;
        let detour = repeat.start.saturating_sub(repeat.since);
        let steps = history.fingerprint(repeat.start, &repeat.round);
        let name =
            fingerprint([own, steps, history.keepers_seen, detour as u64].map(|it| it as usize));
        let (signature, found) = self.loops.look_up(name, repeat);
        (Names { signature, own, confirms: true }, found)
    }

    /// Notes that the search leaves out some counts of the active thread's long loop.
    pub(super) fn leave_out(&mut self) {
        let site = self.threads[self.active].history.last_yield;
        self.loops.limit = self.loops.limit.or(site.map(Limit::CountingLoop));
    }

    /// Makes the thread repeat a long loop, with no other choice, until it is about to give up.
    /// Gives whether the execution has room for that.
    fn skips_to_end(&mut self, repeat: &Repeat, by: usize, steps_in_round: usize) -> bool {
        let rounds = by.saturating_sub(repeat.rounds + LAST_ROUNDS);
        let has_room = rounds * steps_in_round <= self.steps_left / 2;
        if has_room {
            self.threads[self.active].history.skip(repeat.round.len(), rounds);
        } else {
            self.leave_out();
        }
        has_room
    }

    /// Notes whether every thread seems to wait for ever, as opposed to one having waited too long.
    pub(super) fn note_dead_end(&mut self) {
        let last_value = |thread, at| match self.graph.location(at) {
            data if data.plain.last_keeper.is_some_and(|keeper| keeper != thread) => u64::MAX,
            cell if cell.content == Content::Cell => cell.plain.version(),
            _ => self.graph.write(self.graph.last_write(at)).value,
        };
        let is_stuck =
            |thread: &&Thread| matches!(thread.status, Status::Waiting(_) | Status::Spinning);
        let has_rivals = self.threads.iter().filter(is_stuck).count() > 1;
        let mut hung_at = None;
        for (id, thread) in self.threads.iter().enumerate() {
            let last_value = |at| last_value(id, at);
            if thread.is_postponed {
                return;
            }
            let is_spinning = match (thread.status, thread.pending) {
                (Status::Waiting(at), Some(op)) => !op.guard.blocks(last_value(at)),
                (status, _) => status == Status::Spinning,
            };
            if is_spinning {
                // Another thread may get its turn in the middle of a round that writes.
                let gives_way = has_rivals && thread.history.last_round().iter().any(Step::changes);
                if gives_way || !thread.history.is_up_to_date(last_value) {
                    return;
                }
                hung_at = thread.history.last_yield;
            }
        }
        self.loops.hung_at = hung_at;
    }

    /// If such a run-out ends after all, a loop was cut that had more to show.
    pub(super) fn note_finish(&mut self) {
        self.loops.limit = self.loops.limit.or(self.loops.hung_at.map(Limit::CountingLoop));
    }
}
