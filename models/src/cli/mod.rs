//! The `corogate` command. Each subcommand is a module with `Args` and `run`.

mod catalog;
mod check;
mod completions;
mod console;
mod exit;
mod explore;
mod faults;
mod file;
mod folder;
mod fuzz;
mod input;
mod list;
mod names;
mod orderings;
mod output;
mod pool;
mod races;
mod report;
mod results;
mod run;
mod shrink;
mod trace;
mod values;

use std::env;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use exit::{Exit, Outcome};
use output::EarlierReport;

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
    Shrink(shrink::Args),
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
            Self::Shrink(args) => shrink::run(&args),
            Self::Completions(args) => completions::run(&args),
        }
    }
}

/// Runs the command that this process's arguments name. No other thread may have been started.
pub fn main() -> ExitCode {
    forget_engine_variables();
    // The worker is no subcommand, so that neither help nor completions offer it.
    let is_worker = env::args_os().nth(1).is_some_and(|first| first == pool::worker::ARGUMENT);
    let exit = if is_worker {
        pool::worker::run::<check::job::Job>().unwrap_or_else(|error| {
            console::error(&error.to_string());
            Exit::BadInput
        })
    } else {
        parse_and_run()
    };
    ExitCode::from(exit as u8)
}

fn parse_and_run() -> Exit {
    let earlier_report = EarlierReport::named_in(env::args_os());
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(usage) => {
            let message = console::printable(&usage.to_string());
            console::eprint(&message);
            earlier_report.replace(&message);
            return Exit::BadInput;
        }
    };
    earlier_report.replace("the run did not get to its end");
    match cli.command.run().and_then(|exit| console::finish().map(|()| exit)) {
        Ok(exit) => exit,
        Err(error) => {
            console::error(&error.to_string());
            earlier_report.replace_unless_failed(&error.to_string());
            Exit::BadInput
        }
    }
}

/// loom and shuttle take seeds and limits from these, behind the options that a row reports.
fn forget_engine_variables() {
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy().to_uppercase();
        if text.starts_with("LOOM_") || text.starts_with("SHUTTLE_") {
            // SAFETY: this is the first thing that the process does, so it has one thread.
            unsafe { env::remove_var(name) };
        }
    }
}
