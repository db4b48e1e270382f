//! `corogate run`

use std::io;
use std::path::PathBuf;

use corogate_seq::command::Session;

use super::console;
use super::exit::Outcome;

const EXAMPLES: &str = "\
Examples:
  corogate run idea.seq
  corogate run traces/conformance/*.seq";

/// Play .seq files on the core and on the reference spec, and compare them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// One call to a line, with or without its expected result
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
}

pub(super) fn run(args: &Args) -> Outcome {
    Ok(Session::new(&mut console::Out, &mut io::stderr()).run(&args.files)?.into())
}
