//! `corogate faults --matrix`: every fault on every engine.

use std::path::Path;
use std::slice;
use std::time::Instant;

use corogate_engine::verdict::Verdict;
use corogate_suite::check::Report;
use corogate_suite::faults::{ALL, Fault};
use corogate_suite::plan::Plan;
use corogate_trace::{Engine, Trace};
use serde_json::json;

use super::Args;
use crate::cli::catalog::{FAULT_ENGINES, is_liveness};
use crate::cli::exit::{Error, Exit, Outcome};
use crate::cli::jobs::job::Job;
use crate::cli::jobs::select::select;
use crate::cli::output::file::Kind;
use crate::cli::output::{console, file, folder};
use crate::cli::pool;

/// One fault, and how each check of it ended.
struct Row {
    fault: &'static Fault,
    reports: Vec<Report>,
}

enum Cell<'a> {
    Caught(&'a Trace),
    Missed,
    Incomplete,
    NotApplicable,
}

pub(super) fn run(args: &Args) -> Outcome {
    args.out.as_deref().map_or(Ok(()), folder::prepare)?;
    let jobs: Vec<_> = ALL.iter().flat_map(jobs_of).collect();
    let mut rows: Vec<_> = ALL.iter().map(|fault| Row { fault, reports: Vec::new() }).collect();
    let stopped_by = pool::run(&jobs, &args.limits, Instant::now(), |_, done| {
        let row = rows.iter_mut().find(|row| done.report.fault.as_deref() == Some(row.fault.name));
        row.expect("each job plants a fault").reports.push(done.report);
    })?;
    if args.json {
        let faults: Vec<_> = rows.iter().map(Row::to_json).collect();
        console::print_json(&json!({ "faults": faults }));
    } else {
        console::print(&table(&rows));
    }
    // A search that was stopped may not have had the time to shorten its trace.
    if let Some(limit) = stopped_by {
        console::warn(&format!(
            "cut short by {limit}, so there is no verdict and no trace is saved"
        ));
        return Ok(Exit::CutShort);
    }
    args.out.as_deref().map_or(Ok(()), |folder| save(&rows, folder))?;
    Ok(verdict(&rows))
}

fn jobs_of(fault: &Fault) -> Vec<Job> {
    // The other engines do not check liveness at all, so that they miss it would show nothing.
    let engines = if is_liveness(fault) { &[Engine::Stateright] } else { &FAULT_ENGINES[..] };
    let fault = Some(fault.name.to_owned());
    let plan = Plan { fault, ..Plan::QUICK };
    let selections = engines.iter().flat_map(|it| select(&[], slice::from_ref(it), &plan));
    selections.flat_map(|selection| selection.jobs).collect()
}

fn save(rows: &[Row], folder: &Path) -> Result<(), Error> {
    let mut traces = rows.iter().filter_map(|row| Some((row.fault.name, row.shortest()?)));
    traces.try_for_each(|(name, trace)| {
        let path = folder.join(format!("{name}.json"));
        file::check_replaceable(&path, Kind::Trace)?;
        Ok(trace.write(path)?)
    })
}

/// One engine that catches a fault is enough, whatever became of the others.
fn verdict(rows: &[Row]) -> Exit {
    let uncaught = rows.iter().filter(|row| row.shortest().is_none());
    let (open, missed): (Vec<_>, Vec<_>) = uncaught.partition(|row| row.is_open());
    for report in rows.iter().flat_map(|row| &row.reports) {
        if let Report {
            verdict: Verdict::Incomplete, fault: Some(fault), reason: Some(why), ..
        } = report
        {
            console::warn(&format!("{fault} is incomplete on {}: {why}", report.engine));
        }
    }
    if !missed.is_empty() {
        let names: Vec<_> = missed.iter().map(|row| row.fault.name).collect();
        console::error(&format!("not caught by its property: {}", names.join(", ")));
        return Exit::Found;
    }
    if open.is_empty() { Exit::NothingFound } else { Exit::CutShort }
}

impl Row {
    /// Whether a search was cut short.
    fn is_open(&self) -> bool {
        self.reports.iter().any(|report| report.verdict == Verdict::Incomplete)
    }

    fn cell(&self, engine: Engine) -> Cell<'_> {
        let reports: Vec<_> = self.reports.iter().filter(|it| it.engine == engine).collect();
        let traces = reports.iter().filter_map(|report| report.trace.as_ref());
        match traces.min_by_key(|trace| trace.steps.len()) {
            Some(trace) => Cell::Caught(trace),
            None if reports.is_empty() => Cell::NotApplicable,
            None if reports.iter().any(|it| it.verdict == Verdict::Incomplete) => Cell::Incomplete,
            None => Cell::Missed,
        }
    }

    /// The shortest trace in atomic steps that breaks the property which the fault is known for.
    fn shortest(&self) -> Option<&Trace> {
        let traces = self.reports.iter().filter_map(|report| report.trace.as_ref());
        let fitting =
            traces.filter(|it| it.engine != Engine::Actors && it.property == self.fault.breaks);
        fitting.min_by_key(|trace| trace.steps.len())
    }

    fn to_json(&self) -> serde_json::Value {
        let cell = |engine: Engine| {
            let cell = match self.cell(engine) {
                Cell::Caught(trace) => {
                    json!({"result": "caught", "property": trace.property, "steps": trace.steps.len()})
                }
                Cell::Missed => json!({"result": "missed"}),
                Cell::Incomplete => json!({"result": "incomplete"}),
                Cell::NotApplicable => json!({"result": "not-applicable"}),
            };
            (engine.to_string(), cell)
        };
        let mut row = super::describe(self.fault);
        row["caught"] = match self.shortest() {
            None if self.is_open() => serde_json::Value::Null,
            trace => trace.is_some().into(),
        };
        row["engines"] = FAULT_ENGINES.into_iter().map(cell).collect();
        row
    }

    fn to_text(&self) -> String {
        let cells = FAULT_ENGINES.map(|engine| match self.cell(engine) {
            Cell::Caught(trace) if trace.property == self.fault.breaks => {
                trace.steps.len().to_string()
            }
            Cell::Caught(trace) => format!("({})", trace.steps.len()),
            Cell::Missed => "missed".to_owned(),
            Cell::Incomplete => "?".to_owned(),
            Cell::NotApplicable => "-".to_owned(),
        });
        line(self.fault.name, self.fault.planted_in(), &cells)
    }
}

/// Markdown, which reads as well in a terminal as in the docs.
fn table(rows: &[Row]) -> String {
    let head = line("fault", "where", &FAULT_ENGINES.map(|engine| engine.to_string()));
    let rule = head.replace(|c| !"|\n".contains(c), "-");
    let rows: String = rows.iter().map(Row::to_text).collect();
    format!(
        "{head}{rule}{rows}\n\
         A number is the steps of the shortest trace, in brackets if it breaks another\n\
         property. `-`: cannot plant it, or has no liveness check. `?`: incomplete.\n"
    )
}

fn line(fault: &str, place: &str, [stateright, loom, shuttle, actors]: &[String; 4]) -> String {
    format!(
        "| {fault:25} | {place:8} | {stateright:>10} | {loom:>6} | {shuttle:>7} | {actors:>6} |\n"
    )
}
