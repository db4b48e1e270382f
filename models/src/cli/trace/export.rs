//! `corogate trace export`

use std::path::PathBuf;

use corogate_trace::Trace;

use crate::cli::exit::{Error, Exit, Outcome};
use crate::cli::{console, folder};

const EXAMPLES: &str = "\
Examples:
  corogate trace export lost-wake.json --format html --out lost-wake.html
  corogate trace export lost-wake.json --format mermaid";

/// Turn a trace into a web page, an ITF file or a Mermaid diagram
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    /// A trace that `corogate check` saved
    file: PathBuf,
    /// What to make
    #[arg(long, ignore_case = true)]
    format: Format,
    /// Where to write it [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Html,
    Itf,
    Mermaid,
}

pub(super) fn run(args: &Args) -> Outcome {
    let trace = Trace::read(&args.file)?;
    let content = match args.format {
        Format::Html => trace.to_html(),
        Format::Itf => trace.to_itf(),
        Format::Mermaid => trace.to_mermaid(),
    };
    let content = content.map_err(|cause| Error::in_file(&args.file, cause))?;
    let Some(path) = args.out.as_ref().filter(|path| path.as_os_str() != "-") else {
        console::print(&content);
        return Ok(Exit::NothingFound);
    };
    folder::spare(&[&args.file], path)?;
    folder::prepare_file(path)?;
    folder::write_file(path, &content).map(|()| Exit::NothingFound)
}
