//! Wait loops, which have executions of every length.
//!
//! A yield ends a *round*. A round that repeats the one before it and leaves memory as it found it
//! can be left out of an execution, so the search goes no further with it. Where the round's last
//! step is a read, the values that would complete the repeat are not offered to it at all.
//!
//! That is wrong for a loop that counts its rounds, such as one that spins ten times and then
//! parks. So before a loop is first cut, an execution of its own *probes* it: the thread repeats
//! the round alone, on the same values, and the loop is a wait loop if it is still at it after
//! `PROBE_ROUNDS`.
//!
//! A loop that never yields is given a yield once it has repeated itself a few times.

mod history;

use std::collections::HashMap;

pub use history::History;
use history::{Effect, Repeat, Step};

use super::access::Update;
use super::execution::{Execution, Kind};
use super::graph::{LocationId, WriteId};
use super::op::{Op, Role, Site};
use super::search::Limit;
use super::threads::Status;

/// More than a loop that spins 1,000 or 1,024 times makes.
pub const PROBE_ROUNDS: usize = 1100;

/// The probes that must agree on a count of rounds, before no clock is suspected of it.
const AGREEING_PROBES: u8 = 3;

/// The rounds that are searched of a loop that changes memory in each one.
pub const BUSY_ROUNDS: usize = 4;

/// Yields in a row after which a thread is taken to wait for something outside the model.
const IDLE_YIELDS: usize = 5000;

/// Yields in a row that count as steps. A back-off makes many more.
const COUNTED_YIELDS: usize = 8;

/// What a probe found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Loop {
    /// It goes on for ever, with this effect in each round.
    Endless(Effect),
    /// It has left by this round, in so many probes.
    Ends { by: usize, probes: u8 },
}

struct Probe {
    signature: u64,
    /// The round to repeat, and the index of its next step.
    round: Vec<Step>,
    next: usize,
    effect: Effect,
    /// The rounds before the probe, and those in it.
    earlier_rounds: usize,
    rounds: usize,
    /// Whether a read could not see its old value again.
    saw_news: bool,
}

#[derive(Default)]
pub struct WaitLoops {
    /// By signature. It lasts for the whole search.
    known: HashMap<u64, Loop>,
    /// Those that a probe could not repeat at the node that is to be made next.
    unrepeatable: Vec<u64>,
    probe: Option<Probe>,
    /// The yield of a thread that seemed unable ever to go on, at this execution's dead end.
    hung_at: Option<Site>,
    /// The first cut that may have lost executions.
    pub limit: Option<Limit>,
}

impl WaitLoops {
    pub fn reset(&mut self) {
        self.hung_at = None;
    }

    #[inline]
    pub fn is_probing(&self) -> bool {
        self.probe.is_some()
    }

    #[inline]
    pub fn note_branch(&mut self) {
        self.unrepeatable.clear();
    }

    /// The probed thread has left its loop.
    fn end_probe(&mut self) {
        let Some(probe) = self.probe.take() else { return };
        if probe.saw_news {
            return self.unrepeatable.push(probe.signature);
        }
        let by = probe.earlier_rounds + probe.rounds + 1;
        let found = match self.known.get(&probe.signature) {
            // Its rounds are counted by a clock, and no search can cover those.
            Some(&Loop::Ends { by: before, .. }) if before != by => Loop::Endless(Effect::Idle),
            Some(&Loop::Ends { probes, .. }) => Loop::Ends { by, probes: probes + 1 },
            // Most of what is probed is no loop at all.
            _ => Loop::Ends { by, probes: if probe.rounds < 3 { AGREEING_PROBES } else { 1 } },
        };
        self.known.insert(probe.signature, found);
    }
}

impl Execution {
    /// Whether the active thread has yielded, and so may be in a wait loop.
    #[inline]
    pub fn may_spin(&self) -> bool {
        self.threads[self.active].history.last_yield.is_some()
    }

    #[inline]
    pub(super) fn record_step(
        &mut self,
        op: &Op,
        location: LocationId,
        old: u64,
        new: Option<u64>,
    ) {
        if self.loops.is_probing() {
            self.follow_probe(&Step::new(op, location, old, new));
        }
        self.threads[self.active].history.push(Step::new(op, location, old, new));
    }

    /// Whether reading this value would only complete a round that is cut. It may start a probe.
    #[inline]
    pub(super) fn would_only_spin(
        &mut self,
        op: Op,
        location: LocationId,
        old: u64,
        new: Option<u64>,
    ) -> bool {
        if !self.may_spin() || new.is_some_and(|new| new != old) || self.path.is_scripted() {
            return false;
        }
        let history = &mut self.threads[self.active].history;
        let repeats = history.repeats_with(Step::new(&op, location, old, new));
        self.cuts(repeats, true)
    }

    /// Whether the thread must now be suspended.
    pub(super) fn note_yield(&mut self, site: Site, stack: usize) -> bool {
        self.graph.views[self.active].has_yielded = true;
        let in_a_row = self.threads[self.active].history.note_yield(site, stack);
        if (in_a_row <= COUNTED_YIELDS || in_a_row > IDLE_YIELDS) && self.count_step().is_none() {
            return true;
        }
        let is_cut = match in_a_row {
            1 => self.recall(site, |this| {
                let repeats = this.threads[this.active].history.repeats();
                this.cuts(repeats, false)
            }),
            IDLE_YIELDS => self.kind == Kind::Searching,
            _ => false,
        };
        if is_cut {
            self.threads[self.active].status = Status::Spinning;
        }
        !self.loops.is_probing() || in_a_row >= IDLE_YIELDS
    }

    /// Whether one of the repeats is of a wait loop. If one is not known yet, this becomes its
    /// probe, whose first step is the round's last if that `is_pending`.
    fn cuts(&mut self, repeats: Vec<Repeat>, is_pending: bool) -> bool {
        for repeat in repeats {
            let mut signature = repeat.signature.wrapping_add(self.active as u64);
            // The same code may count its rounds in one state, and wait in another.
            while let Some(&Loop::Ends { by, .. }) = self.loops.known.get(&signature)
                && by < repeat.rounds
            {
                signature = signature.rotate_left(17) ^ 1;
            }
            match self.loops.known.get(&signature) {
                _ if self.loops.unrepeatable.contains(&signature) => {}
                Some(Loop::Endless(_)) if repeat.effect == Effect::Idle => return true,
                Some(Loop::Endless(Effect::Busy)) => {
                    let site = self.threads[self.active].history.last_yield;
                    self.loops.limit = self.loops.limit.or(site.map(Limit::BusyLoop));
                    return true;
                }
                Some(Loop::Endless(Effect::Idle) | Loop::Ends { probes: AGREEING_PROBES, .. }) => {}
                Some(Loop::Ends { .. }) | None => {
                    self.run_out(Kind::Probe);
                    self.loops.probe = Some(Probe {
                        signature,
                        next: if is_pending { repeat.round.len() - 1 } else { 0 },
                        round: repeat.round,
                        effect: repeat.effect,
                        earlier_rounds: repeat.rounds,
                        rounds: 0,
                        saw_news: false,
                    });
                    return false;
                }
            }
        }
        false
    }

    /// The write that lets the probed thread repeat its round, or else the last one.
    pub(super) fn probed_write(
        &mut self,
        location: LocationId,
        op: Op,
        update: Update<'_>,
    ) -> WriteId {
        let probe = self.loops.probe.as_ref().expect("a probe is running");
        let expected = probe.round[probe.next];
        if expected.location != location || op.role == Role::Store {
            return self.graph.last_write(location);
        }
        let oldest = self.graph.oldest_visible(self.active, location);
        let writes = update(expected.old).is_some();
        // After a few equal rounds, one more adds nothing to the order of SeqCst operations.
        let is_settled = probe.rounds > 3;
        // The oldest comes first, since a later write of the same value may bring news with it.
        for position in oldest..self.graph.location(location).order.len() {
            let id = self.graph.location(location).order[position];
            let write = self.graph.write(id);
            if write.value == expected.old
                && !(writes && write.taken_by.is_some())
                && (is_settled || self.keeps_seq_cst(location, op, id, writes))
            {
                return id;
            }
        }
        // If the thread now leaves, that says nothing about its loop.
        let probe = self.loops.probe.as_mut().expect("a probe is running");
        let is_own = probe.round.iter().any(|own| own.location == location && own.changes());
        probe.saw_news |= probe.effect == Effect::Idle || !is_own;
        self.graph.last_write(location)
    }

    fn follow_probe(&mut self, step: &Step) {
        let probe = self.loops.probe.as_mut().expect("a probe is running");
        let history = &self.threads[self.active].history;
        let (expected, length) = (probe.round[probe.next], probe.round.len());
        let previous = probe.round[(probe.next + length - 1) % length];
        if !expected.is_same_code(step) || previous.yields != history.ends_in_yield() {
            return self.loops.end_probe();
        }
        probe.next = (probe.next + 1) % length;
        probe.rounds += usize::from(probe.next == 0);
        if probe.rounds == PROBE_ROUNDS {
            self.loops.known.insert(probe.signature, Loop::Endless(history.effect_of(length)));
            self.loops.probe = None;
        }
    }

    /// A probed thread is suspended only once it has left its loop.
    #[inline]
    pub(super) fn interrupt_probe(&mut self) {
        if self.loops.is_probing() {
            self.loops.end_probe();
        }
    }

    /// Notes whether every thread seems to wait for ever, as opposed to one having waited too long.
    pub(super) fn note_dead_end(&mut self) {
        let last_value = |location| self.graph.write(self.graph.last_write(location)).value;
        let mut hung_at = None;
        for thread in &self.threads {
            if thread.is_postponed {
                return;
            }
            let is_spinning = match (thread.status, thread.pending) {
                (Status::Waiting(at), Some(op)) => !op.guard.blocks(last_value(at)),
                (status, _) => status == Status::Spinning,
            };
            if is_spinning {
                if !thread.history.is_up_to_date(last_value) {
                    return;
                }
                hung_at = thread.history.last_yield;
            }
        }
        self.loops.hung_at = hung_at;
    }

    /// If such a run-out ends after all, a loop was cut that had more to show.
    pub(super) fn note_finish(&mut self) {
        self.loops.limit = self.loops.limit.or(self.loops.hung_at.map(Limit::LongLoop));
    }
}
