//! All that the command prints or writes, and the forms in which `check` and `report` give their
//! results.

pub mod console;
pub mod file;
pub mod folder;
mod github;
mod junit;
pub mod results;
pub mod text;

use std::path::{Path, PathBuf};

use corogate_trace::Trace;
use file::Kind;
pub(super) use junit::EarlierReport;
use results::{FaultResult, Results};
use serde::Serialize;

use super::exit::{Error, Exit, Outcome};

#[derive(clap::Args)]
pub(super) struct Output {
    /// Print JSON, and nothing else, on standard output
    #[arg(long)]
    json: bool,
    /// Also write JUnit XML, with each trace as a failure's text; `-` is standard output
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    results: &'a Results,
    exit_code: u8,
    fault_caught: Option<bool>,
}

impl Output {
    /// Makes sure that the output can be written, and would replace none of the `inputs`.
    pub fn prepare(&self, inputs: &[impl AsRef<Path>]) -> Result<(), Error> {
        let Some(junit) = &self.junit else { return Ok(()) };
        if self.json && file::is_dash(junit) {
            return Err(Error("--json and `--junit -` cannot share standard output".to_owned()));
        }
        file::spare(inputs, junit)?;
        file::prepare(junit, Kind::Junit)
    }

    /// Whether standard output is for people, and not for JSON or XML alone.
    fn is_text(&self) -> bool {
        !self.json && !self.junit.as_deref().is_some_and(file::is_dash)
    }

    /// Prints text for people, unless standard output is taken.
    pub fn say(&self, text: &str) {
        if self.is_text() {
            console::print(text);
        }
    }

    /// Gives all that follows the rows. `traces`, by the index of their checks, are those at hand.
    pub fn finish(&self, results: &Results, traces: &[(usize, Trace)]) -> Outcome {
        let exit = results.exit();
        let fault_result = results.fault_result();
        if self.json {
            let fault_caught = match fault_result {
                Some(FaultResult::Caught) => Some(true),
                Some(FaultResult::Missed | FaultResult::FailsAnyway) => Some(false),
                Some(FaultResult::Undecided) | None => None,
            };
            console::print_json(&Json { results, exit_code: exit as u8, fault_caught });
        }
        if self.is_text() {
            console::print(&text::ending(results, traces));
            github::publish(results, console::print_verbatim);
        } else {
            // Whoever reads the log still has to learn what the run has not shown.
            let has_doubt = fault_result.is_some() || !results.never_reached().is_empty();
            if exit != Exit::NothingFound || has_doubt {
                console::eprint(&text::ending(results, &[]));
            }
            github::publish(results, console::eprint_verbatim);
        }
        if let Some(path) = &self.junit {
            file::write(path, Kind::Junit, &junit::document(results))?;
        }
        Ok(exit)
    }
}
