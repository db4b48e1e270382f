//! Partial-order reduction: a thread runs on, with no switch, up to its next step that can race.
//!
//! Such a run is a *leap*. In each state the search takes every thread's leap, and checks that no
//! step but the last of a leap conflicts with any step of another thread's. Then any execution from
//! that state can be reordered to start with a whole leap: the first one that it completes. So the
//! reduction needs no promise, and no rule against cycles. This is the Cartesian reduction of
//! Gueta, Flanagan, Yahav and Sagiv (2007), with the ends of leaps chosen by place in the source.
//!
//! A search starts by supposing that nothing races. When the check fails, it has found a place that
//! does, and starts again.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::graph::DONE;
use super::recent::Recent;
use super::space::{Change, Space, State};
use crate::model::{Effect, Footprint, Move, Tally};

/// Ends the leap of a thread that loops without ever racing.
const MAX_STEPS: usize = 64;

/// The places whose steps end a leap.
pub(super) type Racy = FxHashSet<u64>;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Leap {
    pub first: Move,
    pub steps: usize,
    /// None if the search has been there. The leap stays, because stateright's paths count them.
    pub to: Option<Box<State>>,
}

impl Leap {
    pub fn moves(&self) -> impl Iterator<Item = Move> + use<> {
        let first = self.first;
        (0..self.steps).map(move |index| nth_move(first, index))
    }
}

/// A choice ends a leap, so only the first move has a pick.
fn nth_move(first: Move, index: usize) -> Move {
    Move { pick: first.pick.filter(|_| index == 0), ..first }
}

/// The words that one thread's leaps from one state depend on.
#[derive(Clone, Copy, Default)]
struct Reach {
    /// By the steps before the last.
    early: Footprint,
    all: Footprint,
}

impl Reach {
    fn conflicts_with(self, other: Self) -> bool {
        self.early.conflicts_with(other.all) || self.all.conflicts_with(other.early)
    }
}

/// One thread's leaps from one outlook.
#[derive(Default)]
pub(super) struct Prospect {
    reach: Reach,
    /// Each with its pick and its number of steps.
    changes: SmallVec<[(Option<u64>, usize, Change); 1]>,
}

pub(super) struct Leaper<'a> {
    pub space: &'a Space,
    pub racy: &'a Racy,
}

impl Leaper<'_> {
    /// Adds the leaps out of `state`, unless some are too long: `Err` has the places that race.
    pub fn leaps(
        &self,
        state: &State,
        recent: &mut Recent,
        leaps: &mut Vec<Leap>,
    ) -> Result<(), Racy> {
        let (space, mut others) = (self.space, Reach::default());
        let is_due = |&thread: &usize| state.nodes[thread] != DONE && !space.is_twin(state, thread);
        for thread in (0..state.nodes.len()).filter(is_due) {
            let work_out = || self.prospect(state, thread, |_, _| ());
            let Prospect { reach: own, changes } =
                recent.prospects.get(space.outlook(state, thread), work_out);
            let has_twin = || state.nodes[thread + 1..].contains(&state.nodes[thread]);
            if own.conflicts_with(others) || own.conflicts_with(*own) && has_twin() {
                leaps.clear();
                return Err(self.blame(state));
            }
            others.early |= own.early;
            others.all |= own.all;
            for &(pick, steps, ref change) in changes {
                let is_new =
                    change.is_halt() || recent.states.add(space.preview(state, thread, change));
                let to = is_new.then(|| Box::new(space.changed(state, thread, change)));
                leaps.push(Leap { first: Move { thread, pick }, steps, to });
            }
        }
        Ok(())
    }

    #[cold]
    fn blame(&self, state: &State) -> Racy {
        let threads = 0..state.nodes.len();
        let reach = |thread| self.prospect(state, thread, |_, _| ()).reach.all;
        let reaches: Vec<Footprint> = threads.clone().map(reach).collect();
        let mut racy = Racy::default();
        for thread in threads.clone() {
            let mut others = Footprint::default();
            threads
                .clone()
                .filter(|other| *other != thread)
                .for_each(|other| others |= reaches[other]);
            // Only the first: the steps after it may race with nothing once the leap ends there.
            let mut first = None;
            self.prospect(state, thread, |place, step| {
                first = first.or(step.conflicts_with(others).then_some(place));
            });
            racy.extend(first);
        }
        racy
    }

    /// Takes one thread's leaps, and reports each step but a leap's last to `early`.
    fn prospect(
        &self,
        state: &State,
        thread: usize,
        mut early: impl FnMut(u64, Footprint),
    ) -> Prospect {
        let mut prospect = Prospect::default();
        let Some(op) = self.space.graph.op(state.nodes[thread]) else { return prospect };
        // Whether it is blocked depends on these, also while it has no step to take.
        if let Effect::Block(block) = &op.effect {
            let tally = Tally::default();
            block.unchanged.iter().for_each(|(word, _)| tally.touch(*word, false));
            prospect.reach.all |= tally.footprint.get();
        }
        state.memory.picks(thread, op, |pick| {
            let leapt = self.leap(state, Move { thread, pick }, &mut prospect.reach, &mut early);
            if let Some((steps, change)) = leapt {
                prospect.changes.push((pick, steps, change));
            }
        });
        prospect
    }

    /// None if the leap does not keep to the order that slot symmetry asks for.
    #[inline]
    fn leap(
        &self,
        state: &State,
        first: Move,
        reach: &mut Reach,
        early: &mut impl FnMut(u64, Footprint),
    ) -> Option<(usize, Change)> {
        let (space, thread) = (self.space, first.thread);
        let (mut steps, mut is_in_turn) = (0, true);
        let change = space.change(state, thread, |state, tally| {
            loop {
                let place = space.graph.node(state.nodes[thread]).place;
                let is_last = self.racy.contains(&place) || space.is_arriving(state, thread);
                is_in_turn = !space.is_out_of_turn(state, thread);
                let advanced = space.advance(state, tally, nth_move(first, steps), drop);
                let footprint = tally.footprint.take();
                reach.all |= footprint;
                steps += 1;
                if advanced.is_err()
                    || is_last
                    || steps == MAX_STEPS
                    || !self.goes_on(state, thread)
                {
                    return advanced;
                }
                reach.early |= footprint;
                early(place, footprint);
            }
        });
        is_in_turn.then_some((steps, change))
    }

    /// Whether the thread has exactly one next step, whatever the others do.
    #[inline]
    fn goes_on(&self, state: &State, thread: usize) -> bool {
        let next = self.space.graph.op(state.nodes[thread]);
        next.is_some_and(|op| !matches!(op.effect, Effect::Choose(_) | Effect::Block(_)))
    }
}
