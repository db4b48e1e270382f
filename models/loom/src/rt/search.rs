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
use super::wait_loop::BUSY_ROUNDS;

/// How often a path is tried again before the closure counts as not deterministic. One that
/// compares addresses or looks at a clock strays now and then.
const MAX_DIVERGENCES: usize = 20;

/// How often a path is given up for addresses that have changed, before the same holds.
const MAX_LOST_PATHS: usize = 1000;

#[derive(Clone)]
pub struct Settings {
    pub max_steps: usize,
    pub preemption_bound: Option<usize>,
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
    BusyLoop(Site),
    CountingLoop(Site),
    /// A step at this site could not be repeated, in a test that keeps addresses in atomics.
    Addresses(Site),
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stopped(reason) => f.write_str(reason),
            Self::Preemptions(bound) => write!(f, "its bound on preemptions is {bound}"),
            Self::BusyLoop(site) => write!(
                f,
                "the loop at {site} changes memory in every round, \
                 and only {BUSY_ROUNDS} rounds in a row were searched"
            ),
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
    pub limit: Option<Limit>,
    /// The last execution, which has the failure if there is one.
    pub last: Box<Execution>,
}

/// Searches the closure's executions. `watch` is called after each run, and may stop the search.
pub fn search(
    settings: Settings,
    body: Rc<dyn Fn()>,
    mut watch: impl FnMut(&Searched) -> ControlFlow<&'static str>,
) -> Searched {
    install_hook();
    let last = Box::new(Execution::new(settings));
    let mut searched = Searched { executions: 0, runs: 0, limit: None, last };
    let (mut fibers, mut divergences, mut lost_paths) = (Vec::new(), 0, 0);
    loop {
        let execution = &mut *searched.last;
        execution.run(body.clone(), &mut fibers);
        searched.runs += 1;
        searched.limit = execution.loops.limit.or(searched.limit);
        let is_scripted = execution.path.is_scripted();
        match execution.kind {
            // A probe is on no path that could be replayed. The search finds its failure again.
            Kind::Probe if !execution.is_stuck_in_hook => {}
            _ if execution.failure.is_some() => {
                searched.executions += 1;
                return searched;
            }
            Kind::Diverged if is_scripted || divergences == MAX_DIVERGENCES => {
                let expected = execution.path.expected();
                let may_go_on = !is_scripted && lost_paths < MAX_LOST_PATHS;
                let Some(site) = expected.filter(|_| may_go_on && execution.has_addresses()) else {
                    execution.failure = Some(Failure::Diverged { expected });
                    return searched;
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
                    return searched;
                }
            }
        }
        if let ControlFlow::Break(reason) = watch(&searched) {
            searched.last.failure = None;
            searched.limit = Some(Limit::Stopped(reason));
            return searched;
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
