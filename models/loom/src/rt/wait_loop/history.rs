//! What one thread has done, and whether it ends by repeating itself.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::BUSY_ROUNDS;
use crate::rt::graph::LocationId;
use crate::rt::op::{Op, Role, Site};

/// The most yields in one period of a loop.
const MAX_YIELDS_IN_PERIOD: usize = 32;

/// The most steps in a round of a loop that never yields, and the rounds that it takes to see one.
const MAX_UNMARKED_STEPS: usize = 8;
const UNMARKED_ROUNDS: usize = 4;

/// The steps between two looks for such a loop. A prime comes to each step of any round in turn.
const STEPS_BETWEEN_LOOKS: usize = 11;

/// Values above this may be addresses, which differ between executions.
const LARGEST_NUMBER: u64 = 4096;

/// One access. That of a cell has the number of its changes in the upper half of its values.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub site: Site,
    role: Role,
    pub location: LocationId,
    /// The value that it read, or that a store landed after.
    pub old: u64,
    pub new: Option<u64>,
    /// Whether a yield follows it.
    pub yields: bool,
}

impl Step {
    #[inline]
    pub fn new(op: &Op, location: LocationId, old: u64, new: Option<u64>) -> Self {
        Self { site: op.site, role: op.role, location, old, new, yields: false }
    }

    pub fn changes(&self) -> bool {
        self.new.is_some_and(|new| new != self.old)
    }

    pub fn changes_atomic(&self) -> bool {
        self.role.is_atomic() && self.changes()
    }

    pub fn writes_word(&self) -> bool {
        self.new.is_some() && !matches!(self.role, Role::PlainRead | Role::PlainWrite)
    }

    fn is_same_access(&self, other: &Self) -> bool {
        let shape = |step: &Self| (step.location, step.role, step.new.is_some());
        shape(self) == shape(other)
    }

    pub fn is_same_code(&self, other: &Self) -> bool {
        std::ptr::eq(self.site, other.site) && self.is_same_access(other)
    }
}

/// What a round does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    pub effect: Effect,
    /// Names the loop in every execution.
    pub signature: u64,
}

#[derive(Default)]
pub struct History {
    steps: Vec<Step>,
    /// The indices of the steps that a yield follows.
    round_ends: Vec<usize>,
    pub last_yield: Option<Site>,
    pub yields_in_a_row: usize,
    /// The depth of the stack at the last yield tells one caller of a loop from another.
    stack_depth: usize,
    /// The last step of a round of a loop that never yields.
    unmarked: Option<Step>,
    /// The number of steps at which such a loop is next looked for.
    next_look: usize,
    skip: Option<Skip>,
}

/// Rounds that the thread makes with no choice but to repeat itself.
#[derive(Clone, Copy)]
struct Skip {
    period: usize,
    /// The number of steps at which it ends.
    until: usize,
}

impl History {
    pub fn clear(&mut self) {
        self.steps.clear();
        self.round_ends.clear();
        (self.last_yield, self.yields_in_a_row, self.unmarked) = (None, 0, None);
        (self.next_look, self.skip) = (STEPS_BETWEEN_LOOKS, None);
    }

    #[inline(always)]
    pub fn push(&mut self, step: Step) {
        self.steps.push(step);
        self.yields_in_a_row = 0;
    }

    pub fn last(&self) -> Option<&Step> {
        self.steps.last()
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn sites(&self) -> impl Iterator<Item = Site> {
        self.steps.iter().map(|step| step.site)
    }

    /// Goes back to the end of an earlier round.
    pub fn truncate(&mut self, steps: usize) {
        self.steps.truncate(steps);
        while self.round_ends.pop_if(|end| *end >= steps).is_some() {}
    }

    /// Whether `needs_yield` has anything to do.
    #[inline(always)]
    pub fn may_need_yield(&self) -> bool {
        self.unmarked.is_some() || self.steps.len() >= self.next_look
    }

    /// Whether the last step ends a round of a loop that never yields.
    pub fn needs_yield(&mut self) -> bool {
        if self.len() >= self.next_look {
            self.next_look = self.len() + STEPS_BETWEEN_LOOKS;
            self.find_unmarked_loop();
        }
        self.unmarked.as_ref().zip(self.last()).is_some_and(|(end, last)| end.is_same_code(last))
    }

    fn find_unmarked_loop(&mut self) {
        let steps = &self.steps[self.round_ends.last().map_or(0, |&end| end + 1)..];
        let Some((last, earlier)) = steps.split_last() else { return };
        let longest = MAX_UNMARKED_STEPS.min(steps.len() / UNMARKED_ROUNDS);
        let repeats = |period: usize| {
            let start = steps.len() - period * UNMARKED_ROUNDS;
            let mut pairs = steps[start..].iter().zip(&steps[start + period..]);
            pairs.all(|(then, now)| then.is_same_code(now) && then.old == now.old)
        };
        let mut periods = (1..longest + 1).zip(earlier.iter().rev());
        if periods.any(|(period, then)| std::ptr::eq(then.site, last.site) && repeats(period)) {
            self.unmarked = Some(*last);
        }
    }

    /// The address of the last yield's site, and the depth of the stack there.
    pub fn place_of_yield(&self) -> (usize, usize) {
        (self.last_yield.map_or(0, |site| std::ptr::from_ref(site).addr()), self.stack_depth)
    }

    /// Makes `skipped_value` repeat the last round so many times.
    pub fn skip(&mut self, period: usize, rounds: usize) {
        self.skip = Some(Skip { period, until: self.len() + period * rounds });
    }

    /// The value that an access must see, if it is of a round that is skipped.
    #[inline]
    pub fn skipped_value(&mut self, op: &Op, location: LocationId) -> Option<u64> {
        let skip = self.skip?;
        let then = self.steps[self.len() - skip.period];
        let is_same = std::ptr::eq(then.site, op.site) && then.location == location;
        self.skip = Some(skip).filter(|_| is_same && self.len() < skip.until);
        self.skip.map(|_| then.old)
    }

    /// Whether the last two rounds have read and written the same values.
    pub fn ends_with_equal_rounds(&self, period: usize) -> bool {
        let mut rounds = self.steps.rchunks_exact(period);
        rounds.next().zip(rounds.next()).is_some_and(|(last, before)| {
            last.iter().zip(before).all(|(now, then)| (now.old, now.new) == (then.old, then.new))
        })
    }

    pub fn ends_in_yield(&self) -> bool {
        self.yields_in_a_row > 0
    }

    /// Gives the number of yields since the last step.
    pub fn note_yield(&mut self, site: Site, stack_depth: usize) -> usize {
        if self.yields_in_a_row == 0 {
            self.last_yield = Some(site);
            self.stack_depth = stack_depth;
            if let Some(last) = self.steps.last_mut() {
                last.yields = true;
                self.round_ends.push(self.steps.len() - 1);
            }
        }
        self.yields_in_a_row += 1;
        self.yields_in_a_row
    }

    /// What `repeats` would give after this step and a yield.
    pub fn repeats_with(&mut self, step: Step) -> Vec<Repeat> {
        self.steps.push(Step { yields: true, ..step });
        let repeats = self.repeats();
        self.steps.pop();
        repeats
    }

    /// The ways in which the history ends with a repeat, the shortest first.
    pub fn repeats(&self) -> Vec<Repeat> {
        if self.steps.is_empty() || self.skip.is_some_and(|skip| self.len() < skip.until) {
            return Vec::new();
        }
        let last = self.len() - 1;
        let ends = self.round_ends.iter().rev().take(MAX_YIELDS_IN_PERIOD);
        let alike =
            ends.filter(|&&end| end < last && self.steps[end].is_same_code(&self.steps[last]));
        let mut repeats: Vec<_> =
            alike.clone().filter_map(|&end| self.repeat(last - end)).collect();
        for &end in alike {
            self.add_repeats_after_detour(end, &mut repeats);
        }
        repeats
    }

    fn repeat(&self, period: usize) -> Option<Repeat> {
        let mut rounds = self.steps.rchunks_exact(period);
        let round = rounds.next()?;
        let effect = effect(round);
        let rounds = 1 + rounds.take_while(|earlier| is_repeat(earlier, round, effect)).count();
        (rounds >= if effect == Effect::Idle { 2 } else { BUSY_ROUNDS })
            .then(|| self.new_repeat(round, rounds, effect))
    }

    /// Two threads that poll under one lock can hold each other up for ever, in any pattern. So a
    /// round that writes and undoes also repeats the one that had this end, if all that the thread
    /// has met since then is another thread's use of the same words.
    fn add_repeats_after_detour(&self, end: usize, repeats: &mut Vec<Repeat>) {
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
                && detour.iter().all(|step| learns_nothing(step, round))
            {
                repeats.push(self.new_repeat(round, 2, Effect::Idle));
            }
        }
    }

    fn new_repeat(&self, round: &[Step], rounds: usize, effect: Effect) -> Repeat {
        let mut hasher = DefaultHasher::new();
        (self.place_of_yield(), effect).hash(&mut hasher);
        for step in round {
            let is_number = step.new.is_none() && step.old <= LARGEST_NUMBER;
            let value = (is_number && effect == Effect::Idle).then_some(step.old);
            (std::ptr::from_ref(step.site), step.new.is_some(), value).hash(&mut hasher);
        }
        Repeat { round: round.to_vec(), rounds, effect, signature: hasher.finish() }
    }

    /// The effect of all steps but so many first ones.
    pub fn effect_since(&self, steps: usize) -> Effect {
        effect(self.steps.get(steps..).unwrap_or_default())
    }

    /// Whether every read of the last round saw what memory now holds.
    pub fn is_up_to_date(&self, last_value: impl Fn(LocationId) -> u64) -> bool {
        let start = self.round_ends.iter().nth_back(1).map_or(0, |&end| end + 1);
        let steps = &self.steps[start..];
        steps.iter().enumerate().all(|(index, step)| {
            let is_first = steps[..index].iter().all(|other| other.location != step.location);
            let is_read = !matches!(step.role, Role::Store | Role::PlainRead | Role::PlainWrite);
            let is_undone = !is_first && step.changes();
            !is_read || is_undone || step.old == last_value(step.location)
        })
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
    earlier.iter().zip(round).all(|(then, now)| {
        if !then.is_same_access(now) || then.yields != now.yields {
            return false;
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
