//! Shortens decoded values to the part that matters. A value reads `Flag+Flag field=1 field=2`.

use super::Explanation;
use crate::{Step, Trace, Value};

/// For each word that has several flags and changes: the flags that it never loses.
pub(super) fn steady_flags(trace: &Trace) -> Vec<Vec<String>> {
    let mut texts: Vec<Vec<&str>> = trace.words.iter().map(|w| vec![&*w.initial.text]).collect();
    for (word, value) in trace.steps.iter().filter_map(Step::written) {
        texts[word].push(&value.text);
    }
    let steady = |texts: Vec<&str>| {
        let groups: Vec<&str> = texts.into_iter().map(|text| split(text).0).collect();
        if groups.iter().all(|group| *group == groups[0]) {
            return Vec::new();
        }
        let in_all = |flag: &&str| groups.iter().all(|group| group.split('+').any(|f| f == *flag));
        groups[0].split('+').filter(in_all).map(str::to_owned).collect()
    };
    texts.into_iter().map(steady).collect()
}

/// The flags, and the rest.
fn split(text: &str) -> (&str, &str) {
    let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
    if first.contains('=') { ("", text) } else { (first, rest) }
}

/// Whether a step leaves every flag and field of its word as it found them, and so loses nothing.
pub(super) fn only_adds_flags(step: &Step) -> bool {
    step.before.as_ref().zip(step.after.as_ref()).is_some_and(|(old, new)| {
        let ((old_flags, old_fields), (flags, fields)) = (split(&old.text), split(&new.text));
        let is_kept = |old_flag| flags.split('+').any(|flag| flag == old_flag);
        old_flags != flags && old_fields == fields && old_flags.split('+').all(is_kept)
    })
}

impl Explanation {
    /// A value without its word's steady flags, and without the fields it shares with `other`.
    pub(super) fn brief(&self, word: usize, value: &Value, other: Option<&Value>) -> String {
        if value.text.is_empty() {
            return value.to_string();
        }
        let (flags, fields) = split(&value.text);
        let is_news = |flag: &&str| !self.steady_flags[word].iter().any(|steady| steady == flag);
        let flags = flags.split('+').filter(is_news).collect::<Vec<_>>().join("+");
        let shared: Vec<&str> = other.map(|v| v.text.split(' ').collect()).unwrap_or_default();
        let fields =
            fields.split(' ').filter(|field| !(field.contains('=') && shared.contains(field)));
        // Where neither side of a change has a flag, the numbers alone tell it.
        let is_idle = flags == "none" && shared.first() == Some(&"none");
        let flags = if is_idle { "" } else { &flags };
        let parts: Vec<&str> =
            [flags].into_iter().chain(fields).filter(|p| !p.is_empty()).collect();
        if parts.is_empty() { "none".to_owned() } else { parts.join(" ") }
    }

    /// What [`Self::brief`] leaves out of the given words, such as `gate[1] Live+Bound`.
    pub fn steady_flags_of(&self, words: impl Iterator<Item = usize>) -> Vec<String> {
        let with_flags = words.filter(|&word| !self.steady_flags[word].is_empty());
        with_flags
            .map(|word| {
                format!("{} {}", self.trace.words[word].name, self.steady_flags[word].join("+"))
            })
            .collect()
    }
}
