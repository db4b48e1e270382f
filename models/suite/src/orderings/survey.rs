//! Which operations of the core each of the quick checks under weak memory makes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use corogate_engine::budget::Budget;
use corogate_engine::counterexample::Subject;
use corogate_engine::memory::MemoryModel;
use corogate_engine::op::Op;
use corogate_engine::runtime::perform;
use corogate_engine::search::{Options, search};
use corogate_trace::{Engine, Location};

use crate::case::Case;
use crate::check::Check;
use crate::plan::Plan;
use crate::scenarios;
use crate::scenarios::Scenario;
use crate::sources::core_file;
use crate::weakening::Operation;

/// Keeps a survey short even if a broken core's states never end.
const MAX_STATES: u64 = 100_000;

/// The check under weak memory of plain `corogate check`, with at most two producers. So whatever
/// shows here also fails that command when it is done to the source.
pub(super) fn small_check(scenario: &Arc<Scenario>) -> Option<Check> {
    // A backend's one producer makes the calls of two.
    let most = if scenario.has_long_executions { 1 } else { 2 };
    let producers = scenario.sizes.map(|sizes| sizes.weak[0].min(most));
    let plan = Plan { memory: Some(MemoryModel::Rc11), producers, ..Plan::QUICK };
    plan.checks(scenario, Engine::Stateright).ok()?.into_iter().next()
}

/// What one case's threads did.
pub(super) struct SiteCoverage {
    /// The first operation at each of the core's sites.
    pub sites: BTreeMap<&'static str, Op>,
    pub states: u64,
}

impl SiteCoverage {
    /// Visits the sequentially consistent states, which are far fewer.
    pub fn of(case: &Case) -> Self {
        let sites = Arc::new(Mutex::new(BTreeMap::new()));
        let (seen, unpoisoned) = (sites.clone(), "nothing panics under this lock");
        let record = move |op: Op| {
            seen.lock().expect(unpoisoned).entry(op.site).or_insert_with(|| op.clone());
            perform(op)
        };
        let model = Case { interceptor: Some(Arc::new(record)), ..case.clone() }.model();
        // The setup runs alone, so its orderings make no difference.
        sites.lock().expect(unpoisoned).clear();
        let budget = Arc::new(Budget::default().with_max_work(MAX_STATES));
        let states = search(&model, Options::reduced(MemoryModel::Sc), 1, &budget).size;
        let mut sites = std::mem::take(&mut *sites.lock().expect(unpoisoned));
        sites.retain(|_, op| is_of_the_core(op));
        Self { sites, states }
    }
}

/// A modelled system call is also reported at the core's line, but under a site of its own.
fn is_of_the_core(op: &Op) -> bool {
    let at = Location::from(op.source);
    let file = corogate_core::SOURCES.iter().find(|(name, _)| Some(*name) == core_file(&at.file));
    file.is_some_and(|(_, text)| text.contains(&format!("{:?}", op.site)))
}

/// The checks, smallest first.
pub struct Survey(Vec<(Check, SiteCoverage)>);

impl Survey {
    /// Leaves out the remaining checks once `is_stopped`.
    pub fn run(is_stopped: impl Fn() -> bool) -> Self {
        let scenarios = scenarios::all();
        let checks = scenarios.iter().filter_map(small_check).take_while(|_| !is_stopped());
        let mut all: Vec<_> = checks.map(|check| (SiteCoverage::of(&check.case), check)).collect();
        all.sort_by_key(|(reach, _)| reach.states);
        Self(all.into_iter().map(|(reach, check)| (check, reach)).collect())
    }

    /// The checks that make the operation at `site`, smallest first.
    pub fn reaching(&self, site: &str) -> Vec<&Check> {
        let reaching = self.0.iter().filter(|(_, reach)| reach.sites.contains_key(site));
        reaching.map(|(check, _)| check).collect()
    }

    /// `Err` names an operation that the core has made, but that `operations` would misreport.
    pub fn confirm(&self, operations: &[Operation]) -> Result<(), String> {
        for op in self.0.iter().flat_map(|(_, reach)| reach.sites.values()) {
            let (at, site) = (Location::from(op.source), op.site);
            match operations.iter().filter(|listed| listed.site == site).collect::<Vec<_>>()[..] {
                [only] if only.orderings().any(|(_, order)| order == op.order) => {}
                [first, second, ..] => {
                    let (first, second) = (&first.location, &second.location);
                    return Err(format!("{second}: the site `{site}` is also at {first}"));
                }
                _ => return Err(format!("{at}: write `{site}` and its orderings out in the call")),
            }
        }
        Ok(())
    }
}
