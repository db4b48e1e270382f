//! Runs one execution after another, until one fails or none is left.

use std::ops::{ControlFlow, Range};
use std::rc::Rc;

use super::bound::Prefix;
use super::execution::{Execution, Failure, Kind};
use super::limit::Limit;
use super::op::Content;
use super::panics::install_hook;
use super::path::{Path, Script};
use super::spurious::{Next, Spurious};
use super::strengthened::Strengthened;
use super::wait_loop::{Learned, Recording, Rounds};

/// How often a path is tried again before the closure counts as not deterministic. One that
/// compares addresses or looks at a clock strays now and then.
const MAX_DIVERGENCES: usize = 20;

/// How often a path is given up for addresses that have changed, before the whole search is.
const MAX_LOST_PATHS: usize = 1000;

/// How often a failed execution is run again in a test that looks at a clock. The system may have
/// held the thread up.
const MAX_DELAYS: usize = 3;

/// A repeat shows only in the second round. A test that asks for more gets every retry too.
pub const LEAST_ROUNDS: usize = 2;

/// The events that may go into what follows retries. They take some 20 ms.
const RETRY_EVENTS: u64 = 1 << 18;

#[derive(Clone)]
pub struct Settings {
    /// Where the test's closure has what it has captured.
    pub closure: Range<usize>,
    /// Where the test has its own locals.
    pub locals: Range<usize>,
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

/// Called after each run. It may stop the search, and give a reason.
type AfterRun<'a> = &'a mut dyn FnMut(&Searched) -> ControlFlow<&'static str>;

impl Searched {
    fn cost(&self) -> u64 {
        self.events + self.last.loops.cost_of_comparisons()
    }
}

/// Searches the closure's executions. It starts from what has been `learned`, and adds to that.
pub fn search(
    settings: Settings,
    learned: &mut Learned,
    body: Rc<dyn Fn()>,
    mut after_run: impl FnMut(&Searched) -> ControlFlow<&'static str>,
) -> Searched {
    let _recording = Recording::of_search();
    install_hook();
    let last = Box::new(Execution::new(settings));
    let mut searched = Searched { executions: 0, runs: 0, events: 0, limit: None, last };
    searched.last.loops.learned = std::mem::take(learned);
    searched.last.loops.begin_search();
    loop {
        let has_ended = search_in_stages(&mut searched, &body, &mut after_run);
        if !has_ended || !searched.last.has_missed_failure() {
            break;
        }
    }
    // A limit that is only a bound gives way to one that cuts the search short.
    let limits = searched.limit.into_iter().chain(searched.last.loops.gap());
    searched.limit = limits.min_by_key(|limit| limit.is_bound());
    searched.last.loops.end_search();
    *learned = std::mem::take(&mut searched.last.loops.learned);
    searched
}

/// Gives whether the first of its searches got to its end.
fn search_in_stages(searched: &mut Searched, body: &Rc<dyn Fn()>, after_run: AfterRun<'_>) -> bool {
    let rounds = searched.last.settings.min_rounds;
    searched.last.spurious = Spurious::default();
    if rounds > LEAST_ROUNDS {
        searched.last.spurious.follow_all_retries();
    }
    let has_ended = search_with(rounds, searched, body, after_run);
    if has_ended {
        search_more_rounds(searched, body, after_run);
        search_after_retries(searched, body, after_run);
    }
    has_ended
}

/// Doubles the rounds of loops that make progress, until none is left out or the budget is spent.
fn search_more_rounds(searched: &mut Searched, body: &Rc<dyn Fn()>, after_run: AfterRun<'_>) {
    let (first, spent) = (searched.events, searched.cost());
    while let Some(limit) = searched.last.loops.rounds.limit() {
        let (rounds, executions) = (&searched.last.loops.rounds, searched.executions);
        let (most_cost, rounds) = (spent + rounds.budget(first), rounds.most.saturating_mul(2));
        if !search_again(rounds, most_cost, searched, body, after_run) {
            if searched.last.failure.is_none() {
                (searched.executions, searched.limit) = (executions, Some(limit));
            }
            return;
        }
    }
}

/// Searches a small test again, with all that follows each call that is retried for no reason.
fn search_after_retries(searched: &mut Searched, body: &Rc<dyn Fn()>, after_run: AfterRun<'_>) {
    let (last, result) = (&mut *searched.last, (searched.executions, searched.limit));
    let may_go_on = last.failure.is_none() && !last.loops.rounds.has_cut_clock();
    if may_go_on && searched.events < RETRY_EVENTS && last.spurious.follow_all_retries() {
        let (rounds, most_cost) = (last.settings.min_rounds, searched.cost() + RETRY_EVENTS);
        search_again(rounds, most_cost, searched, body, after_run);
        if searched.last.failure.is_none() {
            (searched.executions, searched.limit) = result;
        }
    }
}

/// Like `search_with`, for a search that is given up once all of them have cost so much.
fn search_again(
    rounds: usize,
    most_cost: u64,
    searched: &mut Searched,
    body: &Rc<dyn Fn()>,
    after_run: AfterRun<'_>,
) -> bool {
    let mut after_run = |searched: &Searched| match searched.cost() < most_cost {
        true => after_run(searched),
        false => ControlFlow::Break("its budget was spent"),
    };
    let has_ended =
        searched.cost() < most_cost && search_with(rounds, searched, body, &mut after_run);
    // More rounds give a clock the time to stray, and may not fit in the test's own limit.
    searched.last.failure.take_if(|it| matches!(it, Failure::Diverged { .. } | Failure::TooLong));
    has_ended
}

/// Searches with so many rounds of a loop that makes progress. Gives whether it got to its end.
fn search_with(
    rounds: usize,
    searched: &mut Searched,
    body: &Rc<dyn Fn()>,
    after_run: AfterRun<'_>,
) -> bool {
    searched.last.loops.rounds = Rounds::new(rounds);
    searched.last.path = Path::new(searched.last.settings.script.clone());
    searched.executions = 0;
    let (mut fibers, mut divergences, mut lost_paths, mut delays) = (Vec::new(), 0, 0, 0);
    loop {
        let execution = &mut *searched.last;
        execution.run(body.clone(), &mut fibers);
        searched.runs += 1;
        searched.events += u64::from(execution.graph.next_event());
        searched.limit = execution.loops.limit.or(searched.limit);
        let is_scripted = execution.path.is_scripted();
        match execution.kind {
            Kind::Probe if !execution.is_stuck_in_hook => {
                execution.loops.suspects.end_probe(execution.failure.is_some());
            }
            _ if execution.may_have_failed_by_delay() && delays < MAX_DELAYS => delays += 1,
            _ if execution.failure.is_some() => {
                searched.executions += 1;
                return false;
            }
            Kind::Diverged if is_scripted || divergences == MAX_DIVERGENCES => {
                let expected = execution.path.expected();
                let Some(site) = expected.filter(|_| !is_scripted && execution.has_addresses())
                else {
                    execution.failure = Some(Failure::Diverged { expected });
                    return false;
                };
                searched.limit = Some(Limit::Addresses(site));
                if lost_paths == MAX_LOST_PATHS {
                    return false;
                }
                execution.path.drop_unpassed();
                (divergences, lost_paths) = (0, lost_paths + 1);
            }
            Kind::Diverged => divergences += 1,
            Kind::Restart if !is_scripted => {
                execution.path = Path::new(None);
                searched.executions = 0;
            }
            kind => {
                searched.executions += u64::from(kind == Kind::Searching || is_scripted);
                (divergences, delays) = (0, 0);
                let has_more = execution.advance();
                let bound =
                    execution.settings.preemption_bound.filter(|_| execution.bound.has_refused);
                searched.limit = searched.limit.or(bound.map(Limit::Preemptions));
                if !has_more {
                    return true;
                }
            }
        }
        if let ControlFlow::Break(reason) = after_run(searched) {
            searched.last.failure = None;
            searched.limit = Some(Limit::Stopped(reason));
            return false;
        }
    }
}

impl Execution {
    /// Called when a search has ended. If a probe has failed and it has not, the next takes more rounds.
    fn has_missed_failure(&mut self) -> bool {
        self.failure.is_none()
            && !self.loops.rounds.has_cut_clock()
            && self.loops.suspects.distrust()
    }

    fn may_have_failed_by_delay(&self) -> bool {
        let is_panic = matches!(self.failure, Some(Failure::Panic(_))) && !self.is_stuck_in_hook;
        // A probe may have failed only because it took long.
        is_panic && (self.loops.rounds.has_cut_clock() || self.loops.suspects.distrusts_any())
    }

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
