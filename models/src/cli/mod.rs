//! The `corogate` command. Each module imports only those that are declared before it.

mod exit;

mod out_of_memory;

mod names;

mod scenario_path;

mod catalog;

mod values;

mod output;

mod pool;

mod jobs;

mod commands;

use std::env;
use std::process::ExitCode;

use clap::Parser;
use commands::Cli;
use exit::Exit;
use output::{EarlierReport, console};

/// Runs the command that this process's arguments name. No other thread may have been started.
pub fn main() -> ExitCode {
    forget_engine_variables();
    out_of_memory::exit_on_refused_stack();
    // The worker is no subcommand, so that neither help nor completions offer it.
    let is_worker = env::args_os().nth(1).is_some_and(|first| first == pool::worker::ARGUMENT);
    let exit = if is_worker {
        pool::worker::run::<jobs::job::Job>().unwrap_or_else(|error| {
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
    match cli.run().and_then(|exit| console::finish().map(|()| exit)) {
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
