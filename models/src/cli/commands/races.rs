//! The part of `corogate fuzz` and `corogate shrink` that has threads.

use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_seq::files::{is_free, numbered, write_new};
use corogate_seq::fuzz::Campaign;
use corogate_suite::faults::Fault;
use corogate_suite::fuzzing;
use corogate_suite::fuzzing::{Progress, Race};

use crate::cli::exit::{Error, Exit, Outcome};
use crate::cli::output::console;
use crate::cli::output::console::{counted, shell_word};
use crate::cli::output::file::unwritable;
use crate::cli::output::folder::Folder;

pub(super) fn fuzz(
    campaign: &Campaign,
    fault: Option<&'static Fault>,
    stop: &(dyn Fn() -> bool + Sync),
    out: &Folder,
) -> Outcome {
    let seed = campaign.seed;
    console::print(&format!("fuzzing races with seed {seed}\n"));
    let (progress, found) =
        fuzzing::search(campaign, fault, stop, &mut |it| console::eprint(&totals(it)));
    console::print(&totals(progress));
    if let Some((run, race)) = found {
        console::print(&format!("run {run} failed\n"));
        let budget = Arc::new(Budget::default());
        let race = fuzzing::shrink(race, &budget);
        return save(&race, Some(seed), &budget, out, &format!("race-{seed}"));
    }
    if stop() {
        console::print("incomplete: interrupted\n");
        return Ok(Exit::CutShort);
    }
    if let Some(runs) = campaign.runs.filter(|runs| progress.runs < *runs) {
        console::print(&format!("incomplete: the time ran out before {runs} races\n"));
        return Ok(Exit::CutShort);
    }
    if progress.runs == 0 {
        console::print("incomplete: the time ran out before the first race\n");
        return Ok(Exit::CutShort);
    }
    console::print("no failure in these samples\n");
    Ok(Exit::NothingFound)
}

/// The finding is printed first, so that it survives a folder that cannot be written.
pub(super) fn save(
    race: &Race,
    seed: Option<u64>,
    budget: &Arc<Budget>,
    out: &Folder,
    stem: &str,
) -> Outcome {
    let (calls, text) = (counted(race.calls(), "call"), console::printable(race.text()));
    console::print(&format!("shrunk to {calls}:\n\n{text}\n"));
    let trace =
        race.trace(seed, budget).map_err(|cause| Error(format!("it has no trace: {cause}")))?;
    console::print(&trace.to_text(&console::text_options())?);
    let json = trace.to_json();
    let mut pairs = numbered(stem)
        .map(|stem| ["json", "seq"].map(|ending| out.path().join(format!("{stem}.{ending}"))));
    let free = pairs.find(|[saved, file]| is_free(saved, &json) && is_free(file, race.text()));
    let [saved, file] = free.expect("the numbers never end");
    write_new(&saved, &json).map_err(|cause| unwritable(&saved, &cause))?;
    write_new(&file, race.text()).map_err(|cause| unwritable(&file, &cause))?;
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
