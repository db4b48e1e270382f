//! How many rounds are searched of a loop that makes progress of its own.
//!
//! Each such round multiplies the executions, and most progress is a back-off that changes nothing
//! else. So the first search takes few rounds. If it has left any out, it is done again with twice
//! as many, for as long as that is cheap.

use super::SEARCHED_ROUNDS;
use crate::rt::limit::Limit;
use crate::rt::op::Site;

/// The events that further searches may always take, and the most that they may take. The first
/// need a few milliseconds.
const LEAST_EVENTS: u64 = 1 << 15;
const MOST_EVENTS: u64 = 1 << 21;

/// The least if a probe has failed. Its rounds may be slow, as those that write to a file are.
const FAILING_EVENTS: u64 = 1 << 17;

/// For a loop that no number of rounds covers, they take so many times the events of the first.
const TIMES_FIRST_SEARCH: u64 = 4;

/// A loop is given this many more rounds if its state then repeats. An allocator needs a round or
/// two until it gives the same addresses.
const SPARE_ROUNDS: usize = 2;

/// What the rounds of a loop change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Shared memory, for ever.
    Busy,
    /// The thread's own state, for ever.
    Counts,
    /// Something that has made the test fail after a probe of the loop.
    Fails,
    /// Something outside the model. More rounds would give it the time to make a test fail.
    Clock,
    /// The thread's own state, for so many rounds.
    Settles(usize),
}

impl Progress {
    /// The rounds that would cover it. A clock comes last, since it forbids further searches.
    fn rounds(self) -> usize {
        match self {
            Self::Settles(rounds) => rounds,
            Self::Busy | Self::Counts => usize::MAX - 2,
            Self::Fails => usize::MAX - 1,
            Self::Clock => usize::MAX,
        }
    }
}

#[derive(Default)]
pub struct Rounds {
    /// The rounds in a row that this search takes.
    pub most: usize,
    /// The loop that it has left the most rounds out of.
    cut: Option<(Site, Progress)>,
}

impl Rounds {
    pub fn new(most: usize) -> Self {
        Self { most, cut: None }
    }

    /// Whether a loop is cut after so many rounds, though it makes progress.
    pub fn cuts(&self, rounds: usize, progress: Progress) -> bool {
        rounds >= self.most && progress.rounds() > self.most.saturating_add(SPARE_ROUNDS)
    }

    pub fn note_cut(&mut self, site: Site, progress: Progress) {
        if self.cut.is_none_or(|(_, before)| before.rounds() < progress.rounds()) {
            self.cut = Some((site, progress));
        }
    }

    pub fn has_cut_clock(&self) -> bool {
        matches!(self.cut, Some((_, Progress::Clock)))
    }

    /// What the search has left out.
    pub fn limit(&self) -> Option<Limit> {
        self.cut.map(|(site, progress)| Limit::Rounds { site, progress, searched: self.most })
    }

    /// The events that may go into further searches, after a first of so many.
    pub fn budget(&self, first: u64) -> u64 {
        match self.cut {
            _ if self.most >= SEARCHED_ROUNDS => 0,
            Some((_, Progress::Clock)) => 0,
            Some((_, Progress::Settles(_))) => MOST_EVENTS,
            Some((_, Progress::Fails)) => {
                (first * TIMES_FIRST_SEARCH).clamp(FAILING_EVENTS, MOST_EVENTS)
            }
            _ => (first * TIMES_FIRST_SEARCH).clamp(LEAST_EVENTS, MOST_EVENTS),
        }
    }
}
