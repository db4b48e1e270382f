//! The user's source files, and the names that they give to things.

use std::collections::HashMap;
use std::{env, fs};

use corogate_trace::{Location, Trace};

use crate::rt::{Content, Site, graph};

/// What is known of the program's source.
#[derive(Clone, Copy)]
pub struct Program {
    /// The text of a file.
    pub read: fn(&str) -> Option<String>,
    /// The name of what is made at a place, if the source there does not tell.
    pub name: fn(&std::panic::Location<'_>) -> Option<String>,
}

impl Program {
    pub(crate) const ON_DISK: Self = Self { read, name: |_| None };
}

pub struct Sources {
    program: Program,
    /// The text of each file that could be read, by its name in the trace.
    texts: HashMap<String, Option<String>>,
}

impl Sources {
    pub fn new(program: Program) -> Self {
        Self { program, texts: HashMap::new() }
    }

    pub fn locate(&mut self, site: Site) -> Location {
        let location = Location::from(site);
        let read = self.program.read;
        self.texts.entry(location.file.clone()).or_insert_with(|| read(site.file()));
        location
    }

    pub fn embed(mut self, trace: &mut Trace) {
        let read = self.program.read;
        trace.embed_sources(|file| self.texts.remove(file).flatten().or_else(|| read(file)));
    }

    /// The variable or field that a location was made for, or else its type and its line.
    pub fn name_of(&mut self, location: &graph::Location) -> String {
        if let Some(name) = (self.program.name)(location.created) {
            return name;
        }
        let Location { file, line } = self.locate(location.created);
        let text = self.texts[&file].as_deref().unwrap_or_default();
        let text = text.lines().nth(line as usize - 1).unwrap_or_default();
        let before: String = text.chars().take(location.created.column() as usize - 1).collect();
        let kind = match location.content {
            Content::Cell => "cell",
            Content::Primitive(kind) => kind,
            _ => "atomic",
        };
        let file = file.rsplit('/').next().unwrap_or_default();
        bound_name(&before).map_or_else(|| format!("{kind}@{file}:{line}"), str::to_owned)
    }
}

/// The compiler names a file from the root of the workspace, and a test runs in its package.
fn read(file: &str) -> Option<String> {
    let package = env::current_dir().ok()?;
    package.ancestors().find_map(|folder| fs::read_to_string(folder.join(file)).ok())
}

/// The name in `let name = wrappers(` or `name: wrappers(`, at the end of the text.
fn bound_name(before: &str) -> Option<&str> {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let start = before.trim_end_matches(|c| is_in_name(c) || ":(&[".contains(c));
    let (pattern, is_field) = match start.trim_end().strip_suffix('=') {
        Some(pattern) => (pattern.rsplit_once("let ")?.1.split(':').next()?, false),
        None => (start.trim_end().strip_suffix(':')?, true),
    };
    let pattern = pattern.trim();
    let name = pattern.rsplit(|c| !is_in_name(c)).next()?;
    let is_whole = is_field || pattern.trim_start_matches("mut ") == name;
    (is_whole && !name.is_empty()).then_some(name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_is_taken_only_where_it_is_plain() {
        for (before, name) in [
            ("    let flag = Arc::new(", Some("flag")),
            ("let mut count: AtomicU8 = ", Some("count")),
            ("Ring { head: AtomicUsize::new(0), tail: ", Some("tail")),
            ("let (x, y) = (", None),
            ("let pair = Arc::new((AtomicU8::new(0), ", None),
            ("    Self(", None),
        ] {
            assert_eq!(super::bound_name(before), name, "{before}");
        }
    }
}
