//! The forms in which `check` and `report` give their results.

mod github;
mod junit;
pub(super) mod text;

use std::path::{Path, PathBuf};

use corogate_trace::Trace;
use serde::Serialize;

use super::exit::{Error, Exit, Outcome};
use super::results::Results;
use super::{console, folder};
use crate::suite::Verdict;

#[derive(clap::Args)]
pub(super) struct Output {
    /// Print JSON, and nothing else, on standard output
    #[arg(long)]
    json: bool,
    /// Also write JUnit XML, with each trace as a failure's text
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
        folder::spare(inputs, junit)?;
        folder::prepare_file(junit)
    }

    /// Prints text for people, unless JSON was asked for.
    pub fn say(&self, text: &str) {
        if !self.json {
            console::print(text);
        }
    }

    /// Gives all that follows the rows. `traces`, by the index of their checks, are those at hand.
    pub fn finish(&self, results: &Results, traces: &[(usize, Trace)]) -> Outcome {
        let exit = results.exit();
        if self.json {
            let is_caught = results.count(Verdict::Violated) > 0;
            let fault_caught = results.plan.fault.as_ref().map(|_| is_caught);
            console::print_json(&Json { results, exit_code: exit as u8, fault_caught });
            // Whoever reads the log still has to learn why the run failed.
            if exit != Exit::NothingFound || fault_caught == Some(false) {
                console::eprint(&text::ending(results, &[]));
            }
        } else {
            console::print(&text::ending(results, traces));
        }
        github::publish(results, if self.json { console::eprint } else { console::print });
        if let Some(path) = &self.junit {
            folder::write_file(path, &junit::document(results))?;
        }
        Ok(exit)
    }
}
