//! Source lines, named the same way on every machine.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Cure, Strengthening, Trace};

/// Lines kept on each side of a step's own line.
const CONTEXT_LINES: u32 = 3;

/// A line of source code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Location {
    /// A relative path with forward slashes.
    pub file: String,
    /// Counts from 1.
    pub line: u32,
}

impl Location {
    /// Names a line without naming the machine: an absolute path is cut down to start at its
    /// package's folder.
    ///
    /// ```
    /// # use corogate_trace::Location;
    /// assert_eq!(Location::new("/home/me/queue/src/ring.rs", 7).to_string(), "queue/src/ring.rs:7");
    /// assert_eq!(Location::new(r"core\src\gate.rs", 7).to_string(), "core/src/gate.rs:7");
    /// ```
    pub fn new(file: &str, line: u32) -> Self {
        let file = file.replace('\\', "/");
        if !file.starts_with('/') && file.get(1..3) != Some(":/") {
            return Self { file, line };
        }
        let parts: Vec<&str> = file.split('/').skip(1).collect();
        let is_root = |part: &&str| ["src", "tests", "examples", "benches"].contains(part);
        let package = parts.iter().rposition(is_root).unwrap_or(parts.len()).saturating_sub(1);
        Self { file: parts[package..].join("/"), line }
    }
}

impl From<&std::panic::Location<'_>> for Location {
    fn from(caller: &std::panic::Location<'_>) -> Self {
        Self::new(caller.file(), caller.line())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Trace {
    /// Every line that the trace names.
    pub(crate) fn locations(&self) -> impl Iterator<Item = &Location> {
        let cure = self.strengthenings().iter().map(|change| &change.location);
        self.steps.iter().flat_map(|step| &step.location).chain(&self.failed_at).chain(cure)
    }

    /// The changes of the cure, if one was found.
    pub(crate) fn strengthenings(&self) -> &[Strengthening] {
        match &self.cure {
            Some(Cure::Strengthen(changes)) => changes,
            _ => &[],
        }
    }

    /// Fills [`Trace::sources`] with the lines around each step, the failure and the cure. `read`
    /// is asked once for the text of each file, and may not have it.
    pub fn embed_sources(&mut self, mut read: impl FnMut(&str) -> Option<String>) {
        let mut wanted: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
        for Location { file, line } in self.locations() {
            let around = line.saturating_sub(CONTEXT_LINES)..=line.saturating_add(CONTEXT_LINES);
            wanted.entry(file).or_default().extend(around);
        }
        let mut sources = BTreeMap::new();
        for (file, numbers) in wanted {
            let Some(text) = read(file) else { continue };
            let lines = (1..).zip(text.lines()).filter(|(number, _)| numbers.contains(number));
            let excerpt = lines.map(|(number, line)| (number, line.to_owned())).collect();
            sources.insert(file.to_owned(), excerpt);
        }
        self.sources.extend(sources);
    }
}
