//! `corogate orderings`

mod row;
mod table;

use std::time::Instant;

use corogate_suite::check::Report;
use corogate_suite::orderings::{Survey, Trial};
use corogate_suite::weakening;
use corogate_suite::weakening::Operation;
use row::{Necessity, Row};
use serde_json::json;

use crate::cli::exit::{Error, Exit, Outcome};
use crate::cli::jobs::job::{Job, Work};
use crate::cli::output::folder::Folder;
use crate::cli::output::{console, results};
use crate::cli::pool::{Limits, Watch};
use crate::cli::{names, pool};

const EXAMPLES: &str = "\
Examples:
  corogate orderings
  corogate orderings gate.request 'wake.*' --out weakened
  corogate trace replay weakened/gate.request.Acquire.json

Exit codes:
  0  each ordering has a counterexample or a stated reason
  1  one has neither, or has a reason that is out of date
  2  bad usage or input
  3  cut short";

/// Weaken each memory ordering of the core by one step, and search for what breaks
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(super) struct Args {
    /// A site's name, a part of one, or a glob [default: all]
    #[arg(value_name = "SITE")]
    patterns: Vec<String>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    out: Folder,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: &Args) -> Outcome {
    let started = Instant::now();
    let operations = weakening::operations().map_err(Error)?;
    let mut rows: Vec<_> = select(&operations, &args.patterns)?.flat_map(Row::all_of).collect();
    args.out.prepare()?;

    let watch = Watch::start(&args.limits, started)?;
    let survey = Survey::run(|| watch.interrupted().is_some());
    survey.confirm(&operations).map_err(Error)?;
    let mut unsaved = None;
    let stopped_by = match watch.interrupted() {
        Some(limit) => {
            rows.iter_mut().for_each(|row| row.cut_short(&limit));
            Some(limit)
        }
        None => search(&mut rows, &survey, args, started, &mut unsaved)?,
    };

    if args.json {
        // A stop that came too late to cut anything short is no part of the result.
        let stopped_by =
            stopped_by.filter(|_| rows.iter().any(|it| it.result == Necessity::Incomplete));
        let seconds = results::rounded(started.elapsed().as_secs_f64());
        console::print_json(
            &json!({ "orderings": rows, "stopped_by": stopped_by, "seconds": seconds }),
        );
    } else {
        console::print(&table::text(&rows, args.out.path()));
    }
    rows.iter().filter_map(Row::complaint).for_each(|complaint| console::error(&complaint));
    unsaved.map_or(Ok(verdict(&rows)), Err)
}

fn select<'a>(
    operations: &'a [Operation],
    patterns: &[String],
) -> Result<impl Iterator<Item = &'a Operation> + use<'a>, Error> {
    let sites: Vec<_> = operations.iter().map(|operation| operation.site.as_str()).collect();
    let mut chosen = if patterns.is_empty() { sites.clone() } else { Vec::new() };
    for pattern in patterns {
        match names::matching(pattern, &sites) {
            found if found.is_empty() => {
                return Err(names::unknown("site", pattern, &sites, "orderings"));
            }
            found => chosen.extend(found),
        }
    }
    Ok(operations.iter().filter(move |operation| chosen.contains(&operation.site.as_str())))
}

/// Fills in each row that some check reaches. Returns what cut that short. `unsaved` gets the
/// first error of saving a trace.
fn search(
    rows: &mut [Row],
    survey: &Survey,
    args: &Args,
    started: Instant,
    unsaved: &mut Option<Error>,
) -> Result<Option<String>, Error> {
    let with_jobs = rows.iter_mut().filter_map(|row| Some((job(row, survey)?, row)));
    let (jobs, mut rows): (Vec<_>, Vec<_>) = with_jobs.unzip();
    pool::run(&jobs, &args.limits, started, |nth, done| {
        let Work::Weakened(trial) = &jobs[nth].work else { unreachable!("`job` made it") };
        let stem = trial.weakening.replace(':', ".");
        let saved = done.report.trace.as_ref().and_then(|trace| {
            let saved = args.out.save(&stem, trace, &[]);
            saved.map_err(|cause| _ = unsaved.get_or_insert(cause)).ok()
        });
        rows[nth].record(trial, done.report, saved);
    })
}

fn job(row: &Row, survey: &Survey) -> Option<Job> {
    let checks = survey.reaching(&row.site);
    let scenarios = checks.iter().map(|check| check.case.scenario.name.clone()).collect();
    let work = Work::Weakened(Trial { weakening: row.weakening.clone()?, scenarios });
    Some(Job { work, blank: Report::incomplete(checks.first()?, ""), seed: None })
}

/// A complaint stands however much else was cut short.
fn verdict(rows: &[Row]) -> Exit {
    if rows.iter().any(|row| row.complaint().is_some()) {
        Exit::Found
    } else if rows.iter().any(|row| row.result == Necessity::Incomplete) {
        Exit::CutShort
    } else {
        Exit::NothingFound
    }
}
