//! Runs one execution after another, until one fails or none is left.

use std::fmt;
use std::ops::ControlFlow;
use std::rc::Rc;

use super::bound::Prefix;
use super::execution::{Execution, Failure, Kind};
use super::op::{Content, Site};
use super::panics::install_hook;
use super::path::{Path, Script};
use super::spurious::Next;
use super::strengthened::Strengthened;
use super::wait_loop::{BUSY_ROUNDS, Progress, Rounds};

/// How often a path is tried again before the closure counts as not deterministic. One that
/// compares addresses or looks at a clock strays now and then.
const MAX_DIVERGENCES: usize = 20;

/// How often a path is given up for addresses that have changed, before the same holds.
const MAX_LOST_PATHS: usize = 1000;

#[derive(Clone)]
pub struct Settings {
    pub max_steps: usize,
    pub preemption_bound: Option<usize>,
    /// The rounds that the first search takes of a loop that makes progress.
    pub min_rounds: usize,
    /// Whether branching is off until the test calls `explore`.
    pub waits_for_explore: bool,
    /// The only execution to run.
    pub script: Option<Script>,
    /// Whether panics go unprinted.
    pub is_quiet: bool,
    /// Present in a search for a cure.
    pub strengthened: Option<Strengthened>,
}

/// Why a search may have left executions out.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// The caller stopped it, for this reason.
    Stopped(&'static str),
    /// The bound on preemptions, which left out only what is beyond it.
    Preemptions(usize),
    /// Only so many rounds in a row were searched of the loop that yields at this site.
    Rounds {
        site: Site,
        progress: Progress,
        searched: usize,
    },
    CountingLoop(Site),
    /// A step at this site could not be repeated, in a test that keeps addresses in atomics.
    Addresses(Site),
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stopped(reason) => f.write_str(reason),
            Self::Preemptions(bound) => write!(f, "its bound on preemptions is {bound}"),
            &Self::Rounds { site, progress, mut searched } => {
                write!(f, "the loop at {site} ")?;
                match progress {
                    Progress::Busy => {
                        searched = searched.max(BUSY_ROUNDS);
                        f.write_str("changes memory in every round")?;
                    }
                    Progress::Counts => f.write_str("counts its rounds or looks at a clock")?,
                    Progress::Settles(rounds) => write!(f, "makes progress for {rounds} rounds")?,
                }
                write!(f, ", and only {searched} in a row were searched; ")?;
                f.write_str("LOOM_MIN_ROUNDS asks for more")
            }
            Self::CountingLoop(site) => write!(
                f,
                "the loop at {site} counts its rounds or looks at a clock, \
                 and not every number of rounds was searched"
            ),
            Self::Addresses(site) => write!(
                f,
                "it did not repeat its step at {site}, \
                 perhaps because the allocator gave a freed address out again"
            ),
        }
    }
}

pub struct Searched {
    /// The graphs that were visited, a failed one included.
    pub executions: u64,
    /// How often the closure ran, with dead ends and probes.
    pub runs: u64,
    /// The events of all those runs.
    events: u64,
    pub limit: Option<Limit>,
    /// The last execution, which has the failure if there is one.
    pub last: Box<Execution>,
}

impl Searched {
    fn cost(&self) -> u64 {
        self.events + self.last.loops.cost_of_comparisons()
    }
}

/// Searches the closure's executions. `watch` is called after each run, and may stop the search.
pub fn search(
    settings: Settings,
    body: Rc<dyn Fn()>,
    mut watch: impl FnMut(&Searched) -> ControlFlow<&'static str>,
) -> Searched {
    install_hook();
    let (mut rounds, is_bounded) = (settings.min_rounds, settings.preemption_bound.is_some());
    let last = Box::new(Execution::new(settings));
    let mut searched = Searched { executions: 0, runs: 0, events: 0, limit: None, last };
    let mut has_ended = search_with(rounds, &mut searched, &body, &mut watch);
    let first = searched.cost();
    while let Some(limit) = searched.last.loops.rounds.limit().filter(|_| has_ended) {
        let most_events = first + searched.last.loops.rounds.budget(first, is_bounded);
        let executions = searched.executions;
        rounds = rounds.saturating_mul(2);
        has_ended = searched.cost() < most_events
            && search_with(rounds, &mut searched, &body, &mut |searched| {
                if searched.cost() > most_events { ControlFlow::Break("") } else { watch(searched) }
            });
        // More rounds give a clock the time to stray, and may not fit in the test's own limit.
        searched
            .last
            .failure
            .take_if(|it| matches!(it, Failure::Diverged { .. } | Failure::TooLong));
        if !has_ended && searched.last.failure.is_none() {
            (searched.executions, searched.limit) = (executions, Some(limit));
        }
    }
    searched
}

/// Searches with so many rounds of a loop that makes progress. Gives whether it has come to its end.
fn search_with(
    rounds: usize,
    searched: &mut Searched,
    body: &Rc<dyn Fn()>,
    watch: &mut dyn FnMut(&Searched) -> ControlFlow<&'static str>,
) -> bool {
    searched.last.loops.rounds = Rounds::new(rounds);
    searched.last.path = Path::new(searched.last.settings.script.clone());
    searched.executions = 0;
    let (mut fibers, mut divergences, mut lost_paths) = (Vec::new(), 0, 0);
    loop {
        let execution = &mut *searched.last;
        execution.run(body.clone(), &mut fibers);
        searched.runs += 1;
        searched.events += u64::from(execution.graph.next_event());
        searched.limit = execution.loops.limit.or(searched.limit);
        let is_scripted = execution.path.is_scripted();
        match execution.kind {
            // A probe is on no path that could be replayed. The search finds its failure again.
            Kind::Probe if !execution.is_stuck_in_hook => {}
            _ if execution.failure.is_some() => {
                searched.executions += 1;
                return false;
            }
            Kind::Diverged if is_scripted || divergences == MAX_DIVERGENCES => {
                let expected = execution.path.expected();
                let may_go_on = !is_scripted && lost_paths < MAX_LOST_PATHS;
                let Some(site) = expected.filter(|_| may_go_on && execution.has_addresses()) else {
                    execution.failure = Some(Failure::Diverged { expected });
                    return false;
                };
                execution.path.drop_unpassed();
                searched.limit = Some(Limit::Addresses(site));
                (divergences, lost_paths) = (0, lost_paths + 1);
            }
            Kind::Diverged => divergences += 1,
            Kind::Restart if !is_scripted => {
                execution.path = Path::new(None);
                searched.executions = 0;
            }
            kind => {
                searched.executions += u64::from(kind == Kind::Searching || is_scripted);
                divergences = 0;
                let has_more = execution.advance();
                let bound =
                    execution.settings.preemption_bound.filter(|_| execution.bound.has_refused);
                searched.limit = searched.limit.or(bound.map(Limit::Preemptions));
                if !has_more {
                    return true;
                }
            }
        }
        if let ControlFlow::Break(reason) = watch(&searched) {
            searched.last.failure = None;
            searched.limit = Some(Limit::Stopped(reason));
            return false;
        }
    }
}

impl Execution {
    /// Whether an exchange may have succeeded only because an address was used twice.
    fn has_addresses(&self) -> bool {
        self.graph.locations.iter().any(|location| {
            let is_large = |&id: &_| self.graph.write(id).value > u32::MAX.into();
            location.content == Content::Pointer
                || location.content == Content::Unsigned && location.order.iter().any(is_large)
        })
    }

    /// Moves the path to the next execution, unless this was the last.
    fn advance(&mut self) -> bool {
        match self.spurious.conclude(&self.graph, self.repeated) {
            Next::Advance => {}
            Next::DropAfter(node) => self.path.drop_after(node),
            Next::RunAgain => return true,
        }
        self.path.advance(|nodes| {
            let Some((preemptions, last)) = self.settings.preemption_bound.zip(nodes.last()) else {
                return true;
            };
            let prefix = Prefix { nodes, events: last.point.events, idle: last.idle };
            self.retries.made.retain(|retry| retry.exchange < prefix.events);
            self.bound.allows(&self.graph, &prefix, &self.retries.made, preemptions)
        })
    }
}
