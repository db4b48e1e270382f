//! `corogate fuzz` and `corogate shrink`

use std::io;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use corogate_seq::command::Session;
use corogate_seq::fuzz::Campaign;

use super::exit::Outcome;
use super::folder::Folder;
use super::pool::{Limits, Watch};
use super::{console, values};

const MAX_RUNS: u64 = 1_000_000_000_000;

const EXAMPLES: &str = "\
Examples:
  corogate fuzz
  corogate fuzz --seed 7 --max-time 60 --out findings";

const SHRINK_EXAMPLES: &str = "\
Examples:
  corogate shrink failing.seq
  corogate shrink fuzz/artifacts/executor/crash-1a2b --out findings";

/// Compare the core with the reference spec on generated call sequences
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(super) struct Args {
    /// Decides every sequence: the same seed gives the same finding
    #[arg(long, value_name = "S", default_value = "1", value_parser = values::seed)]
    seed: u64,
    /// How many sequences to try [default: 100000, or no limit with --max-time]
    #[arg(long, value_name = "N", value_parser = |text: &str| values::whole(text, 1..=MAX_RUNS))]
    runs: Option<u64>,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    max_time: Option<Duration>,
    /// How many cores to use [default: all]
    #[arg(long, value_name = "N", value_parser = values::threads)]
    threads: Option<usize>,
    #[command(flatten)]
    out: Folder,
}

/// Cut a failing .seq file or a libFuzzer crash down until no call can go
#[derive(clap::Args)]
#[command(after_help = SHRINK_EXAMPLES)]
pub(super) struct ShrinkArgs {
    /// A .seq file, or a raw input of a fuzz target
    file: PathBuf,
    #[command(flatten)]
    out: Folder,
}

pub(super) fn run(args: &Args) -> Outcome {
    args.out.prepare()?;
    let campaign = Campaign {
        seed: args.seed,
        runs: args.runs,
        max_time: args.max_time,
        threads: args.threads.and_then(NonZero::new),
    };
    let watch = Watch::start(&Limits::default(), Instant::now())?;
    let (mut out, mut err) = (console::Out, io::stderr());
    let stop = &|| watch.interrupted().is_some();
    let mut session = Session { stop, ..Session::new(&mut out, &mut err) };
    Ok(session.fuzz(&campaign, args.out.path())?.into())
}

pub(super) fn shrink(args: &ShrinkArgs) -> Outcome {
    args.out.prepare()?;
    let (mut out, mut err) = (console::Out, io::stderr());
    Ok(Session::new(&mut out, &mut err).shrink(&args.file, args.out.path())?.into())
}
