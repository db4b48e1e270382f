//! The view for Markdown: a Mermaid sequence diagram.

use crate::explain::{Explanation, Row, RowKind};
use crate::{Ending, Invalid, StepKind, Trace};

/// Mermaid does not wrap notes unless asked to, so longer ones are broken here.
const NOTE_WIDTH: usize = 48;

impl Trace {
    /// A Mermaid sequence diagram of the folded trace, without a Markdown fence. Dotted arrows
    /// lead from a write to a read in another thread, and crossed ones to a read that missed it.
    ///
    /// # Errors
    /// If [`Trace::validate`] fails.
    pub fn to_mermaid(&self) -> Result<String, Invalid> {
        let explained = Explanation::new(self)?;
        let threads = &explained.trace.threads;
        let mut lines = vec!["sequenceDiagram".to_owned()];
        for (index, thread) in threads.iter().enumerate() {
            lines.push(format!("participant T{index} as {}", label(&thread.name)));
        }
        for row in explained.rows(false) {
            lines.extend(statements(&explained, &row));
        }
        lines.extend(self.loop_start.map(|_| "end".to_owned()));
        for (index, thread) in threads.iter().enumerate() {
            if thread.ending != Ending::Finished {
                lines.push(format!("Note over T{index}: {}", label(&explained.ending(index))));
            }
        }
        if let Some(last) = threads.len().checked_sub(1) {
            let mut notes = vec![explained.verdict()];
            notes.extend(explained.starved().chain(explained.why()).chain(explained.cure()));
            notes.extend(explained.doubt());
            lines.extend(notes.iter().map(|note| format!("Note over T0,T{last}: {}", label(note))));
        }
        Ok(lines.join("\n    ") + "\n")
    }
}

fn statements(explained: &Explanation, row: &Row) -> Vec<String> {
    let thread = explained.step(row.step).thread;
    let note = |text: &str| format!("Note over T{thread}: {}", label(text));
    match (&row.kind, explained.call_of(row.step)) {
        (RowKind::Loop, _) => vec!["loop for ever".to_owned()],
        (RowKind::Whole(_), Some(call)) => vec![note(&call.with_result())],
        (RowKind::Enter, Some(call)) => vec![note(&call.label), format!("activate T{thread}")],
        (RowKind::Return, Some(call)) => {
            vec![note(&call.with_result()), format!("deactivate T{thread}")]
        }
        _ => vec![step(explained, row.step)],
    }
}

fn step(explained: &Explanation, index: usize) -> String {
    let step = explained.step(index);
    let mut text = format!("{}. {}", index + 1, explained.cell(index, false));
    text.extend(explained.race_letters(index).chars().map(|letter| format!(" [race {letter}]")));
    text.extend(step.faulted.then_some(" [planted fault]"));
    text.extend(explained.remarks(index).iter().map(|remark| format!(" [{remark}]")));
    let (here, text) = (step.thread, label(&text));
    let thread_of = |index| explained.step(index).thread;
    let unlock =
        explained.handovers[index].filter(|&from| explained.step(from).kind == StepKind::Unlock);
    let source = explained.source_of(index).or(unlock).map(thread_of).filter(|&from| from != here);
    match (step.kind, step.missed, source, step.peer) {
        (_, Some(missed), ..) => format!("T{}--xT{here}: {text}", thread_of(missed)),
        (StepKind::Spawn, _, _, Some(child)) => format!("T{here}->>T{child}: {text}"),
        (StepKind::Join, _, _, Some(child)) => format!("T{child}->>T{here}: {text}"),
        (StepKind::Deliver | StepKind::Lock, _, Some(from), _) => {
            format!("T{from}->>T{here}: {text}")
        }
        (_, _, Some(from), _) => format!("T{from}-->>T{here}: {text}"),
        (StepKind::Wake, _, _, Some(to)) => format!("T{here}-)T{to}: {text}"),
        _ => format!("Note over T{here}: {text}"),
    }
}

/// Text in which nothing is Mermaid, Markdown or HTML syntax.
fn label(text: &str) -> String {
    let lines = crate::text::wrap(text, NOTE_WIDTH, "");
    let mut out = String::new();
    for c in lines.join("\n").chars() {
        // A colon is syntax only after Mermaid's `wrap` and `nowrap` prefixes.
        let is_syntax = c == ':' && (out.is_empty() || out.to_lowercase().ends_with("wrap"));
        match c {
            '\n' => out.push_str("<br/>"),
            _ if is_syntax || "#;<>&%`\"$\\{}@".contains(c) => {
                out += &format!("#{};", u32::from(c))
            }
            _ => out.push(c),
        }
    }
    if out.is_empty() { "#32;".to_owned() } else { out }
}
