//! Finding scenarios and faults by what the user typed.

use corogate_suite::faults;
use corogate_suite::faults::Fault;
use wildmatch::WildMatch;

use super::exit::Error;

/// The most characters of a wrong name that are compared and shown.
const MAX_NAME: usize = 80;
/// Of two measures that each run from 0 to 1. A name that is less alike is no suggestion.
const MIN_LIKENESS: f64 = 0.7;

/// The name itself if it is one. Otherwise a glob if it has `*` or `?`, and else a part of a name.
pub(super) fn matching<'a>(pattern: &str, names: &[&'a str]) -> Vec<&'a str> {
    let pattern = pattern.to_lowercase();
    if let Some(exact) = names.iter().find(|name| **name == pattern) {
        return vec![exact];
    }
    let glob = pattern.contains(['*', '?']).then(|| WildMatch::new(&pattern));
    let fits = |name: &&str| match &glob {
        Some(glob) => glob.matches(name),
        None => !pattern.is_empty() && name.contains(&pattern),
    };
    names.iter().copied().filter(fits).collect()
}

/// Says that no `noun` is called `typed`, and which ones come closest. `lister` shows them all.
pub(super) fn unknown(noun: &str, typed: &str, names: &[&str], lister: &str) -> Error {
    let typed: String = typed.chars().take(MAX_NAME).collect();
    let likeness = |name: &str| {
        let typed = typed.to_lowercase();
        strsim::normalized_damerau_levenshtein(&typed, name) + strsim::sorensen_dice(&typed, name)
    };
    let mut nearest = names.to_vec();
    nearest.retain(|name| likeness(name) >= MIN_LIKENESS);
    nearest.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)));
    nearest.truncate(3);
    let hint = if nearest.is_empty() {
        String::new()
    } else {
        format!("\nnearest: {}", nearest.join(", "))
    };
    Error(format!("no {noun} matches `{typed}`{hint}\n`corogate {lister}` shows them all"))
}

pub(super) fn fault(name: &str) -> Result<&'static Fault, Error> {
    let names: Vec<_> = faults::ALL.iter().map(|fault| fault.name).collect();
    Fault::find(&name.to_lowercase()).ok_or_else(|| unknown("fault", name, &names, "faults"))
}
