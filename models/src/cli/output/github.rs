//! Annotations and the job summary of GitHub Actions.

use std::env;
use std::fs::OpenOptions;
use std::io::Write;

use super::console::printable;
use super::results::{Entry, Results};
use super::{console, text};
use crate::cli::exit::Exit;

/// GitHub shows ten error annotations for a step, and drops a summary of over 1 MiB.
const MAX_ANNOTATIONS: usize = 10;
const MAX_SUMMARY_BYTES: usize = 900_000;

/// Does nothing outside GitHub Actions. The runner reads annotations from either stream.
pub(super) fn publish(results: &Results, print: fn(&str)) {
    if env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        print(&annotations(results));
    }
    if let Some(path) = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) {
        let file = OpenOptions::new().append(true).create(true).open(&path);
        if let Err(cause) = file.and_then(|mut file| file.write_all(summary(results).as_bytes())) {
            console::warn(&format!("{}: cannot write the job summary: {cause}", path.display()));
        }
    }
}

/// The checks that did not pass and have no trace to say why.
fn other_problems(results: &Results) -> impl Iterator<Item = &Entry> {
    let is_problem = |it: &&Entry| it.verdict.exit_code() != 0 && it.counterexample.is_none();
    results.checks.iter().filter(is_problem).filter(|entry| entry.was_started())
}

fn annotations(results: &Results) -> String {
    let problems = results.clearest_violations().into_iter().chain(other_problems(results));
    let mut lines: String = problems.take(MAX_ANNOTATIONS).map(annotation).collect();
    if lines.is_empty()
        && (results.exit() != Exit::NothingFound
            || results.plan.fault.is_some()
            || !results.never_reached().is_empty())
    {
        lines = format!("::warning title=corogate::{}\n", data(&text::conclusion(results)));
    }
    lines
}

fn annotation(entry: &Entry) -> String {
    let location = entry.counterexample.as_ref().and_then(|it| it.location.as_ref());
    let place = location.map(|at| format!("file={},line={},", property(&at.file), at.line));
    let message = text::explanation(entry).or_else(|| text::finding(entry)).unwrap_or_default();
    let (place, title) = (place.unwrap_or_default(), property(&title(entry)));
    format!("::error {place}title={title}::{}\n", data(message.trim_end()))
}

fn title(entry: &Entry) -> String {
    match &entry.property {
        Some(property) => format!("{property} is violated in {}", entry.scenario),
        None => format!("{} is {} ({})", entry.scenario, entry.verdict, entry.label()),
    }
}

fn data(text: &str) -> String {
    console::inert(&printable(text)).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// Text that is safe in an element of HTML.
fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// All text goes into HTML blocks, where Markdown is not read. A blank line would end one.
fn summary(results: &Results) -> String {
    let inline = |text: &str| escaped(text).replace('\n', " ");
    let shard = results.shard.map(|shard| format!(", shard {shard}")).unwrap_or_default();
    let (conclusion, totals) = (inline(&text::conclusion(results)), text::totals(results));
    let mut parts = vec![format!("## corogate{shard}\n\n<p><b>{conclusion}</b> {totals}</p>\n\n")];
    for entry in results.clearest_violations().into_iter().chain(other_problems(results)) {
        let body = text::explanation(entry).or_else(|| text::finding(entry)).unwrap_or_default();
        parts.push(format!(
            "<h3>{}</h3>\n\n<pre>\n{}</pre>\n\n",
            inline(&title(entry)),
            escaped(&body)
        ));
    }
    let rows = results.checks.iter().map(|entry| {
        let Entry { verdict, states, seconds, .. } = entry;
        let cells = [
            inline(&entry.scenario),
            entry.label(),
            verdict.to_string(),
            console::grouped(*states),
            format!("{seconds:.1}"),
        ];
        format!("<tr><td>{}</td></tr>\n", cells.join("</td><td>"))
    });
    parts.push(format!(
        "<details><summary>Every check</summary><table>\n<tr><th>scenario</th><th>check</th>\
         <th>verdict</th><th>states or runs</th><th>seconds</th></tr>\n{}</table></details>\n\n",
        rows.collect::<String>()
    ));
    parts.into_iter().fold(String::new(), |page, part| {
        if page.len() + part.len() <= MAX_SUMMARY_BYTES { page + &part } else { page }
    })
}
