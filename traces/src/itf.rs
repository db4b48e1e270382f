//! The view for other tools: the Informal Trace Format of Apalache and Quint.

use serde_json::{Map, Value as Json, json};

use crate::escape::phrase;
use crate::explain::Explanation;
use crate::{Invalid, Part, Trace, Value};

/// ITF repeats every word in every state, so a long and wide trace would fill a disk.
const MAX_ITF_BYTES: usize = 256 << 20;

/// Each variable and its type, without which Apalache refuses a trace.
const VARIABLES: [(&str, &str); 5] = [
    ("thread", "Str"),
    ("call", "Str"),
    ("action", "Str"),
    ("words", "Str -> Int"),
    ("decoded", "Str -> Str"),
];

impl Trace {
    /// The trace in the Informal Trace Format: the initial state, then one state for each step.
    ///
    /// The variables are `thread`, `call` and `action`, which describe the step that led to the
    /// state, and `words` and `decoded`, which map each word's name to its number and its text.
    ///
    /// # Errors
    /// If [`Trace::validate`] fails, or the output would be over 256 MiB.
    pub fn to_itf(&self) -> Result<String, Invalid> {
        let explained = Explanation::new(self)?;
        let names = unique_names(self);
        let initial = explained.trace.words.iter().zip(explained.words_with_values());
        let mut memory: Vec<Option<&Value>> =
            initial.map(|(word, is_known)| is_known.then_some(&word.initial)).collect();
        let mut out = opening(&explained);
        let first = state(0, ["", "", "init"], &names, &memory);
        within_limit(first.len().saturating_mul(self.steps.len()))?;
        out += &first;
        for index in 0..self.steps.len() {
            if let Some((word, value)) = explained.lasting_write(index) {
                memory[word] = Some(value);
            }
            let call = explained.call_of(index).map_or("", |call| &call.label);
            let mut action = explained.cell(index, true);
            action.extend(explained.remarks(index).iter().map(|remark| format!(" [{remark}]")));
            out += ",\n";
            out += &state(index + 1, [explained.actor(index), call, &action], &names, &memory);
            within_limit(out.len())?;
        }
        Ok(out + "\n  ]\n}\n")
    }
}

fn within_limit(bytes: usize) -> Result<(), Invalid> {
    if bytes <= MAX_ITF_BYTES {
        return Ok(());
    }
    let reason = format!("would take over {} MiB as ITF", MAX_ITF_BYTES >> 20);
    Err(Invalid { part: Part::Field("steps"), reason })
}

fn opening(explained: &Explanation) -> String {
    let meta = json!({
        "format": "ITF",
        "format-description": "https://apalache-mc.org/docs/adr/015adr-trace.html",
        "source": explained.trace.scenario,
        "status": "violation",
        "description": explained.verdict(),
        "explanation": explained.story().join("\n"),
        "varTypes": Map::from_iter(VARIABLES.map(|(name, kind)| (name.to_owned(), kind.into()))),
    });
    let vars = json!(VARIABLES.map(|(name, _)| name));
    // The last state is followed by the one that the loop's first step leads to.
    let repeat = explained.trace.loop_start.map(|start| format!("  \"loop\": {},\n", start + 1));
    let repeat = repeat.unwrap_or_default();
    format!("{{\n  \"#meta\": {meta},\n  \"vars\": {vars},\n{repeat}  \"states\": [\n")
}

/// The keys of an ITF map must differ, which the names of words need not.
fn unique_names(trace: &Trace) -> Vec<String> {
    let mut taken = std::collections::HashSet::new();
    let unique = |(index, word): (usize, &crate::Word)| {
        let mut name = string(&phrase(&word.name));
        while !taken.insert(name.clone()) {
            name = format!("{name}#{index}");
        }
        name
    };
    trace.words.iter().enumerate().map(unique).collect()
}

/// Apalache takes a name such as `END_OF_LIST` for a value of the type `LIST`, and not for a
/// string. A space at its end makes it one.
fn string(text: &str) -> String {
    let is_name = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_name && text.contains("_OF_") { format!("{text} ") } else { text.to_owned() }
}

fn state(index: usize, cause: [&str; 3], names: &[String], memory: &[Option<&Value>]) -> String {
    let map = |entry: fn(&Value) -> Json| {
        let pairs = names
            .iter()
            .zip(memory)
            .filter_map(|(name, &value)| Some(json!([name, entry(value?)])));
        Json::Object(Map::from_iter([("#map".to_owned(), pairs.collect())]))
    };
    let [thread, call, action] = cause.map(string);
    let state = json!({
        "#meta": { "index": index },
        "thread": thread,
        "call": call,
        "action": action,
        "words": map(|value| json!({ "#bigint": value.number.to_string() })),
        "decoded": map(|value| string(&value.to_string()).into()),
    });
    format!("    {state}")
}
