//! The subcommands. Each is a module with `Args` and `run`.

mod check;
mod completions;
mod explore;
mod faults;
mod fuzz;
mod input;
mod list;
mod orderings;
mod races;
mod report;
mod run;
mod shrink;
mod trace;

use clap::{CommandFactory, Parser, Subcommand};

use super::exit::Outcome;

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
pub struct Cli {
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
    Shrink(shrink::Args),
    Completions(completions::Args),
}

impl Cli {
    pub fn run(self) -> Outcome {
        match self.command {
            Command::List(args) => list::run(&args),
            Command::Check(args) => check::run(&args),
            Command::Faults(args) => faults::run(&args),
            Command::Orderings(args) => orderings::run(&args),
            Command::Trace(args) => trace::run(&args),
            Command::Report(args) => report::run(&args),
            Command::Explore(args) => explore::run(&args),
            Command::Run(args) => run::run(&args),
            Command::Fuzz(args) => fuzz::run(&args),
            Command::Shrink(args) => shrink::run(&args),
            Command::Completions(args) => completions::run(&args, Self::command()),
        }
    }
}
