//! Keeps a trace's text from acting on whatever displays it.

use crate::{Ending, Thread, Trace};

/// The most characters of one name or phrase that a view shows.
const MAX_PHRASE: usize = 200;
/// The most characters of one message or description that a view shows.
const MAX_PROSE: usize = 4000;

/// A name or a phrase, on one line and with its control characters spelled out.
pub(crate) fn phrase(text: &str) -> String {
    visible(text, MAX_PHRASE)
}

/// The same for a message, which may be longer.
pub(crate) fn prose(text: &str) -> String {
    visible(text, MAX_PROSE)
}

fn visible(text: &str, limit: usize) -> String {
    let mut out = String::new();
    let mut chars = text.chars();
    for c in chars.by_ref().take(limit) {
        if is_control(c) { out.extend(c.escape_default()) } else { out.push(c) }
    }
    if chars.next().is_some() {
        out.push('…');
    }
    out
}

/// Includes the characters that break lines or reverse the text around them, and those XML bans.
fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

impl Trace {
    /// A copy in which every text that views show is safe to print.
    pub(crate) fn printable(mut self) -> Self {
        let mut phrases = vec![&mut self.scenario, &mut self.property];
        phrases.extend(&mut self.fault);
        for Thread { name, ending } in &mut self.threads {
            phrases.push(name);
            if let Ending::Blocked(on) = ending {
                phrases.push(on);
            }
        }
        phrases.extend(self.words.iter_mut().flat_map(|w| [&mut w.name, &mut w.initial.text]));
        for call in &mut self.calls {
            phrases.push(&mut call.label);
            phrases.extend(&mut call.result);
        }
        for step in &mut self.steps {
            phrases.extend([&mut step.operation, &mut step.site]);
            phrases.extend(step.before.iter_mut().chain(&mut step.after).map(|v| &mut v.text));
            phrases.extend(step.location.iter_mut().map(|at| &mut at.file).chain(&mut step.text));
        }
        phrases.into_iter().for_each(|text| *text = phrase(text));
        let sentences = [&mut self.description, &mut self.message];
        for text in sentences.into_iter().chain(&mut self.possibly_spurious) {
            *text = prose(text);
        }
        let settings = self.parameters.other.iter();
        self.parameters.other = settings.map(|(key, value)| (phrase(key), phrase(value))).collect();
        self.scenario_text = self
            .scenario_text
            .map(|text| text.lines().map(code_line).collect::<Vec<_>>().join("\n"));
        self.sources.values_mut().flatten().for_each(|(_, line)| *line = code_line(line));
        self.sources = self.sources.into_iter().map(|(file, text)| (phrase(&file), text)).collect();
        self
    }
}

fn code_line(line: &str) -> String {
    phrase(&line.replace('\t', "    "))
}
