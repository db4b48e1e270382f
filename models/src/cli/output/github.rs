//! Annotations and the job summary of GitHub Actions.

use std::collections::HashSet;
use std::env;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::{MAIN_SEPARATOR, Path};

use corogate_trace::Location;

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

/// The checks that did not pass and have no trace to say why. A file gives each reason once.
fn other_problems(results: &Results) -> impl Iterator<Item = &Entry> {
    let is_problem = |it: &&Entry| it.verdict.exit_code() != 0 && it.counterexample.is_none();
    let mut seen = HashSet::new();
    results.checks.iter().filter(is_problem).filter(|entry| entry.was_started()).filter(
        move |entry| entry.failed_file().is_none_or(|file| seen.insert((file, &entry.reason))),
    )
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
    let in_source = entry.counterexample.as_ref().and_then(|it| it.location.clone());
    let in_scenario = entry.scenario_location.as_ref().map(in_repository);
    let place = match in_scenario.or(in_source) {
        Some(at) => format!("file={},line={},", property(&at.file), at.line),
        None => String::new(),
    };
    let details = match &entry.counterexample {
        Some(counterexample) => counterexample.text.clone(),
        None => text::finding(entry).unwrap_or_default(),
    };
    // The runner cuts a message at 4,096 characters, so the command goes first.
    let message = format!("{}\n{details}", text::replay_hint(entry));
    format!("::error {place}title={}::{}\n", property(&title(entry)), data(message.trim()))
}

/// GitHub takes a path from the root of the checkout, whichever folder the step runs in.
fn in_repository(location: &Location) -> Location {
    let from_root = || {
        let root = Path::new(&env::var_os("GITHUB_WORKSPACE")?).canonicalize().ok()?;
        let path = Path::new(&location.file).canonicalize().ok()?;
        Some(path.strip_prefix(root).ok()?.to_string_lossy().into_owned())
    };
    let file = from_root().unwrap_or_else(|| location.file.clone());
    Location { file: file.replace(MAIN_SEPARATOR, "/"), line: location.line }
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
