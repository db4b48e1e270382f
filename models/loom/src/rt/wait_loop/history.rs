//! What one thread has done.

use super::repeat::Repeat;
use super::{Effect, LARGEST_NUMBER};
use crate::rt::fingerprint::fingerprint;
use crate::rt::graph::{EventId, LocationId};
use crate::rt::op::{Op, Role, Site, address};

/// The most steps in a round of a loop that never yields, and the rounds that it takes to see one.
const MAX_UNMARKED_STEPS: usize = 64;
const UNMARKED_ROUNDS: usize = 4;

/// The rounds that it takes if they write under a lock or to a cell, whose data is not watched yet.
/// Most such loops do real work, and a yield in each round would only add free switches.
const UNWATCHED_ROUNDS: usize = 1100;

/// The steps between two looks for such a loop. A prime comes to each step of any round in turn.
const STEPS_BETWEEN_LOOKS: usize = 11;

/// Stands for all that a thread has made since it last yielded. A loop may do so in each round.
const NEW: LocationId = LocationId::MAX;

/// One access. That of a cell has the number of its changes in the upper half of its values.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub site: Site,
    pub role: Role,
    pub location: LocationId,
    /// The value that it read, or that a store landed after.
    pub old: u64,
    pub new: Option<u64>,
    /// Whether a yield follows it.
    pub yields: bool,
}

impl Step {
    pub fn changes(&self) -> bool {
        self.new.is_some_and(|new| new != self.old)
    }

    pub fn changes_atomic(&self) -> bool {
        self.role.is_atomic() && self.changes()
    }

    pub fn writes_word(&self) -> bool {
        self.new.is_some() && !matches!(self.role, Role::PlainRead | Role::PlainWrite)
    }

    pub fn is_same_access(&self, other: &Self) -> bool {
        let shape = |step: &Self| (step.location, step.role, step.new.is_some());
        shape(self) == shape(other)
    }

    pub fn has_values_of(&self, other: &Self) -> bool {
        (self.old, self.new) == (other.old, other.new)
    }

    pub fn is_same_code(&self, other: &Self) -> bool {
        std::ptr::eq(self.site, other.site) && self.is_same_access(other)
    }
}

/// A step that a yield follows.
#[derive(Clone, Copy)]
pub struct RoundEnd {
    /// The index of the step.
    pub step: usize,
    /// The thread's last event at the yield.
    event: Option<EventId>,
}

#[derive(Default)]
pub struct History {
    pub(super) steps: Vec<Step>,
    pub(super) round_ends: Vec<RoundEnd>,
    /// The number of its steps at each switch to another thread.
    switches: Vec<usize>,
    /// The steps up to its last use of data that another thread may have changed on the heap.
    pub(super) steps_until_kept_data: usize,
    pub last_yield: Option<Site>,
    pub yields_in_a_row: usize,
    /// The depth of the stack at the last yield tells one caller of a loop from another.
    stack_depth: usize,
    /// The last step of a round of a loop that never yields.
    unmarked: Option<Step>,
    /// The number of steps at which such a loop is next looked for.
    next_look: usize,
    skip: Option<Skip>,
    /// The rounds up to the end of the last skip.
    skipped_rounds: usize,
    /// The locations for which `NEW` stands, in ascending order.
    made: Vec<LocationId>,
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
        self.switches.clear();
        self.made.clear();
        (self.steps_until_kept_data, self.skipped_rounds) = (0, 0);
        (self.last_yield, self.yields_in_a_row, self.unmarked) = (None, 0, None);
        (self.next_look, self.skip) = (STEPS_BETWEEN_LOOKS, None);
    }

    #[inline]
    pub fn note_switch(&mut self) {
        self.switches.push(self.len());
    }

    /// The number of its steps at the last switch at which it had fewer than these.
    pub fn switch_before(&self, steps: usize) -> usize {
        self.switches.iter().copied().rfind(|&switch| switch < steps).unwrap_or(0)
    }

    #[inline]
    pub fn note_made(&mut self, location: LocationId) {
        if self.last_yield.is_some() {
            self.made.push(location);
        }
    }

    #[inline(always)]
    pub fn step(&self, op: &Op, location: LocationId, old: u64, new: Option<u64>) -> Step {
        let step = Step { site: op.site, role: op.role, location, old, new, yields: false };
        if self.made.is_empty() || self.made.binary_search(&location).is_err() {
            return step;
        }
        Step { location: NEW, old: 0, new: new.map(|_| 0), ..step }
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

    /// Names so many first steps and then these, by their sites and values, but not by addresses.
    pub fn fingerprint(&self, steps: usize, then: &[Step]) -> u64 {
        fingerprint(self.steps[..steps].iter().chain(then).flat_map(|step| {
            // Only a cell's values are all in the upper half.
            let is_users =
                step.role.is_atomic() || !step.role.is_primitive() && step.old as u32 != 0;
            let value = if is_users { step.old.min(LARGEST_NUMBER) } else { step.old };
            [address(step.site), (value ^ value >> 29) as usize]
        }))
    }

    /// The event after which the thread has learned nothing that matters to a repeat, unless that is
    /// its latest. Equal rounds show it only other threads' rounds, if they keep the heap too.
    pub fn last_event_with_news(&self, repeat: &Repeat) -> Option<EventId> {
        let steps = self.steps_until_kept_data.max(repeat.start + repeat.round.len());
        self.round_ends.get(self.round_ends.partition_point(|end| end.step + 1 < steps))?.event
    }

    /// Goes back to the end of an earlier round.
    pub fn truncate(&mut self, steps: usize) {
        self.steps.truncate(steps);
        while self.round_ends.pop_if(|end| end.step >= steps).is_some() {}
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
        let steps = &self.steps[self.round_ends.last().map_or(0, |end| end.step + 1)..];
        let Some((last, earlier)) = steps.split_last() else { return };
        let longest = MAX_UNMARKED_STEPS.min(steps.len() / UNMARKED_ROUNDS);
        let has_rounds = |period: usize, rounds: usize, bits: u64| {
            steps.len().checked_sub(period * rounds).is_some_and(|start| {
                let mut pairs = steps[start..].iter().zip(&steps[start + period..]).rev();
                pairs.all(|(then, now)| then.is_same_code(now) && (then.old ^ now.old) & bits == 0)
            })
        };
        let repeats = |period| {
            has_rounds(period, UNMARKED_ROUNDS, u64::MAX)
                || has_rounds(period, UNWATCHED_ROUNDS, u32::MAX.into())
        };
        let mut periods = (1..longest + 1).zip(earlier.iter().rev());
        if periods.any(|(period, then)| std::ptr::eq(then.site, last.site) && repeats(period)) {
            self.unmarked = Some(*last);
        }
    }

    /// The address of the last yield's site, and the depth of the stack there.
    pub fn place_of_yield(&self) -> (usize, usize) {
        (self.last_yield.map_or(0, address), self.stack_depth)
    }

    /// Makes `skipped_value` repeat the last round so many times.
    pub fn skip(&mut self, period: usize, rounds: usize) {
        self.skip = Some(Skip { period, until: self.len() + period * rounds });
        self.skipped_rounds = self.round_ends.len() + period * rounds;
    }

    /// Whether it has just ended so many more rounds, none skipped, that changed nothing.
    pub fn has_only_waited(&self, rounds: usize) -> bool {
        let ends = self.round_ends.get(self.skipped_rounds..).unwrap_or_default();
        ends.len() > 1
            && (ends.len() - 1).is_multiple_of(rounds)
            && self.effect_since(ends[ends.len() - 1 - rounds].step + 1) == Effect::Idle
    }

    pub fn is_skipping(&self) -> bool {
        self.skip.is_some_and(|skip| self.len() < skip.until)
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
            last.iter().zip(before).all(|(now, then)| now.has_values_of(then))
        })
    }

    pub fn ends_in_yield(&self) -> bool {
        self.yields_in_a_row > 0
    }

    /// Gives the number of yields since the last step.
    pub fn note_yield(
        &mut self,
        site: Site,
        stack_depth: usize,
        last_event: Option<EventId>,
    ) -> usize {
        if self.yields_in_a_row == 0 {
            self.last_yield = Some(site);
            self.stack_depth = stack_depth;
            self.made.clear();
            if let Some(last) = self.steps.last_mut() {
                last.yields = true;
                self.round_ends.push(RoundEnd { step: self.steps.len() - 1, event: last_event });
            }
        }
        self.yields_in_a_row += 1;
        self.yields_in_a_row
    }

    /// The indices of the steps that a yield follows, the last one first.
    pub(super) fn ends_backwards(&self) -> impl Iterator<Item = usize> + Clone {
        self.round_ends.iter().rev().map(|end| end.step)
    }

    /// The steps of the last round that has ended, and any since. A scan yields many times in one.
    pub fn last_round(&self) -> &[Step] {
        let mut ends = self.ends_backwards();
        let Some(last) = ends.next() else { return &self.steps };
        let alike = ends.clone().find(|&end| self.steps[end].is_same_code(&self.steps[last]));
        &self.steps[alike.or(ends.next()).map_or(0, |end| end + 1)..]
    }

    /// Whether every read of the last round saw what memory now holds.
    pub fn is_up_to_date(&self, last_value: impl Fn(LocationId) -> u64) -> bool {
        let steps = self.last_round();
        steps.iter().enumerate().all(|(index, step)| {
            let is_first = steps[..index].iter().all(|other| other.location != step.location);
            let is_read = step.role != Role::Store && step.location != NEW;
            let is_undone = !is_first && step.changes();
            !is_read || is_undone || step.old == last_value(step.location)
        })
    }
}
