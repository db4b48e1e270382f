//! `corogate trace`

mod export;
mod replay;
mod show;

use crate::cli::exit::Outcome;

const EXAMPLES: &str = "\
Examples:
  corogate trace show lost-wake.json
  corogate trace replay lost-wake.json
  corogate trace export lost-wake.json --format html --out lost-wake.html";

/// Read, replay or export a saved counterexample
#[derive(clap::Subcommand)]
#[command(after_help = EXAMPLES)]
pub(super) enum Args {
    Show(show::Args),
    Replay(replay::Args),
    Export(export::Args),
}

pub(super) fn run(args: &Args) -> Outcome {
    match args {
        Args::Show(args) => show::run(args),
        Args::Replay(args) => replay::run(args),
        Args::Export(args) => export::run(args),
    }
}
