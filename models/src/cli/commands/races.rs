//! The part of `corogate fuzz` and `corogate shrink` that has threads.

use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_seq::files::{is_free, numbered, write_new};
use corogate_seq::fuzz::{Campaign, Progress};
use corogate_suite::faults::Fault;
use corogate_suite::fuzzing;
use corogate_suite::fuzzing::Failure;

use crate::cli::exit::{Error, Exit, Outcome};
use crate::cli::output::console;
use crate::cli::output::console::{counted, hanging, shell_word};
use crate::cli::output::file::unwritable;
use crate::cli::output::folder::Folder;

pub(super) fn fuzz(
    campaign: &Campaign,
    fault: Option<&'static Fault>,
    budget: &Arc<Budget>,
    out: &Folder,
) -> Outcome {
    let seed = campaign.seed;
    console::print(&format!("fuzzing races with seed {seed}\n"));
    let outcome = fuzzing::search(campaign, fault, budget, |it| console::eprint(&totals(it)));
    console::print(&totals(outcome.progress));
    if let Some((run, failure)) = outcome.failure {
        console::print(&format!("run {run} failed\n"));
        return shrink_and_save(failure, Some(seed), budget, out, &format!("race-{seed}"));
    }
    if let Some(why) = campaign.shortfall(outcome.progress, budget, "race") {
        console::print(&format!("incomplete: {why}\n"));
        return Ok(Exit::CutShort);
    }
    console::print("no failure in these samples\n");
    Ok(Exit::NothingFound)
}

/// The finding is printed first, so that it survives a folder that cannot be written.
pub(super) fn shrink_and_save(
    failure: Failure,
    seed: Option<u64>,
    budget: &Arc<Budget>,
    out: &Folder,
    stem: &str,
) -> Outcome {
    let failure = fuzzing::shrink(failure, budget);
    if let Some(why) = budget.stopped() {
        let note = format!("Cut short by {why}, so more calls may be able to go.");
        console::print(&hanging("", &note));
    }
    let (calls, text) = (counted(failure.calls(), "call"), console::printable(failure.text()));
    console::print(&format!("shrunk to {calls}:\n\n{text}\n"));
    let trace =
        failure.trace(seed, budget).map_err(|cause| Error(format!("it has no trace: {cause}")))?;
    console::print(&trace.to_text(&console::text_options())?);
    let json = trace.to_json();
    let mut pairs = numbered(stem)
        .map(|stem| ["json", "seq"].map(|ending| out.path().join(format!("{stem}.{ending}"))));
    let free = pairs.find(|[saved, file]| is_free(saved, &json) && is_free(file, failure.text()));
    let [saved, file] = free.expect("the numbers never end");
    write_new(&saved, &json).map_err(|cause| unwritable(&saved, &cause))?;
    write_new(&file, failure.text()).map_err(|cause| unwritable(&file, &cause))?;
    let fault = trace.fault.map(|name| format!(" --fault {name}")).unwrap_or_default();
    console::print(&format!(
        "\nReplay it:\n  corogate trace replay {}\nTry all its schedules:\n  corogate check {}{fault}\n",
        shell_word(saved),
        shell_word(file)
    ));
    Ok(Exit::Found)
}

fn totals(Progress { runs, steps, elapsed }: Progress) -> String {
    let seconds = elapsed.as_secs_f64();
    let rate = runs as f64 / seconds.max(1e-9);
    format!("{seconds:.1} s: {runs} races, {steps} atomic steps, {rate:.0} races a second\n")
}
