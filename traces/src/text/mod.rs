//! The view for terminals and logs.

mod table;
mod wrap;

use std::collections::{BTreeMap, BTreeSet};

use crate::explain::{Explanation, Row, RowKind, listed, sentence};
use crate::{Ending, Invalid, Trace};
pub(crate) use wrap::wrap;

/// How [`Trace::to_text`] lays a trace out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextOptions {
    /// Open every call and show whole values. Off by default.
    pub all_steps: bool,
    /// Use ANSI colours, which never carry information of their own. Off by default.
    pub color: bool,
    /// The longest line in columns, taken as 40 to 240. The default is 80.
    pub width: usize,
    /// Say that `--steps` opens what is folded, for a command that has this flag. Off by default.
    pub steps_flag: bool,
}

impl Default for TextOptions {
    fn default() -> Self {
        Self { all_steps: false, color: false, width: 80, steps_flag: false }
    }
}

#[derive(Clone, Copy)]
enum Style {
    Plain,
    Bold,
    Faint,
    Alarm,
    Racing,
}

impl TextOptions {
    fn paint(&self, style: Style, text: &str) -> String {
        let code = match style {
            _ if !self.color || text.is_empty() => return text.to_owned(),
            Style::Plain => return text.to_owned(),
            Style::Bold => "1",
            Style::Faint => "2",
            Style::Alarm => "1;31",
            Style::Racing => "35",
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }

    fn paragraph(&self, style: Style, text: &str) -> Vec<String> {
        wrap(text, self.width, "  ").iter().map(|line| self.paint(style, line)).collect()
    }
}

impl Trace {
    /// The trace for a terminal or a log: plain sentences, then a column for each thread.
    ///
    /// # Errors
    /// If [`Trace::validate`] fails.
    pub fn to_text(&self, options: &TextOptions) -> Result<String, Invalid> {
        let options = TextOptions { width: options.width.clamp(40, 240), ..*options };
        let explained = Explanation::new(self)?;
        let rows = explained.rows(options.all_steps);
        let story = explained.story();
        let mut sections = [
            heading(&explained, &options),
            story
                .iter()
                .flat_map(|text| options.paragraph(Style::Plain, &format!("- {text}")))
                .collect(),
            table::draw(&explained, &rows, &options),
            [endings(&explained, &options), footnote(&explained, &rows, &options)].concat(),
        ]
        .map(|lines| lines.join("\n"))
        .to_vec();
        sections.retain(|section| !section.is_empty());
        Ok(sections.join("\n\n") + "\n")
    }
}

fn heading(explained: &Explanation, options: &TextOptions) -> Vec<String> {
    let trace = &explained.trace;
    let mut scenario = format!("Scenario {} ({})", trace.scenario, explained.facts().join(", "));
    if !trace.description.is_empty() {
        scenario = format!("{scenario}: {}", trace.description);
    }
    let verdict = options.paragraph(Style::Alarm, &explained.verdict());
    [verdict, options.paragraph(Style::Plain, &sentence(&scenario))].concat()
}

/// Who is blocked on what. Threads that end alike share a clause, and the blocked come first.
fn endings(explained: &Explanation, options: &TextOptions) -> Vec<String> {
    let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut style = Style::Plain;
    for (index, thread) in explained.trace.threads.iter().enumerate() {
        groups.entry(explained.ending(index)).or_default().push(thread.name.clone());
        if matches!(thread.ending, Ending::Blocked(_)) {
            style = Style::Bold;
        }
    }
    let clause = |(ending, names): (&String, &Vec<String>)| {
        format!("{} {} {ending}", listed(names), if names.len() == 1 { "is" } else { "are" })
    };
    match groups.iter().map(clause).collect::<Vec<_>>().join("; ") {
        clauses if clauses.is_empty() => Vec::new(),
        clauses => options.paragraph(style, &format!("At the end, {clauses}.")),
    }
}

/// What the table leaves out.
fn footnote(explained: &Explanation, rows: &[Row], options: &TextOptions) -> Vec<String> {
    let shown = rows.iter().filter(|row| row.kind == RowKind::Step);
    let shown: Vec<_> = shown.map(|row| explained.step(row.step)).collect();
    let mut notes = Vec::new();
    let files: BTreeSet<_> = shown.iter().flat_map(|s| &s.location).map(|at| &*at.file).collect();
    if files.iter().any(|file| file.contains('/')) {
        notes.push(format!("Files: {}.", Vec::from_iter(files).join(", ")));
    }
    if !options.all_steps {
        let words: BTreeSet<usize> = shown.iter().filter_map(|step| step.word).collect();
        let steady = explained.steady_flags_of(words.into_iter());
        if !steady.is_empty() {
            notes.push(format!("Set throughout: {}.", steady.join(", ")));
        }
        let total = explained.trace.steps.len();
        let shown = (0..total).filter(|&index| explained.is_stand_in(index)).count()
            + rows
                .iter()
                .filter(|row| row.kind == RowKind::Step && !explained.is_stand_in(row.step))
                .count();
        if shown < total {
            let hint = if options.steps_flag { "; --steps opens all" } else { "" };
            notes.push(format!("{shown} of {total} steps shown{hint}."));
        }
    }
    if notes.is_empty() { Vec::new() } else { options.paragraph(Style::Faint, &notes.join(" ")) }
}
