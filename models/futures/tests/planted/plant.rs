//! Builds the bugs into a file's text, each behind its switch. The build script runs this.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::bugs;

/// Lines keep their numbers. A bug whose place is gone is left out, and its test then fails.
pub fn plant_all(file: &str, text: &str) -> String {
    let mut switches: BTreeMap<(usize, usize), String> = BTreeMap::new();
    for (index, bug) in bugs::ALL.iter().enumerate().filter(|(_, bug)| bug.file == file) {
        let (place, wrong) = bug.edit;
        let Some(Range { start, end }) = find(text, place) else {
            println!("cargo::warning=the place of {} does not stand once in {file}", bug.name);
            continue;
        };
        let switch = format!("if crate::planted::is_on({index}) {{ {wrong} }} else ");
        switches.entry((start, end)).or_default().push_str(&switch);
    }
    let (mut planted, mut copied) = (String::new(), 0);
    for ((start, end), switch) in switches {
        assert!(copied <= start, "two bugs overlap in {file}");
        planted += &format!("{}{switch}{{ {} }}", &text[copied..start], &text[start..end]);
        copied = end;
    }
    planted + &text[copied..]
}

fn find(text: &str, place: &str) -> Option<Range<usize>> {
    let (before, rest) = place.split_once('«').unwrap_or(("", place));
    let (part, after) = rest.split_once('»').unwrap_or((rest, ""));
    let whole = [before, part, after].concat();
    let start = text.find(&whole).filter(|_| text.matches(&whole).count() == 1)? + before.len();
    Some(start..start + part.len())
}
