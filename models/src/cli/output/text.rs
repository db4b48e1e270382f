//! Results for people, at 80 columns.

use std::collections::{BTreeMap, BTreeSet};

use corogate_engine::verdict::Verdict;
use corogate_engine::verdict::Verdict::*;
use corogate_suite::faults::Fault;
use corogate_trace::{Engine, Trace};

use super::console;
use super::console::{counted, grouped, hanging, printable, shell_word};
use super::results::{Entry, FaultResult, Results};
use crate::cli::catalog::is_liveness;
use crate::cli::exit::Exit;

const LEGEND: &str = "\
prod. = producers, bits = width of a word, sym = slot symmetry,
SC = sequential consistency, weak = weak memory.
";
/// How a method is shortened, so that its row fits on one line.
const ABBREVIATIONS: [(&str, &str); 4] = [
    ("sequential consistency", "SC"),
    ("weak memory", "weak"),
    ("slot symmetry", "sym"),
    (" steps, reduced", ", reduced"),
];
const COLUMNS: &str = "  verdict    engine  prod. bits        searched  time method";
const UNDER_A_ROW: &str = "             ";

/// What comes before the rows of `count` checks.
pub fn heading(results: &Results, count: usize) -> String {
    let Results { plan, shard, notes, .. } = results;
    let part = shard.map(|shard| format!(" (shard {shard} of {} in all)", plan.checks));
    let (checks, part) = (counted(count, "check"), part.unwrap_or_default());
    let mut text =
        hanging("", &format!("{checks}{part}, profile {}, seed {}.", plan.profile, plan.seed));
    if let Some(fault) = plan.fault.as_deref().and_then(Fault::find) {
        text += &hanging("", &format!("Planted fault {}: {}", fault.name, fault.summary));
    }
    text.extend(notes.iter().map(|note| hanging("note: ", note)));
    text + LEGEND + "\n" + COLUMNS + "\n"
}

/// A check's line, under its scenario's name if that is new. The ending counts those not started.
pub fn row(entry: &Entry, previous: Option<&Entry>) -> String {
    if !entry.was_started() {
        return String::new();
    }
    let is_new = previous.is_none_or(|it| it.scenario != entry.scenario || !it.was_started());
    let title = if is_new { hanging("", &entry.scenario) } else { String::new() };
    let has_states = matches!(entry.engine, Engine::Stateright | Engine::Actors);
    let size =
        format!("{} {}", grouped(entry.states), if has_states { "states" } else { "runs  " });
    let Entry { verdict, engine, producers, word_bits, seconds, .. } = entry;
    let head = format!(
        "  {verdict:10} {engine:10} {producers:2} {word_bits:3} {size:>16} {seconds:4.0$}s ",
        usize::from(*seconds < 99.9)
    );
    let mut method = entry.method.clone();
    for (long, short) in ABBREVIATIONS {
        method = method.replace(long, short);
    }
    let line = hanging(&head, &method);
    let line = line.replacen(&verdict.to_string(), &painted(*verdict), 1);
    // The ending tells each violation in full.
    let traced = entry.property.as_ref().filter(|_| entry.counterexample.is_some());
    let reason = traced.map(|name| format!("breaks {name}")).or(finding(entry));
    let reason = reason.map(|reason| hanging(UNDER_A_ROW, &reason));
    title + &line + &reason.unwrap_or_default()
}

fn painted(verdict: Verdict) -> String {
    let color = match verdict {
        Violated | Vacuous => 31,
        Holds | Bounded | Sampled => 32,
        _ => 33,
    };
    if console::has_color() {
        format!("\x1b[{color}m{verdict}\x1b[0m")
    } else {
        verdict.to_string()
    }
}

/// Why a check did not pass, in one sentence.
pub(super) fn finding(entry: &Entry) -> Option<String> {
    let reason = entry.reason.as_ref()?;
    Some(entry.property.as_ref().map_or(reason.clone(), |name| format!("{name}: {reason}")))
}

/// A violation's trace without colour, and the command that replays it.
pub(super) fn explanation(entry: &Entry) -> Option<String> {
    Some(printable(&entry.counterexample.as_ref()?.text) + &replay_hint(entry))
}

/// Empty if the check has no saved trace.
pub(super) fn replay_hint(entry: &Entry) -> String {
    let hint = |path| format!("\nReplay it:\n  corogate trace replay {}\n", shell_word(path));
    entry.trace.as_ref().map(hint).unwrap_or_default()
}

/// What follows the rows: one trace for each broken property, then the totals.
pub(super) fn ending(results: &Results, traces: &[(usize, Trace)]) -> String {
    let shown = results.clearest_violations();
    let mut text = String::new();
    for entry in &shown {
        let trace = traces.iter().find(|(index, _)| *index == entry.index);
        let fitted = trace.and_then(|(_, trace)| trace.to_text(&console::text_options()).ok());
        let body = fitted.map(|view| view + &replay_hint(entry)).or_else(|| explanation(entry));
        text += &format!("\n{}\n{}", "═".repeat(console::WIDTH), body.unwrap_or_default());
    }
    let is_shown = |entry: &Entry| shown.iter().any(|it| it.index == entry.index);
    let others = results.checks.iter().filter(|entry| !is_shown(entry));
    let others: Vec<_> = others.filter_map(|entry| entry.trace.as_ref()).collect();
    if !others.is_empty() {
        text += "\nOther traces, for `corogate trace show`:\n";
        text.extend(others.iter().map(|path| format!("  {}\n", shell_word(path))));
    }
    text + "\n" + &hanging("", &totals(results)) + &hanging("", &conclusion(results))
}

/// How far weak memory was searched to the end.
fn weak_memory_extent(results: &Results) -> String {
    let is_unfinished = |it: &Entry| it.is_exhaustive_and_weak() && it.verdict == Incomplete;
    let way_out = match results.checks.iter().any(is_unfinished) {
        true => "; `--memory sc` leaves it out",
        false => "",
    };
    let mut largest = BTreeMap::new();
    for entry in results.checks.iter().filter(|entry| entry.is_exhaustive_and_weak()) {
        let producers = largest.entry(&entry.scenario).or_insert(None);
        if entry.verdict == Holds {
            *producers = Some(entry.producers).max(*producers);
        }
    }
    let mut sizes: Vec<usize> = largest.values().flatten().copied().collect();
    let scenarios = match sizes.len() {
        0 if largest.is_empty() => return "Weak memory had no exhaustive search.".to_owned(),
        0 => return format!("Weak memory was not searched to its end{way_out}."),
        count if count < largest.len() => format!("{count} of {} scenarios", largest.len()),
        count => counted(count, "scenario"),
    };
    // A scenario that fixes its own threads has no producers to count.
    sizes.retain(|producers| *producers > 0);
    sizes.sort_unstable();
    let extent = match (sizes.first(), sizes.last()) {
        (Some(fewest), Some(most)) if fewest < most => format!(", at {fewest} to {most} producers"),
        (Some(&only), _) => format!(", at {}", counted(only, "producer")),
        _ => String::new(),
    };
    format!("Under weak memory, {scenarios} held{extent}{way_out}.")
}

/// Such as `5 checks in 1.2 s: 3 hold, 2 sampled.`
pub(super) fn totals(results: &Results) -> String {
    let verdicts = [Violated, Vacuous, Incomplete, Holds, Bounded, Sampled];
    let tally =
        verdicts.into_iter().filter_map(|verdict| match (results.count(verdict), verdict) {
            (0, _) => None,
            (count @ 2.., Holds) => Some(format!("{count} hold")),
            (count, _) => Some(format!("{count} {verdict}")),
        });
    let tally = tally.collect::<Vec<_>>().join(", ");
    let checks = counted(results.checks.len(), "check");
    format!(
        "{checks} in {:.1} s{}{tally}.",
        results.seconds,
        if tally.is_empty() { "" } else { ": " }
    )
}

/// Whole lines, or nothing if every outcome was reached or settled.
fn unreached(results: &Results) -> String {
    let lines: String = results.never_reached().iter().map(|it| format!("- {it}\n")).collect();
    if lines.is_empty() {
        return lines;
    }
    format!(
        "No check reached these. Only an exhaustive search can tell whether any execution \
         does.\n{lines}"
    )
}

/// What the run as a whole shows.
pub(super) fn conclusion(results: &Results) -> String {
    let verdict = match (results.exit(), results.fault_result()) {
        _ if results.checks.is_empty() => "This shard has no checks.".to_owned(),
        (_, Some(result)) => fault_conclusion(results, result),
        (Exit::Found, None) => match properties(results.checks.iter()) {
            Some(broken) => format!("FAILED: {broken} broke."),
            None => "FAILED: a scenario does not reach all of its lines and outcomes.".to_owned(),
        },
        (Exit::CutShort, None) => "INCOMPLETE: nothing was found, but this is no pass.".to_owned(),
        (_, None) => "Nothing was found.".to_owned(),
    };
    let verdict = match (results.exit(), &results.plan.fault) {
        (Exit::NothingFound | Exit::CutShort, None) if !results.checks.is_empty() => {
            format!("{verdict}\n{}{}", unreached(results), weak_memory_extent(results))
        }
        _ => verdict,
    };
    let unstarted = results.checks.iter().filter(|entry| !entry.was_started()).count();
    match &results.stopped_by {
        Some(limit) if unstarted == 0 => format!("Cut short by {limit}.\n{verdict}"),
        Some(limit) => {
            format!(
                "Cut short by {limit}, with {} not started.\n{verdict}",
                counted(unstarted, "check")
            )
        }
        None => verdict,
    }
}

/// The properties that these checks broke, if any did.
fn properties<'a>(entries: impl Iterator<Item = &'a Entry>) -> Option<String> {
    let broken: BTreeSet<_> = entries.filter_map(|entry| entry.property.as_deref()).collect();
    (!broken.is_empty()).then(|| Vec::from_iter(broken).join(", "))
}

fn fault_conclusion(results: &Results, result: FaultResult) -> String {
    let fault = results.plan.fault.as_deref().unwrap_or_default();
    match result {
        FaultResult::Caught => match properties(results.caught_by()) {
            Some(broken) => format!("The planted fault {fault} was caught: it breaks {broken}."),
            None => format!("The planted fault {fault} was caught: an outcome is out of reach."),
        },
        FaultResult::FailsAnyway => format!(
            "NOT CAUGHT: the file fails without the planted fault {fault} too. Mend it first."
        ),
        FaultResult::Undecided => format!(
            "INCOMPLETE: the search ended too early to tell whether it shows the planted fault \
             {fault}."
        ),
        FaultResult::Missed => {
            let hint = match Fault::find(fault) {
                Some(fault) if fault.needs_weak_memory => " Only weak memory can show it.",
                Some(fault) if is_liveness(fault) => " Only stateright can show it.",
                _ => "",
            };
            format!("NOT CAUGHT: these checks missed the planted fault {fault}.{hint}")
        }
    }
}
