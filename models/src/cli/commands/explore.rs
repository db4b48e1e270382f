//! `corogate explore`

use crate::cli::exit::{Error, Outcome};
use crate::cli::output::console;
use crate::cli::{names, values};

const EXAMPLES: &str = "\
Examples:
  corogate explore post-vs-sleep
  corogate explore late-join --producers 1 --fault join-skips-unadmitted";

/// Walk through an actor model in the browser, with stateright's Explorer
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(super) struct Args {
    /// One that runs on the actors engine
    scenario: String,
    /// This many producers [default: 2]
    #[arg(long, value_name = "N", value_parser = values::producers())]
    producers: Option<usize>,
    /// Plant one of `corogate faults`
    #[arg(long, value_name = "NAME")]
    fault: Option<String>,
    /// The port on 127.0.0.1; 0 takes any free one
    #[arg(long, default_value = "3000")]
    port: u16,
}

pub(super) fn run(args: &Args) -> Outcome {
    let known: Vec<_> = corogate_actors::scenarios().iter().map(|scenario| scenario.name).collect();
    let scenario = match &names::matching(&args.scenario, &known)[..] {
        [] => return Err(names::unknown("actor model", &args.scenario, &known, "list")),
        [scenario] => *scenario,
        several => return Err(Error(format!("choose one of {}", several.join(", ")))),
    };
    let fault = args.fault.as_deref().map(names::fault).transpose()?.map(|fault| fault.name);
    let explorer = corogate_actors::explore(scenario, args.producers, fault, args.port)?;
    let address = explorer.address();
    console::print(&format!("Exploring {scenario} at http://{address}/ until Ctrl-C.\n"));
    Err(explorer.serve().into())
}
