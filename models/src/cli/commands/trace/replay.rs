//! `corogate trace replay`

use std::path::PathBuf;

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
use crate::cli::output::console::{counted, hanging};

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

pub(super) fn run(args: &Args) -> Outcome {
    let trace = input::trace(&args.file)?;
    let ending = replay(&trace, !args.no_fault).map_err(|cause| {
        Error::in_file(&args.file, format!("cannot replay this trace: {cause}"))
    })?;
    if args.json {
        console::print_json(&ending);
    } else {
        console::print(&hanging("", &heading(&trace, args.no_fault)));
        console::print(&hanging("", &conclusion(&ending, &trace)));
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
    let source = Source { name: trace.scenario.clone(), text: trace.scenario_text.clone() };
    let code = if keep_fault { ReplayOn::AsRecorded } else { ReplayOn::SoundCore };
    Ok(match case::replay(trace, &source.build()?, code)? {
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

fn conclusion(ending: &Ending, trace: &Trace) -> String {
    match ending {
        Ending::StillFails { property, reason } if *property == trace.property => {
            format!("It still fails: {property} is violated: {reason}.")
        }
        Ending::StillFails { property, reason } => {
            format!(
                "It still fails, though not on {}: {property} is violated: {reason}.",
                trace.property
            )
        }
        Ending::NoLongerFails => {
            "It no longer fails. That is one schedule: `corogate check` tries them all.".to_owned()
        }
        Ending::DoesNotFit { step, reason } => format!(
            "The schedule no longer fits the code at step {step}: {reason}.\n\
             Run `corogate check` to search the changed code."
        ),
    }
}
