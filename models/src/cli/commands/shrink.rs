//! `corogate shrink`

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{process, thread};

use corogate_engine::budget::Budget;
use corogate_seq::files::plain_stem;
use corogate_seq::lang::{Script, decode, first_thread, is_trace, read_bytes};
use corogate_suite::faults::{Fault, Reach};
use corogate_suite::fuzzing::{Failure, FileSearch};
use corogate_suite::{fuzzing, scenario_file};

use super::{fuzz, races};
use crate::cli::exit::{Error, Exit, Outcome};
use crate::cli::names;
use crate::cli::output::console;
use crate::cli::output::console::{hanging, shell_word};
use crate::cli::output::folder::Folder;
use crate::cli::pool::{Limits, Watch};

/// How long the work has after a stop to save what it has found.
const GRACE: Duration = Duration::from_secs(2);

const EXAMPLES: &str = "\
Examples:
  corogate shrink failing.seq
  corogate shrink my-race.seq --max-time 60
  corogate shrink fuzz/artifacts/executor/crash-1a2b --out findings

Exit codes:
  0  it does not fail             2  bad usage or input
  1  it fails, or is vacuous      3  cut short before a failure was found";

/// Cut a failing .seq file or a libFuzzer crash down until no call can go
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(super) struct Args {
    /// A sequence, a scenario file, or a raw input of a fuzz target
    file: PathBuf,
    /// Plant one of `corogate faults`
    #[arg(long, value_name = "NAME")]
    fault: Option<String>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    out: Folder,
}

pub(super) fn run(args: &Args) -> Outcome {
    let fault = args.fault.as_deref().map(names::fault).transpose()?;
    args.out.prepare()?;
    let path = &args.file;
    let bytes = read_bytes(path)?;
    let text = decode(&bytes).unwrap_or_default();
    if is_trace(&text) {
        let cause = "it is a trace, and those are saved at their shortest\n\
                     `corogate trace replay` runs it again";
        return Err(Error::in_file(path, cause));
    }
    let watch = Watch::start(&args.limits, Instant::now())?;
    let budget = watch.into_budget(Watch::exceeded_here, exit_after_grace);
    if first_thread(&text).is_some() {
        return scenario(args, &bytes, fault, &budget);
    }
    let is_sequence = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("seq"))
        || bytes.is_empty()
        || fault.is_some_and(|fault| !matches!(fault.reach, Reach::Races))
        || Script::parse(&bytes).is_ok();
    if !is_sequence {
        match Failure::of_input(&bytes, fault).failure {
            Some(failure) => return save(args, failure, &budget),
            None if fault.is_some() => return Ok(say(args, "does not fail", Exit::NothingFound)),
            None => {}
        }
    }
    fuzz::with_session(fault, budget, |session| session.shrink(path, args.out.path()))
}

/// Work that does not answer to its budget is ended with the process.
fn exit_after_grace(why: &str) {
    thread::sleep(GRACE);
    console::print(&hanging("", &format!("incomplete: cut short by {why}")));
    process::exit(Exit::CutShort as i32);
}

fn scenario(
    args: &Args,
    bytes: &[u8],
    fault: Option<&'static Fault>,
    budget: &Arc<Budget>,
) -> Outcome {
    let name = args.file.file_name().unwrap_or_default().to_string_lossy();
    let scenario = scenario_file::parse(&name, bytes).map_err(|error| error.in_file(&args.file))?;
    Ok(match fuzzing::search_file(&scenario, fault, args.limits.threads(), budget) {
        FileSearch::Fails(failure) => return save(args, *failure, budget),
        FileSearch::Vacuous(reason) => say(args, &format!("is vacuous: {reason}"), Exit::Found),
        FileSearch::Incomplete(reason) => {
            say(args, &format!("is incomplete, and may still fail: {reason}"), Exit::CutShort)
        }
        FileSearch::Passes => say(args, "does not fail", Exit::NothingFound),
    })
}

fn say(args: &Args, state: &str, exit: Exit) -> Exit {
    let file = shell_word(&args.file);
    console::print(&hanging("", &format!("{file} {state}. Nothing was shrunk.")));
    exit
}

fn save(args: &Args, failure: Failure, budget: &Arc<Budget>) -> Outcome {
    let stem = plain_stem(&args.file.file_stem().unwrap_or_default().to_string_lossy());
    races::shrink_and_save(failure, None, budget, &args.out, &format!("{stem}-shrunk"))
}
