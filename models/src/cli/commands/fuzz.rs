//! `corogate fuzz`

use std::io;
use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant};

use corogate_engine::budget::Budget;
use corogate_seq::command::{Session, Status};
use corogate_seq::fuzz::Campaign;
use corogate_suite::faults::{Fault, Reach};
use corogate_suite::fuzzing;

use super::races;
use crate::cli::exit::{Error, Exit, Outcome};
use crate::cli::output::console;
use crate::cli::output::console::Lines;
use crate::cli::output::folder::Folder;
use crate::cli::pool::{Limits, Watch};
use crate::cli::{names, values};

const MAX_RUNS: u64 = 1_000_000_000_000;
/// Where both kinds run, since a race takes much longer.
const SEQUENCES_A_RACE: u64 = 20;

const EXAMPLES: &str = "\
Examples:
  corogate fuzz
  corogate fuzz --fault generation-unchecked
  corogate fuzz --seed 7 --max-time 60 --out findings";

/// Compare the core with the reference spec on generated sequences and races
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(super) struct Args {
    /// Decides every input: the same seed gives the same finding
    #[arg(long, value_name = "S", default_value = "1", value_parser = values::seed)]
    seed: u64,
    /// How many inputs to try; of both kinds, one race comes on top of every 20 sequences
    /// [default: 100000, or no limit with --max-time]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_RUNS))]
    runs: Option<u64>,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    max_time: Option<Duration>,
    /// How many cores to use [default: all]
    #[arg(long, value_name = "N", value_parser = values::threads())]
    threads: Option<usize>,
    /// Plant one of `corogate faults`, and fuzz in the way that can show it
    #[arg(long, value_name = "NAME")]
    fault: Option<String>,
    /// Try one kind of input [default: both]
    #[arg(long, value_name = "KIND", ignore_case = true)]
    only: Option<Kind>,
    #[command(flatten)]
    out: Folder,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Sequences,
    Races,
}

pub(super) fn run(args: &Args) -> Outcome {
    let (started, fault) = (Instant::now(), args.fault.as_deref().map(names::fault).transpose()?);
    let only = match fault.map(|fault| (fault, fault.reach)) {
        Some((fault, Reach::Neither(need))) => return Err(beyond_fuzzing(fault, need)),
        Some((_, Reach::Sequences(_))) => args.only.or(Some(Kind::Sequences)),
        Some((_, Reach::Races)) => args.only.or(Some(Kind::Races)),
        None => args.only,
    };
    args.out.prepare()?;
    let whole = Campaign {
        seed: args.seed,
        runs: args.runs,
        max_time: args.max_time,
        threads: args.threads.and_then(NonZero::new),
    };
    let watch = Watch::start(&Limits::default(), started)?;
    let budget = watch.into_budget(Watch::interrupted, |_| ());
    let sequences =
        |campaign| with_session(fault, budget.clone(), |it| it.fuzz(&campaign, args.out.path()));
    let exit = match only {
        Some(Kind::Sequences) => sequences(whole),
        Some(Kind::Races) => races::fuzz(&whole, fault, &budget, &args.out),
        None => {
            let share = |time: Duration| if args.runs.is_some() { time } else { time / 2 };
            let first = sequences(Campaign { max_time: args.max_time.map(share), ..whole })?;
            if first != Exit::NothingFound {
                return Ok(first);
            }
            let runs = args.runs.or(args.max_time.is_none().then_some(Campaign::DEFAULT_RUNS));
            let runs = runs.map(|runs| runs.div_ceil(SEQUENCES_A_RACE));
            let max_time = args.max_time.map(|time| time.saturating_sub(started.elapsed()));
            races::fuzz(&Campaign { runs, max_time, ..whole }, None, &budget, &args.out)
        }
    }?;
    if let Some(Fault { name, .. }) = fault.filter(|_| exit == Exit::NothingFound) {
        console::print(&format!("NOT CAUGHT: these samples missed the planted fault {name}.\n"));
    }
    Ok(exit)
}

/// Runs a command on plain sequences, with the fault in the core if there is one.
pub(super) fn with_session(
    fault: Option<&'static Fault>,
    budget: Arc<Budget>,
    command: impl FnOnce(&mut Session<'_>) -> io::Result<Status>,
) -> Outcome {
    let (mut out, mut err) = (Lines::to(console::print), Lines::to(console::eprint));
    let Some(fault) = fault else {
        return Ok(command(&mut Session { budget, ..Session::new(&mut out, &mut err) })?.into());
    };
    let name = fault.name;
    match fault.reach {
        Reach::Sequences(_) => {}
        Reach::Neither(need) => return Err(beyond_fuzzing(fault, need)),
        Reach::Races => {
            return Err(Error(format!(
                "a plain sequence does not show the fault {name}\n\
                 `corogate fuzz --fault {name}` finds a race that does"
            )));
        }
    }
    let core = &|settings: &_| fuzzing::core_with(fault, settings);
    let replay = &format!("corogate run --fault {name}");
    Ok(command(&mut Session { out: &mut out, err: &mut err, core, replay, budget })?.into())
}

fn beyond_fuzzing(fault: &Fault, need: &str) -> Error {
    Error(format!(
        "no fuzzing can show the fault {0}, because it takes {need}\n\
         `corogate check --fault {0}` shows it",
        fault.name
    ))
}
