//! `corogate completions`

use clap_complete::Shell;
use corogate_suite::faults;

use crate::cli::catalog;
use crate::cli::exit::{Exit, Outcome};
use crate::cli::output::console;

const EXAMPLES: &str = "\
Examples:
  source <(corogate completions bash)
  corogate completions fish > ~/.config/fish/completions/corogate.fish";

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    shell: Shell,
}

pub(super) fn run(args: &Args, command: clap::Command) -> Outcome {
    // The parser takes any name, to answer a typo with the nearest ones. The shell gets the list.
    let faults: Vec<_> = faults::ALL.iter().map(|fault| fault.name).collect();
    let scenarios: Vec<&str> = catalog::all().into_iter().map(|it| &*it.name.leak()).collect();
    let with_names = |arg: clap::Arg| match arg.get_id().as_str() {
        "fault" => arg.value_parser(faults.clone()),
        "patterns" | "scenario" => arg.value_parser(scenarios.clone()),
        _ => arg,
    };
    let mut command = command.mut_subcommands(|subcommand| subcommand.mut_args(with_names));
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "corogate", &mut script);
    console::print_verbatim(&String::from_utf8_lossy(&script));
    Ok(Exit::NothingFound)
}
