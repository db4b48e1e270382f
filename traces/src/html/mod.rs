//! The view for browsers: one file that needs no network.
//!
//! All wording is decided here. The script only lays it out, and only ever as text nodes.

use serde_json::{Value as Json, json};

use crate::explain::{Explanation, RowKind};
use crate::{Ending, Invalid, Starved, Trace};

impl Trace {
    /// A web page with a swimlane for each thread, which the keyboard steps through.
    ///
    /// # Errors
    /// If [`Trace::validate`] fails.
    pub fn to_html(&self) -> Result<String, Invalid> {
        let explained = Explanation::new(self)?;
        let title = format!("{} in {}", explained.trace.property, explained.trace.scenario);
        Ok(format!(
            include_str!("page.html"),
            title = as_text(&title.replace('`', "")),
            verdict = as_prose(&explained.verdict()),
            style = include_str!("viewer.css"),
            // No `<` is left that could end the script element.
            data = data(&explained).to_string().replace('<', "\\u003c"),
            script = script(),
        ))
    }
}

fn as_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Sets what stands between backticks as code.
fn as_prose(text: &str) -> String {
    let parts = text.split('`').map(as_text).enumerate();
    parts
        .map(|(index, part)| if index % 2 == 0 { part } else { format!("<code>{part}</code>") })
        .collect()
}

/// The modules as one, each after those that it imports.
fn script() -> String {
    let modules = [
        include_str!("data.js"),
        include_str!("dom.js"),
        include_str!("arrows.js"),
        include_str!("timeline.js"),
        include_str!("panels.js"),
        include_str!("viewer.js"),
    ];
    let lines = modules.iter().flat_map(|module| module.split_inclusive('\n'));
    lines.filter(|line| !line.starts_with("import ")).collect()
}

/// The step that the page opens at: the likeliest cause, or else the last step with a line.
fn opening_step(explained: &Explanation) -> Option<usize> {
    let steps = &explained.trace.steps;
    let last = steps.iter().rposition(|step| step.location.is_some());
    explained.suspects().next().or(last).or(steps.len().checked_sub(1))
}

/// The `Data` type of `data.js`.
fn data(explained: &Explanation) -> Json {
    let trace = &explained.trace;
    let threads = trace.threads.iter().enumerate().map(|(index, thread)| {
        let stuck = matches!(thread.ending, Ending::Blocked(_))
            || trace.starved.contains(&Starved::Thread(index));
        json!({ "name": thread.name, "ending": explained.ending(index), "stuck": stuck })
    });
    let words = trace.words.iter().zip(explained.words_with_values()).map(|(word, is_known)| json!({ "name": word.name, "initial": is_known.then_some(&word.initial) }));
    let races = explained.races.iter().map(|race| [race.first, race.second]);
    json!({
        "scenario": trace.scenario,
        "description": trace.description,
        "scenarioText": trace.scenario_text,
        "fault": trace.fault,
        "tellingLocation": trace.location_to_blame(explained.suspects()),
        "failedAt": trace.failed_at,
        "openingStep": opening_step(explained),
        "facts": explained.facts(),
        "story": explained.story(),
        "threads": threads.collect::<Json>(),
        "words": words.collect::<Json>(),
        "steps": (0..trace.steps.len()).map(|index| step(explained, index)).collect::<Json>(),
        "races": races.collect::<Vec<_>>(),
        "folded": rows(explained, false),
        "unfolded": rows(explained, true),
        "loopStart": trace.loop_start,
        "sources": trace.sources,
    })
}

fn step(explained: &Explanation, index: usize) -> Json {
    let step = explained.step(index);
    json!({
        "thread": step.thread,
        "call": explained.call_of(index).map(|call| &call.label),
        "brief": explained.cell(index, false),
        "full": explained.cell(index, true),
        "site": step.site,
        "word": step.word,
        "written": explained.lasting_write(index).map(|(_, value)| value),
        "reads": step.read().is_some(),
        "ordering": step.ordering,
        "location": step.location,
        "saw": explained.source_of(index),
        "missed": step.missed,
        "handover": explained.handovers[index],
        "unsynchronised": explained.fails_to_synchronise(index),
        "remarks": explained.remarks(index),
        "races": explained.race_letters(index),
        "faulted": step.faulted,
    })
}

fn rows(explained: &Explanation, all_steps: bool) -> Json {
    let rows = explained.rows(all_steps).into_iter().map(|row| {
        let call = explained.call_of(row.step);
        let returned = || call.map(|call| call.with_result());
        let (kind, last, text) = match row.kind {
            RowKind::Whole(steps) => ("whole", *steps.end(), returned()),
            RowKind::Enter => ("enter", row.step, call.map(|call| call.label.clone())),
            RowKind::Return => ("return", row.step, returned()),
            RowKind::Step => ("step", row.step, None),
            RowKind::Loop => ("loop", row.step, None),
        };
        json!({ "kind": kind, "step": row.step, "last": last, "text": text })
    });
    rows.collect()
}
