//! `corogate faults`

mod matrix;

use std::path::PathBuf;

use corogate_suite::faults::{ALL, Fault};
use serde_json::json;

use crate::cli::exit::{Exit, Outcome};
use crate::cli::output::console;
use crate::cli::output::console::hanging;
use crate::cli::pool::Limits;

const EXAMPLES: &str = "\
Examples:
  corogate faults
  corogate check --fault seal-not-exact     plant one
  corogate faults --matrix --out shortest   plant each, and keep its trace";

/// Show the known faults, which can be planted to prove that the checks fail
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(super) struct Args {
    /// Plant every fault on every engine; exit 1 if one is not caught
    #[arg(long)]
    matrix: bool,
    /// Save the shortest trace of each fault here, as NAME.json
    #[arg(long, value_name = "DIR", requires = "matrix", value_hint = clap::ValueHint::DirPath)]
    out: Option<PathBuf>,
    #[command(flatten)]
    limits: Limits,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: &Args) -> Outcome {
    if args.matrix {
        return matrix::run(args);
    }
    if args.json {
        let faults: Vec<_> = ALL.iter().map(describe).collect();
        console::print_json(&json!({ "faults": faults }));
    } else {
        ALL.iter().for_each(|fault| console::print(&paragraph(fault)));
        console::print("Plant one with: corogate check --fault NAME\n");
    }
    Ok(Exit::NothingFound)
}

fn describe(fault: &Fault) -> serde_json::Value {
    json!({
        "name": fault.name,
        "description": fault.summary,
        "property": fault.breaks,
        "scenario": fault.scenario,
        "planted_in": fault.planted_in(),
        "needs_weak_memory": fault.needs_weak_memory,
    })
}

fn paragraph(fault: &Fault) -> String {
    let place = match fault.planted_in() {
        "model" => "in a model of the core".to_owned(),
        layer => format!("on the shipped core, through its {layer}"),
    };
    let memory = if fault.needs_weak_memory { ", under weak memory only" } else { "" };
    format!(
        "{}\n{}{}{}\n",
        fault.name,
        hanging("  ", fault.summary),
        hanging("  breaks:  ", &format!("{} in {}{memory}", fault.breaks, fault.scenario)),
        hanging("  planted: ", &place),
    )
}
