//! `corogate check`

use std::path::{Path, PathBuf};
use std::time::Instant;

use corogate_engine::memory::MemoryModel;
use corogate_engine::verdict::Verdict;
use corogate_suite::plan::{Plan, Profile};
use corogate_trace::Engine;

use crate::cli::exit::{Error, Outcome};
use crate::cli::jobs::job::Done;
use crate::cli::jobs::{select, shard};
use crate::cli::output::file::Kind;
use crate::cli::output::folder::Folder;
use crate::cli::output::results::{Entry, Results, Shard};
use crate::cli::output::{Output, console, file, folder, results, text};
use crate::cli::pool::Limits;
use crate::cli::{names, pool, scenario_path, values};

const EXAMPLES: &str = "\
Examples:
  corogate check
  corogate check 'post-*' cancel --engine loom
  corogate check request-vs-terminal-close --engine stateright --producers 8
  corogate check post-vs-sleep --memory rc11 --producers 3
  corogate check my-race.seq --producers 3
  corogate check --fault no-recheck-after-ack
  corogate check --profile ci --max-time 600 --junit junit.xml
  corogate check --profile deep --shard 2/8 --json > shard-2.json

Verdicts:
  holds       an exhaustive search found nothing                      exit 0
  bounded     a search with a bound got to its end                    exit 0
  sampled     random schedules found nothing                          exit 0
  violated    a property broke; its trace is printed and saved        exit 1
  vacuous     a line or an outcome was never reached                  exit 1
  incomplete  a limit, a signal or a crash cut the search short       exit 3

It is also exit 3 if only loom and shuttle ran a file, and missed one of its outcomes.";

/// Search the scenarios for an execution that breaks a property
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(super) struct Args {
    /// A scenario's name, a part of one, a glob, or a scenario file [default: all]
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,
    /// Run only these engines
    #[arg(long = "engine", value_name = "E", value_parser = values::engine())]
    #[arg(value_delimiter = ',', ignore_case = true)]
    engines: Vec<Engine>,
    /// This many producers, in place of the profile's sizes
    #[arg(long, value_name = "N", value_parser = values::producers())]
    producers: Option<usize>,
    /// How large the searches are
    #[arg(long, default_value = "quick", ignore_case = true)]
    profile: Profile,
    /// Only the checks under weak memory (rc11), or under sequential consistency (sc)
    #[arg(long, value_name = "MODEL", value_parser = values::memory(), ignore_case = true)]
    memory: Option<MemoryModel>,
    /// The first seed of the random schedules
    #[arg(long, value_name = "S", default_value = "1", value_parser = values::seed)]
    seed: u64,
    /// Plant one of `corogate faults`, and run the checks that can show it
    #[arg(long, value_name = "NAME")]
    fault: Option<String>,
    /// Run only part I of N; `corogate report` merges the parts
    #[arg(long, value_name = "I/N", value_parser = shard::parse)]
    shard: Option<Shard>,
    #[command(flatten)]
    limits: Limits,
    /// Stop at the first violation
    #[arg(long)]
    fail_fast: bool,
    #[command(flatten)]
    out: Folder,
    /// Save the actor models' witness of each outcome here, as a .seq file
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    witnesses: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub(super) fn run(args: &Args) -> Outcome {
    let started = Instant::now();
    let fault = args.fault.as_deref().map(names::fault).transpose()?;
    let plan = Plan {
        profile: args.profile,
        producers: args.producers,
        memory: args.memory,
        seed: args.seed,
        fault: fault.map(|fault| fault.name.to_owned()),
    };
    let selection = select::select(&args.patterns, &args.engines, &plan)?;
    let indices = shard::indices(&selection.jobs, args.shard.unwrap_or(Shard::WHOLE));
    let jobs: Vec<_> = indices.iter().map(|index| selection.jobs[*index].clone()).collect();
    args.out.prepare()?;
    args.witnesses.as_deref().map_or(Ok(()), folder::prepare)?;
    args.output.prepare(&args.patterns)?;

    let mut results = Results {
        checks: Vec::new(),
        plan: shard::identity(&selection.jobs, &plan),
        shard: args.shard,
        stopped_by: None,
        notes: selection.notes,
        seconds: 0.0,
    };
    args.output.say(&text::heading(&results, jobs.len()));
    let (mut traces, mut saved, mut unsaved_witness) = (Vec::new(), Vec::new(), None);
    let limits = args.limits.failing_fast(args.fail_fast);
    let stopped_by = pool::run(&jobs, &limits, started, |nth, mut done| {
        let path = selection.paths.get(&done.report.scenario).map(String::as_str);
        if let (Some(trace), Some(path)) = (&mut done.report.trace, path) {
            scenario_path::record(trace, path);
        }
        let mut entry = Entry::new(indices[nth], jobs[nth].seed, &done.report, path);
        entry.without_fault = done.without_fault;
        match done.report.trace.as_ref().map(|it| args.out.save(&jobs[nth].file_stem(), it, &saved))
        {
            Some(Ok(path)) => {
                entry.trace = Some(path.to_string_lossy().into_owned());
                saved.push(path);
            }
            // It is still printed, and still fails the run.
            Some(Err(cause)) => console::warn(&format!("a trace is not saved: {cause}")),
            None => {}
        }
        args.output.say(&text::row(&entry, results.checks.last()));
        if let Some(folder) = &args.witnesses
            && let Err(cause) = save_witnesses(folder, &done)
        {
            unsaved_witness.get_or_insert(cause);
        }
        traces.extend(done.report.trace.map(|trace| (entry.index, trace)));
        results.checks.push(entry);
    })?;
    results.checks.sort_by_key(|entry| entry.index);
    // A stop that came too late to cut anything short is no part of the result.
    results.stopped_by = stopped_by.filter(|_| results.count(Verdict::Incomplete) > 0);
    results.seconds = results::rounded(started.elapsed().as_secs_f64());
    let exit = args.output.finish(&results, &traces)?;
    unsaved_witness.map_or(Ok(exit), Err)
}

fn save_witnesses(folder: &Path, done: &Done) -> Result<(), Error> {
    done.witnesses.iter().try_for_each(|witness| {
        let path = folder.join(format!("{}.{}.seq", done.report.scenario, witness.outcome));
        file::write(&path, Kind::Sequence, &witness.text)
    })
}
