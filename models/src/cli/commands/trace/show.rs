//! `corogate trace show`

use std::path::PathBuf;

use corogate_trace::TextOptions;

use crate::cli::commands::input;
use crate::cli::exit::{Exit, Outcome};
use crate::cli::output::console;

const EXAMPLES: &str = "\
Examples:
  corogate trace show lost-wake.json
  corogate trace show lost-wake.json --steps --width 120";

/// Explain a trace, with one column for each thread
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// A trace that `corogate check` saved
    file: PathBuf,
    /// Open every call, and show whole values
    #[arg(long)]
    steps: bool,
    /// The longest line [default: the terminal's, or 80]
    #[arg(long, value_name = "COLUMNS", value_parser = clap::value_parser!(u16).range(40..=240))]
    width: Option<u16>,
}

pub(super) fn run(args: &Args) -> Outcome {
    let usual = console::text_options();
    let width = args.width.map_or(usual.width, usize::from);
    let options = TextOptions { all_steps: args.steps, width, ..usual };
    console::print(&input::trace(&args.file)?.to_text(&options)?);
    Ok(Exit::NothingFound)
}
