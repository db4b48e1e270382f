//! The part of `corogate fuzz` and `corogate shrink` that has threads.

use std::path::Path;

use corogate_seq::fuzz::Campaign;
use corogate_seq::lang::{Script, decode, first_thread, read_bytes};
use corogate_trace::Trace;

use super::console::{self, counted, shell_word};
use super::exit::{Error, Exit, Outcome};
use super::folder::{self, Folder};
use crate::faults::Fault;
use crate::fuzzing::{self, Progress, Race, Reach};
use crate::scenario_file;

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
        return save(&fuzzing::shrink(race), Some(seed), out, &format!("race-{seed}"));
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

/// None if the file is for the shrinker of plain sequences.
pub(super) fn shrink(
    path: &Path,
    fault: Option<&'static Fault>,
    out: &Folder,
) -> Result<Option<Exit>, Error> {
    let bytes = read_bytes(path)?;
    if Trace::from_json(&bytes, "").is_ok() {
        let cause = "it is a trace, and those are saved at their shortest\n\
                     `corogate trace replay` runs it again";
        return Err(Error::in_file(path, cause));
    }
    let is_named_text = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("seq"));
    let reach = fault.map(Reach::of);
    let race = if decode(&bytes).is_ok_and(|text| first_thread(&text).is_some()) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let scenario = scenario_file::parse(&name, &bytes).map_err(|error| error.in_file(path))?;
        fuzzing::shrink_file(&scenario, fault)
    } else if is_named_text
        || bytes.is_empty()
        || reach.is_some_and(|reach| reach != Reach::Races)
        || Script::parse(&bytes).is_ok()
    {
        return Ok(None);
    } else {
        match Race::of_input(&bytes, fault).1 {
            None if fault.is_none() => return Ok(None),
            race => race.map(fuzzing::shrink),
        }
    };
    let Some(race) = race else {
        let file = shell_word(path);
        console::print(&format!("no failure of {file} was found, so there is nothing to shrink\n"));
        return Ok(Some(Exit::NothingFound));
    };
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    save(&race, None, out, &format!("{stem}-shrunk")).map(Some)
}

/// The finding is printed first, so that it survives a folder that cannot be written.
fn save(race: &Race, seed: Option<u64>, out: &Folder, stem: &str) -> Outcome {
    let (calls, text) = (counted(race.calls(), "call"), console::printable(race.text()));
    console::print(&format!("shrunk to {calls}:\n\n{text}\n"));
    let trace = race.trace(seed).map_err(|cause| Error(format!("it has no trace: {cause}")))?;
    console::print(&trace.to_text(&console::text_options())?);
    let saved = out.save(stem, &trace)?;
    let file = saved.with_extension("seq");
    folder::write_file(&file, race.text())?;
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
