//! Whether a thread ends by repeating itself.

use super::history::{History, RoundEnd, Step};
use super::{BUSY_ROUNDS, LARGEST_NUMBER};
use crate::rt::fingerprint::fingerprint;
use crate::rt::graph::LocationId;
use crate::rt::op::{Role, Site, address};

/// The most yields in one period of a loop, and in a detour.
const MAX_YIELDS_IN_PERIOD: usize = 256;
const MAX_YIELDS_IN_DETOUR: usize = 32;

/// Whether another thread's wait loop writes this word and undoes it.
type IsContended<'a> = &'a dyn Fn(LocationId) -> bool;

/// What a round does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It undoes whatever it changes.
    Idle,
    Busy,
}

/// The end of a history, which repeats what came before it.
pub struct Repeat {
    pub round: Vec<Step>,
    /// How many times it was made in a row.
    pub rounds: usize,
    /// The steps before the first of them that has the same values, and before those to be cut.
    pub start: usize,
    pub since: usize,
    pub effect: Effect,
    /// Names the loop in every execution.
    pub signature: u64,
}

impl History {
    /// A quick test of whether a step at this site could end a repeat.
    #[inline]
    pub fn may_repeat_at(&self, site: Site) -> bool {
        let mut ends = self.ends_backwards().take(MAX_YIELDS_IN_PERIOD);
        ends.any(|end| std::ptr::eq(self.steps[end].site, site))
    }

    /// The ways in which the history ends with a repeat, the shortest first.
    pub fn repeats(&self, is_contended: IsContended<'_>) -> Vec<Repeat> {
        if self.steps.is_empty() || self.is_skipping() {
            return Vec::new();
        }
        let last = self.len() - 1;
        let is_alike = |end: usize| end < last && self.steps[end].is_same_code(&self.steps[last]);
        let mut repeats: Vec<Repeat> = Vec::new();
        let mut ends =
            &self.round_ends[self.round_ends.len().saturating_sub(MAX_YIELDS_IN_PERIOD)..];
        while let Some((&RoundEnd { step: end, .. }, earlier)) = ends.split_last() {
            ends = earlier;
            if let Some(repeat) = is_alike(end).then(|| self.repeat(last - end)).flatten() {
                // A period that fits into its rounds twice is a multiple of its own.
                let half = repeat.rounds * repeat.round.len() / 2;
                ends = &ends[..ends.partition_point(|end| last - end.step > half)];
                repeats.push(repeat);
            }
        }
        let ends = self.ends_backwards().take(MAX_YIELDS_IN_DETOUR);
        let repeated = repeats.iter().map(|it| it.rounds * it.round.len()).max().unwrap_or(0);
        for end in ends.filter(|&end| last - end >= repeated && is_alike(end)) {
            self.add_repeats_after_detour(end, is_contended, &mut repeats);
        }
        repeats
    }

    fn repeat(&self, period: usize) -> Option<Repeat> {
        let mut rounds = self.steps.rchunks_exact(period);
        let round = rounds.next()?;
        rounds.clone().next().filter(|before| before[0].is_same_access(&round[0]))?;
        let effect = effect(round);
        let rounds = 1 + rounds.take_while(|earlier| is_repeat(earlier, round, effect)).count();
        (rounds >= if effect == Effect::Idle { 2 } else { BUSY_ROUNDS })
            .then(|| self.new_repeat(round, rounds, effect))
    }

    /// Two threads that poll under one lock can hold each other up for ever, in any pattern. So a
    /// round that writes and undoes also repeats the one that had this end, if all that the thread
    /// has met since then is the other's rounds.
    fn add_repeats_after_detour(
        &self,
        end: usize,
        is_contended: IsContended<'_>,
        repeats: &mut Vec<Repeat>,
    ) {
        let (before, since) = self.steps.split_at(end + 1);
        let pairs = before.iter().rev().zip(since.iter().rev()).enumerate();
        let is_alike = |(back, (then, now)): &(usize, (&Step, &Step))| {
            then.is_same_access(now) && (*back == 0 || !now.yields)
        };
        for period in 2..=pairs.take_while(is_alike).count().min(since.len() - 1) {
            let (detour, round) = since.split_at(since.len() - period);
            if round.iter().any(Step::changes)
                && (effect(round), effect(detour)) == (Effect::Idle, Effect::Idle)
                && is_repeat(&before[before.len() - period..], round, Effect::Idle)
                && detour
                    .iter()
                    .all(|step| learns_nothing(step, round) || is_contended(step.location))
            {
                let rounds = 2 + repeats.iter().filter(|it| it.round.len() == period).count();
                let repeat = self.new_repeat(round, 1, Effect::Idle);
                repeats.push(Repeat { rounds, since: end + 1, ..repeat });
            }
        }
    }

    fn new_repeat(&self, round: &[Step], rounds: usize, effect: Effect) -> Repeat {
        let (site, stack_depth) = self.place_of_yield();
        let steps = round.iter().flat_map(|step| {
            let is_number = step.new.is_none() && step.old <= LARGEST_NUMBER;
            let value = if is_number && effect == Effect::Idle { step.old } else { u64::MAX };
            [address(step.site), step.new.is_some().into(), value as usize]
        });
        let signature = fingerprint([site, stack_depth, effect as usize].into_iter().chain(steps));
        let is_equal =
            |other: &&[Step]| other.iter().zip(round).all(|(it, own)| it.has_values_of(own));
        let equal = self.steps.rchunks_exact(round.len()).take(rounds).take_while(is_equal).count();
        let (start, since) = (self.len() - equal * round.len(), self.len() - round.len());
        Repeat { round: round.to_vec(), rounds, start, since, effect, signature }
    }

    /// The effect of all steps but so many first ones.
    pub fn effect_since(&self, steps: usize) -> Effect {
        effect(self.steps.get(steps..).unwrap_or_default())
    }

    /// Whether the last round that has ended changed this word, and undid all that it changed.
    pub fn has_undone(&self, location: LocationId) -> bool {
        let mut ends = self.ends_backwards().map(|end| end + 1);
        let Some(end) = ends.next() else { return false };
        let round = &self.steps[ends.next().unwrap_or(0)..end];
        round.iter().any(|step| step.location == location && step.changes_atomic())
            && effect(round) == Effect::Idle
    }
}

fn effect(round: &[Step]) -> Effect {
    let net_change = |location| {
        let here = round.iter().filter(|step| step.location == location);
        let changes = here.map(|step| step.new.unwrap_or(step.old).wrapping_sub(step.old));
        changes.fold(0, u64::wrapping_add)
    };
    let is_undone = |step: &Step| !step.changes() || net_change(step.location) == 0;
    if round.iter().all(is_undone) { Effect::Idle } else { Effect::Busy }
}

/// Whether a step sees only what the round does, or another use of a word that the round changes.
fn learns_nothing(step: &Step, round: &[Step]) -> bool {
    round.iter().filter(|known| known.location == step.location).any(|known| match step.role {
        role if role.is_primitive() => known.old >> 32 == step.old >> 32,
        _ => known.changes_atomic() || known.old == step.old,
    })
}

/// Whether a round makes the same accesses as an earlier one, and learns nothing new.
fn is_repeat(earlier: &[Step], round: &[Step], effect: Effect) -> bool {
    earlier.iter().zip(round).rev().all(|(then, now)| {
        if !then.is_same_access(now) || then.yields != now.yields {
            return false;
        }
        if then.has_values_of(now) {
            return true;
        }
        let is_own = round.iter().any(|step| step.location == now.location && step.changes());
        match now.role {
            _ if is_own && effect == Effect::Busy => true,
            Role::Store => then.new == now.new,
            // Two threads that write and undo show each other new values for ever. So of a lock
            // only the changes to its data count, and of the user's word nothing does.
            role if is_own && role.is_primitive() => then.old >> 32 == now.old >> 32,
            _ if is_own && now.changes() => true,
            _ => then.old == now.old,
        }
    })
}
