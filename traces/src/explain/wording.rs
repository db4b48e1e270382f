//! Words for single steps, calls and endings.

use super::Explanation;
use super::races::changes;
use crate::{Call, Ending, Starved, Step, StepKind, Value};

impl Call {
    /// Such as `notify w1 e1 → idle-wake`.
    pub(crate) fn with_result(&self) -> String {
        match self.result.as_deref() {
            None | Some("") => self.label.clone(),
            Some(result) => format!("{} → {result}", self.label),
        }
    }
}

impl Step {
    /// Whether this step is an operation on an atomic or a cell.
    pub(super) fn is_access(&self) -> bool {
        use StepKind::{FailedCompareExchange, Load, ReadModifyWrite, Store};
        matches!(self.kind, Load | Store | ReadModifyWrite | FailedCompareExchange)
            || self.is_plain()
    }

    pub(super) fn short_operation(&self) -> &str {
        match (self.kind, self.operation.as_str()) {
            (StepKind::FailedCompareExchange, _) => "failed CAS",
            (_, "compare_exchange" | "compare_exchange_weak") => "CAS",
            (StepKind::Load, "") => "load",
            (StepKind::Store, "") => "store",
            (StepKind::ReadModifyWrite, "") => "update",
            (StepKind::Read, _) => "read",
            (StepKind::Write, _) => "write",
            (_, "") => "use",
            (_, operation) => operation,
        }
    }
}

/// What a step did to its word.
enum Effect {
    Reads(String),
    Keeps(String),
    Changes(String, String),
}

impl Explanation {
    /// The name of a step's word.
    pub(super) fn word_of(&self, step: &Step) -> &str {
        step.word.map_or("", |word| &self.trace.words[word].name)
    }

    fn effect(&self, step: &Step, in_full: bool) -> Option<(&str, Effect)> {
        let word = step.word?;
        let show = |value: &Value, other| {
            if in_full { value.to_string() } else { self.brief(word, value, other) }
        };
        let effect = match (&step.before, step.written()) {
            (Some(old), Some((_, new))) if changes(step) => {
                match (show(old, Some(new)), show(new, Some(old))) {
                    (from, to) if from != to => Effect::Changes(from, to),
                    _ => Effect::Changes(
                        format!("{old} ({})", old.number),
                        format!("{new} ({})", new.number),
                    ),
                }
            }
            (_, Some((_, value))) => Effect::Keeps(show(value, None)),
            (read, None) => Effect::Reads(show(read.as_ref()?, None)),
        };
        Some((&self.trace.words[word].name, effect))
    }

    /// A step as a table shows it, such as `CAS gate[1]: IdleArmed → IdleArmed+Requested`.
    pub fn cell(&self, index: usize, in_full: bool) -> String {
        use StepKind::{Join, Lock, Spawn, Unlock};
        let step = self.step(index);
        let access = self.effect(step, in_full).map(|(word, effect)| match effect {
            Effect::Reads(value) => format!("{word} = {value}"),
            Effect::Keeps(value) => format!("{word} stays {value}"),
            Effect::Changes(from, to) => format!("{word}: {from} → {to}"),
        });
        let (main, aside) = if step.is_access() {
            let access = access.as_deref().unwrap_or(self.word_of(step));
            (format!("{} {access}", step.short_operation()), step.text.clone())
        } else if matches!(step.kind, Spawn | Join | Lock | Unlock) {
            (self.event(step), step.text.clone())
        } else {
            (self.event(step), access)
        };
        match aside.filter(|aside| !aside.is_empty()) {
            Some(aside) => format!("{main} ({aside})"),
            None => main,
        }
    }

    /// A step as the verb phrase of a sentence, such as `reads gate[1] as IdleArmed`.
    pub(super) fn deed(&self, index: usize) -> String {
        let step = self.step(index);
        match self.effect(step, false).filter(|_| step.is_access()) {
            Some((word, Effect::Reads(value))) => format!("reads {word} as {value}"),
            Some((word, Effect::Keeps(value))) => format!("leaves {word} at {value}"),
            Some((word, Effect::Changes(from, to))) => {
                format!("changes {word} from {from} to {to}")
            }
            None if step.kind == StepKind::Fence => "passes a fence".to_owned(),
            None => self.event(step),
        }
    }

    /// A step that has no value to show.
    fn event(&self, step: &Step) -> String {
        let text = step.text.as_deref().filter(|text| !text.is_empty());
        let or = |default| text.unwrap_or(default).to_owned();
        let peer = |link| {
            let name = step.peer.map(|peer| &self.trace.threads[peer].name);
            name.map(|name| format!(" {link} {name}")).unwrap_or_default()
        };
        let (word, child) =
            (self.word_of(step), step.peer.map_or("", |p| &self.trace.threads[p].name));
        let mode = match step.operation.trim_start_matches("try_") {
            "read" => " for reading",
            "write" => " for writing",
            _ => "",
        };
        match step.kind {
            StepKind::Read => format!("reads {word}"),
            StepKind::Write => format!("writes {word}"),
            StepKind::Spawn => format!("spawns {child}"),
            StepKind::Join => format!("joins {child}"),
            StepKind::Lock => format!("locks {word}{mode}"),
            StepKind::Unlock => format!("unlocks {word}"),
            StepKind::Fence => or("fence"),
            StepKind::Block => match text {
                Some(text) if text.starts_with("blocks") => text.to_owned(),
                Some(primitive) => format!("blocks on {primitive}"),
                None => "blocks".to_owned(),
            },
            StepKind::Wake if text.is_none() => format!("wakes{}", peer("up")),
            StepKind::Choice => match (text, &step.after) {
                (None, Some(alternative)) => format!("chooses {alternative}"),
                _ => format!("chooses: {}", or("an alternative")),
            },
            StepKind::Send => format!("sends {}{}", or("a message"), peer("to")),
            StepKind::Deliver => format!("receives {}{}", or("a message"), peer("from")),
            _ if step.operation.is_empty() => or("takes a step"),
            _ => or(&step.operation),
        }
    }

    /// How a thread ends, such as ``blocked on the doorbell, inside `sleep` ``.
    pub fn ending(&self, thread: usize) -> String {
        let state = match &self.trace.threads[thread].ending {
            Ending::Finished => return "finished".to_owned(),
            Ending::Runnable if self.trace.starved.contains(&Starved::Thread(thread)) => {
                "starved".to_owned()
            }
            Ending::Runnable => "still runnable".to_owned(),
            Ending::Blocked(on) if on.is_empty() => "blocked".to_owned(),
            Ending::Blocked(on) => format!("blocked on {on}"),
        };
        let mut calls = self.trace.calls.iter().rev();
        match calls.find(|call| call.thread == thread && call.result.is_none()) {
            Some(call) => format!("{state}, inside `{}`", call.label),
            None => state,
        }
    }

    /// The scenario, engine and settings, such as `engine loom`.
    pub fn facts(&self) -> Vec<String> {
        let trace = &self.trace;
        let mut facts = vec![format!("engine {}", trace.engine)];
        facts.extend(trace.parameters.producers.map(|n| counted(n, "producer")));
        facts.extend(trace.parameters.other.iter().map(|(key, value)| format!("{key}={value}")));
        facts.extend(trace.seed.map(|seed| format!("seed {seed}")));
        facts.extend(trace.fault.iter().map(|fault| format!("planted fault {fault}")));
        facts.push(counted(trace.steps.len(), "step"));
        facts
    }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and c`.
pub(crate) fn listed(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} and {last}", most.join(", ")),
    }
}

/// Ends a text with a full stop, unless it has its own.
pub(crate) fn sentence(text: &str) -> String {
    let text = text.trim_end();
    if text.ends_with(['.', '!', '?']) { text.to_owned() } else { format!("{text}.") }
}
