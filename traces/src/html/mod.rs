//! The view for browsers: one file that needs no network.
//!
//! All wording is decided here. The script only lays it out, and only ever as text nodes.

use serde_json::{Value as Json, json};

use crate::explain::{Explanation, RowKind};
use crate::{Ending, Invalid, Trace};

impl Trace {
    /// A web page with a swimlane for each thread, which the keyboard steps through.
    ///
    /// # Errors
    /// If [`Trace::validate`] fails.
    pub fn to_html(&self) -> Result<String, Invalid> {
        let explained = Explanation::new(self)?;
        Ok(format!(
            include_str!("page.html"),
            title =
                as_text(&format!("{} in {}", explained.trace.property, explained.trace.scenario)),
            verdict = as_text(&explained.verdict()),
            style = include_str!("viewer.css"),
            // No `<` is left that could end the script element.
            data = data(&explained).to_string().replace('<', "\\u003c"),
            script = include_str!("viewer.js"),
        ))
    }
}

fn as_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The `Data` type of `viewer.js`.
fn data(explained: &Explanation) -> Json {
    let trace = &explained.trace;
    let threads = trace.threads.iter().enumerate().map(|(index, thread)| {
        let blocked = matches!(thread.ending, Ending::Blocked(_));
        json!({ "name": thread.name, "ending": explained.ending(index), "blocked": blocked })
    });
    let words = trace.words.iter().map(|w| json!({ "name": w.name, "initial": w.initial }));
    let races = explained.races.iter().map(|race| [race.first, race.second]);
    json!({
        "scenario": trace.scenario,
        "description": trace.description,
        "scenarioText": trace.scenario_text,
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
        "written": step.written().map(|(_, value)| value),
        "reads": step.read().is_some(),
        "ordering": step.ordering,
        "location": step.location,
        "saw": explained.source_of(index),
        "missed": step.missed,
        "stale": explained.staleness(index),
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
