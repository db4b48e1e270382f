//! `corogate trace replay`

use std::path::{Path, PathBuf};

use corogate_actors::Replay;
use corogate_engine::counterexample::Replayed;
use corogate_engine::model::Violation;
use corogate_suite::calls;
use corogate_suite::case::{self, ReplayOn};
use corogate_trace::{Engine, Trace};
use serde::Serialize;

use crate::cli::catalog::Source;
use crate::cli::commands::input;
use crate::cli::exit::{Error, Exit, Outcome};
use crate::cli::output::console;
use crate::cli::output::console::{counted, hanging, shell_word};
use crate::cli::scenario_path;

const EXAMPLES: &str = "\
Examples:
  corogate trace replay lost-wake.json
  corogate trace replay traces/faults/seal-not-exact.json --no-fault
  rust-gdb --args target/debug/corogate trace replay lost-wake.json

Exit codes:
  0  it no longer fails           2  bad usage or input
  1  it still fails               3  the schedule no longer fits the code";

/// Run the real code through a trace's steps again, in this process
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A trace that `corogate check` saved
    file: PathBuf,
    /// Leave out the planted fault or weakened ordering, and replay on the sound code
    #[arg(long)]
    no_fault: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
enum Ending {
    StillFails { property: &'static str, reason: String },
    NoLongerFails,
    DoesNotFit { step: usize, reason: String },
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    ending: &'a Ending,
    changed_file: Option<&'a Path>,
}

pub(super) fn run(args: &Args) -> Outcome {
    let trace = input::trace(&args.file)?;
    let ending = replay(&trace, !args.no_fault).map_err(|cause| {
        Error::in_file(&args.file, format!("cannot replay this trace: {cause}"))
    })?;
    let changed_file = scenario_path::changed_since(&trace);
    if args.json {
        console::print_json(&Json { ending: &ending, changed_file: changed_file.as_deref() });
    } else {
        console::print(&hanging("", &heading(&trace, args.no_fault)));
        let played = if changed_file.is_some() { "The saved copy" } else { "It" };
        console::print(&hanging("", &conclusion(played, &ending, &trace)));
        if let Some(path) = &changed_file {
            console::print(&change_notice(path, &trace));
        }
    }
    Ok(match ending {
        Ending::StillFails { .. } => Exit::Found,
        Ending::NoLongerFails => Exit::NothingFound,
        Ending::DoesNotFit { .. } => Exit::CutShort,
    })
}

fn replay(trace: &Trace, keep_fault: bool) -> Result<Ending, String> {
    if trace.engine == Engine::Actors {
        return replay_actors(trace, keep_fault);
    }
    if trace.engine == Engine::Calls {
        let scenario = calls::find(&trace.scenario).ok_or("its scenario is unknown")?;
        let still_fails = |found: Violation| Ending::StillFails {
            property: found.property,
            reason: found.message,
        };
        return Ok(scenario.replay(trace)?.map_or_else(still_fails, |()| Ending::NoLongerFails));
    }
    let replayed = if trace.engine == Engine::Graph {
        let scenario = corogate_futures::find(&trace.scenario);
        let unknown = "its scenario is unknown; a test of your own replays with LOOM_REPLAY";
        scenario.ok_or(unknown)?.replay(trace)?
    } else {
        let source = Source { name: trace.scenario.clone(), text: trace.scenario_text.clone() };
        let code = if keep_fault { ReplayOn::AsRecorded } else { ReplayOn::SoundCore };
        case::replay(trace, &source.build()?, code)?
    };
    Ok(match replayed {
        Replayed::StillFails(found) => {
            Ending::StillFails { property: found.property, reason: found.message }
        }
        Replayed::Passes => Ending::NoLongerFails,
        Replayed::DoesNotFit { step, reason } => Ending::DoesNotFit { step, reason },
    })
}

fn replay_actors(trace: &Trace, keep_fault: bool) -> Result<Ending, String> {
    Ok(match corogate_actors::replay(trace, !keep_fault).map_err(|cause| cause.to_string())? {
        Replay::StillFails { property, message } => {
            Ending::StillFails { property, reason: message }
        }
        Replay::NoLongerFails => Ending::NoLongerFails,
        Replay::DoesNotFit { step } => {
            Ending::DoesNotFit { step, reason: "no actor can take that step".to_owned() }
        }
    })
}

fn heading(trace: &Trace, no_fault: bool) -> String {
    let with = if no_fault { "without" } else { "with" };
    let fault = trace.fault.as_ref().map(|name| format!(", {with} the fault {name}"));
    let weakening = case::weakening_of(trace);
    let fault = fault.or(weakening.map(|name| format!(", {with} the weakening {name}")));
    let steps = counted(trace.steps.len(), "step");
    format!("Replaying {steps} of {}{}.", trace.scenario, fault.unwrap_or_default())
}

/// `played` is the subject of the sentence.
fn conclusion(played: &str, ending: &Ending, trace: &Trace) -> String {
    match ending {
        Ending::StillFails { property, reason } if *property == trace.property => {
            format!("{played} still fails: {property} is violated: {reason}.")
        }
        Ending::StillFails { property, reason } => {
            format!(
                "{played} still fails, though not on {}: {property} is violated: {reason}.",
                trace.property
            )
        }
        Ending::NoLongerFails => {
            format!(
                "{played} no longer fails. That is one schedule: `corogate check` tries them all."
            )
        }
        Ending::DoesNotFit { step, reason } => format!(
            "The schedule no longer fits the code at step {step}: {reason}.\n\
             Run `corogate check` to search the changed code."
        ),
    }
}

fn change_notice(path: &Path, trace: &Trace) -> String {
    let file = shell_word(path);
    let fault = trace.fault.as_ref().map(|name| format!(" --fault {}", shell_word(name)));
    let notice =
        format!("{file} has changed since this trace was saved. To check it as it is now:");
    format!("\n{}  corogate check {file}{}\n", hanging("", &notice), fault.unwrap_or_default())
}
