//! `corogate run`

use std::path::PathBuf;
use std::sync::Arc;

use super::fuzz;
use crate::cli::exit::Outcome;
use crate::cli::names;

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
    /// Plant one of `corogate faults`, to replay a finding of `corogate fuzz --fault`
    #[arg(long, value_name = "NAME")]
    fault: Option<String>,
}

pub(super) fn run(args: &Args) -> Outcome {
    let fault = args.fault.as_deref().map(names::fault).transpose()?;
    fuzz::with_session(fault, Arc::default(), |session| session.run(&args.files))
}
