//! The `corogate` command. Each subcommand is a module with `Args` and `run`.

mod catalog;
mod check;
mod completions;
mod console;
mod exit;
mod explore;
mod faults;
mod folder;
mod fuzz;
mod list;
mod names;
mod orderings;
mod output;
mod pool;
mod races;
mod report;
mod results;
mod run;
mod trace;
mod values;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use exit::{Exit, Outcome};

const EXAMPLES: &str = "\
Examples:
  corogate check                                 every scenario on every engine
  corogate check post-vs-sleep --producers 4     one scenario at a larger size
  corogate check --fault no-recheck-after-ack    plant a bug and see it caught
  corogate trace replay corogate-out/NAME.json   run a counterexample again

Exit codes:
  0  nothing was found            2  bad usage or input
  1  violated or vacuous          3  cut short";

/// Checks the corogate core: every interleaving, weak memory, random schedules and fuzzing.
#[derive(Parser)]
#[command(name = "corogate", bin_name = "corogate", version, after_help = EXAMPLES)]
#[command(max_term_width = 80)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    List(list::Args),
    Check(check::Args),
    Faults(faults::Args),
    Orderings(orderings::Args),
    #[command(subcommand)]
    Trace(trace::Args),
    Report(report::Args),
    Explore(explore::Args),
    Run(run::Args),
    Fuzz(fuzz::Args),
    Shrink(fuzz::ShrinkArgs),
    Completions(completions::Args),
}

impl Command {
    fn run(self) -> Outcome {
        match self {
            Self::List(args) => list::run(&args),
            Self::Check(args) => check::run(&args),
            Self::Faults(args) => faults::run(&args),
            Self::Orderings(args) => orderings::run(&args),
            Self::Trace(args) => trace::run(&args),
            Self::Report(args) => report::run(&args),
            Self::Explore(args) => explore::run(&args),
            Self::Run(args) => run::run(&args),
            Self::Fuzz(args) => fuzz::run(&args),
            Self::Shrink(args) => fuzz::shrink(&args),
            Self::Completions(args) => completions::run(&args),
        }
    }
}

/// Runs the command that this process's arguments name.
pub fn main() -> ExitCode {
    // The worker is no subcommand, so that neither help nor completions offer it.
    let is_worker = std::env::args_os().nth(1).is_some_and(|first| first == pool::worker::ARGUMENT);
    let outcome = if is_worker { pool::worker::run() } else { Cli::parse().command.run() };
    let exit = outcome.and_then(|exit| console::finish().map(|()| exit)).unwrap_or_else(|error| {
        console::error(&error.to_string());
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}
