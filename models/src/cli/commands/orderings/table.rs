//! The rows as text, within 80 columns.

use std::path::Path;

use super::row::{Necessity, Row};
use crate::cli::output::console::{counted, grouped, hanging, shell_word};

pub(super) fn text(rows: &[Row], folder: &Path) -> String {
    let mut text = line("line", "site", "ordering", "to", "what breaks");
    for of_file in rows.chunk_by(|one, next| one.location.file == next.location.file) {
        text += &format!("{}\n", of_file[0].location.file);
        text.extend(of_file.iter().map(row));
    }
    text.extend(rows.iter().filter_map(note));
    text + "\n" + &summary(rows, folder)
}

fn line(number: &str, site: &str, ordering: &str, to: &str, result: &str) -> String {
    format!("{number:>5}  {site:28} {ordering:8} {to:8} {result}\n")
}

fn row(row: &Row) -> String {
    let site = format!("{}{}", row.site, if row.on_failure { " (failure)" } else { "" });
    let to = row.weakened_to.map_or("-".to_owned(), |to| to.to_string());
    let result = match row.result {
        Necessity::NothingToWeaken => "nothing to weaken",
        Necessity::Needed => row.property.as_deref().unwrap_or_default(),
        Necessity::NotShownToBeNeeded => "not shown to be needed",
        Necessity::NotReached => "no scenario reaches it",
        Necessity::Incomplete => "incomplete",
    };
    line(&row.location.line.to_string(), &site, &row.ordering.to_string(), &to, result)
}

/// A paragraph on a weakening that needs a stated reason.
fn note(row: &Row) -> Option<String> {
    let (states, scenarios) = (grouped(row.executions), counted(row.scenarios.len(), "scenario"));
    let searched = match row.result {
        Necessity::NotShownToBeNeeded => format!("holds in {states} states of {scenarios}"),
        Necessity::NotReached => "was not tried: no modelled thread makes the operation".to_owned(),
        _ => return None,
    };
    let reason = hanging("  ", row.reason.unwrap_or("No reason is stated."));
    Some(format!("\n{}{reason}", hanging("", &format!("{} {searched}.", row.weakening.as_ref()?))))
}

fn summary(rows: &[Row], folder: &Path) -> String {
    let with = |result| rows.iter().filter(move |row| row.result == result);
    let counts = [
        (Necessity::Needed, "with a counterexample"),
        (Necessity::NotShownToBeNeeded, "not shown to be needed"),
        (Necessity::NotReached, "not reached"),
        (Necessity::Incomplete, "incomplete"),
    ];
    let counts = counts.map(|(result, words)| (with(result).count(), words));
    let total = counts.iter().map(|(count, _)| count).sum();
    let parts = counts.iter().filter(|(count, _)| *count > 0);
    let parts: String = parts.map(|(count, words)| format!(", {count} {words}")).collect();
    let mut text = hanging("", &format!("{}{parts}.", counted(total, "weakening")));

    let mut causes: Vec<_> =
        with(Necessity::Incomplete).filter_map(|row| row.message.as_ref()).collect();
    causes.sort();
    causes.dedup();
    text.extend(causes.into_iter().map(|cause| hanging("incomplete: ", cause)));
    if let Some(trace) = rows.iter().find_map(|row| row.trace.as_ref()) {
        let (folder, trace) = (shell_word(folder), shell_word(trace));
        text += &format!(
            "The traces are in {folder}. To replay one:\n  corogate trace replay {trace}\n"
        );
    }
    text
}
