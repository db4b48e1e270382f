//! `corogate faults`

use serde_json::json;

use super::console::{self, hanging};
use super::exit::{Exit, Outcome};
use crate::faults::{ALL, Fault};

const EXAMPLES: &str = "\
Examples:
  corogate faults
  corogate check --fault seal-not-exact     plant one";

/// Show the known faults, which can be planted to prove that the checks fail
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: &Args) -> Outcome {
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
