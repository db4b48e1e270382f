//! `corogate trace export`

use std::path::PathBuf;

use crate::cli::commands::input;
use crate::cli::exit::{Error, Exit, Outcome};
use crate::cli::output::file;
use crate::cli::output::file::Kind;

const EXAMPLES: &str = "\
Examples:
  corogate trace export lost-wake.json --format html --out lost-wake.html
  corogate trace export lost-wake.json --format mermaid";

/// Turn a trace into a web page, an ITF file or a Mermaid diagram
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A trace that `corogate check` saved
    file: PathBuf,
    /// What to make
    #[arg(long, ignore_case = true)]
    format: Format,
    /// Where to write it; `-` is standard output
    #[arg(long, value_name = "FILE", default_value = "-")]
    out: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Html,
    Itf,
    Mermaid,
}

pub(super) fn run(args: &Args) -> Outcome {
    let trace = input::trace(&args.file)?;
    let (kind, content) = match args.format {
        Format::Html => (Kind::Html, trace.to_html()),
        Format::Itf => (Kind::Itf, trace.to_itf()),
        Format::Mermaid => (Kind::Mermaid, trace.to_mermaid()),
    };
    let content = content.map_err(|cause| Error::in_file(&args.file, cause))?;
    file::spare(&[&args.file], &args.out)?;
    file::prepare(&args.out, kind)?;
    file::write(&args.out, kind, &content).map(|()| Exit::NothingFound)
}
