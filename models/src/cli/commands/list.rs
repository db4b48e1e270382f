//! `corogate list`

use serde_json::json;

use crate::cli::catalog;
use crate::cli::catalog::Subject;
use crate::cli::exit::{Exit, Outcome};
use crate::cli::output::console;
use crate::cli::output::console::hanging;

const EXAMPLES: &str = "\
Examples:
  corogate list
  corogate list 'post-*' --json";

/// Show the scenarios, with their properties and engines
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A scenario's name, a part of one, or a glob [default: all]
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: &Args) -> Outcome {
    let subjects = catalog::select(&args.patterns)?;
    if args.json {
        let describe = |subject: &Subject| {
            json!({
                "name": subject.name,
                "description": subject.description,
                "properties": subject.properties,
                "engines": subject.engines(),
            })
        };
        let scenarios: Vec<_> = subjects.iter().map(describe).collect();
        console::print_json(&json!({ "scenarios": scenarios }));
    } else {
        subjects.iter().for_each(|subject| console::print(&paragraph(subject)));
        console::print("Every property is checked in every scenario. Listed are those at risk.\n");
    }
    Ok(Exit::NothingFound)
}

fn paragraph(subject: &Subject) -> String {
    let engines: Vec<_> = subject.engines().iter().map(ToString::to_string).collect();
    format!(
        "{}\n{}{}{}\n",
        subject.name,
        hanging("  ", &subject.description),
        hanging("  properties: ", &subject.properties.join(", ")),
        hanging("  engines:    ", &engines.join(", ")),
    )
}
