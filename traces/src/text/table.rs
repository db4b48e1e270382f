//! A column for each thread. Only one thread acts in a row, so its text may run on to the right.

use std::collections::HashMap;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::wrap::wrap;
use super::{Style, TextOptions};
use crate::explain::{Explanation, Row, RowKind};

/// Distances between columns to choose from. With 0, rows name their threads instead.
const PITCHES: [usize; 7] = [24, 18, 12, 8, 6, 4, 2];
/// The least room for the text of the last column.
const MIN_ROOM: usize = 26;
/// The rows that the choice of a pitch looks at.
const SAMPLE_ROWS: usize = 200;

pub(super) fn draw(explained: &Explanation, rows: &[Row], options: &TextOptions) -> Vec<String> {
    if rows.is_empty() {
        return Vec::new();
    }
    let cells = cells(explained, rows, options.all_steps);
    let number_width = cells.iter().map(|cell| cell.number.len()).fold("step".len(), usize::max);
    let mark_width = cells.iter().map(|cell| cell.marks.len()).max().unwrap_or(0);
    let table = |pitch| Table { explained, options, number_width, mark_width, pitch };
    let sample = &cells[..cells.len().min(SAMPLE_ROWS)];
    let last_thread = explained.trace.threads.len() - 1;
    let fitting =
        PITCHES.map(table).into_iter().filter(|table| table.room(last_thread) >= MIN_ROOM);
    // Wide columns are easier to tell apart, and worth a few wrapped rows.
    let best = fitting.min_by_key(|table| table.lines(sample).len() + 24 / table.pitch);
    best.unwrap_or(table(0)).lines(&cells)
}

/// A row's text, before it has a place.
struct Cell {
    kind: RowKind,
    thread: usize,
    number: String,
    marks: String,
    /// Ties the row to its call.
    bracket: &'static str,
    text: String,
    style: Style,
    /// The ordering and the source line.
    origin: String,
    remarks: Vec<String>,
}

fn cells(explained: &Explanation, rows: &[Row], in_full: bool) -> Vec<Cell> {
    let files = short_file_names(explained);
    let mut opened = vec![false; explained.trace.calls.len()];
    let mut cells = Vec::new();
    for row in rows {
        let (step, call) = (explained.step(row.step), explained.call_of(row.step));
        let mut cell = Cell {
            kind: row.kind.clone(),
            thread: step.thread,
            number: String::new(),
            marks: String::new(),
            bracket: "",
            text: String::new(),
            style: Style::Bold,
            origin: String::new(),
            remarks: Vec::new(),
        };
        match (&row.kind, call.zip(step.call)) {
            (RowKind::Whole(steps), Some((call, _))) => {
                cell.number = match (steps.start() + 1, steps.end() + 1) {
                    (first, last) if first == last => first.to_string(),
                    (first, last) => format!("{first}-{last}"),
                };
                cell.text = call.with_result();
            }
            (RowKind::Enter, Some((call, index))) => {
                opened[index] = true;
                (cell.bracket, cell.text) = ("┌ ", call.label.clone());
            }
            (RowKind::Return, Some((call, _))) => {
                (cell.bracket, cell.text) = ("└ ", call.with_result())
            }
            (RowKind::Step, _) => {
                cell.bracket = step.call.map_or("", |call| if opened[call] { "│ " } else { "  " });
                cell.text = explained.cell(row.step, in_full);
                annotate(&mut cell, explained, row.step, &files);
            }
            _ => {}
        }
        cells.push(cell);
    }
    cells
}

fn annotate(cell: &mut Cell, explained: &Explanation, index: usize, files: &HashMap<&str, &str>) {
    let step = explained.step(index);
    cell.number = (index + 1).to_string();
    cell.marks = explained.race_letters(index);
    cell.marks.extend(explained.fails_to_synchronise(index).then_some('*'));
    cell.marks.extend(step.faulted.then_some('!'));
    cell.style = if cell.marks.is_empty() { Style::Plain } else { Style::Racing };
    let ordering = step.ordering.map(|ordering| ordering.to_string());
    let place = step.location.as_ref().map(|at| format!("{}:{}", files[&*at.file], at.line));
    cell.origin = ordering.into_iter().chain(place).collect::<Vec<_>>().join(" ");
    cell.remarks = explained.remarks(index);
}

/// For each file, the shortest end of its path that tells it from the others.
fn short_file_names(explained: &Explanation) -> HashMap<&str, &str> {
    fn endings(path: &str) -> impl Iterator<Item = &str> {
        path.rmatch_indices('/').map(|(slash, _)| &path[slash + 1..]).chain([path])
    }
    let places = explained.trace.steps.iter().flat_map(|step| &step.location);
    let mut files: HashMap<&str, &str> = places.map(|at| (&*at.file, &*at.file)).collect();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for ending in files.keys().flat_map(|path| endings(path)) {
        *uses.entry(ending).or_default() += 1;
    }
    for short in files.values_mut() {
        *short = endings(short).find(|end| uses[end] == 1 && *end != "mod.rs").unwrap_or(short);
    }
    files
}

struct Table<'a> {
    explained: &'a Explanation,
    options: &'a TextOptions,
    number_width: usize,
    mark_width: usize,
    pitch: usize,
}

impl Table<'_> {
    fn gutter(&self, number: &str, marks: &str) -> String {
        let marks = format!("{marks:0$}", self.mark_width);
        format!("{number:>0$} {1} ", self.number_width, self.options.paint(Style::Racing, &marks))
    }

    /// The columns from the start of a thread's lane to the right edge.
    fn room(&self, thread: usize) -> usize {
        let used = self.number_width + self.mark_width + 2 + thread * self.pitch;
        self.options.width.saturating_sub(used)
    }

    /// The lanes to the left of a thread: solid where that thread is inside a call.
    fn rails(&self, open_calls: &[usize]) -> String {
        let rail =
            |&open: &usize| format!("{:1$.1$}", if open > 0 { "│" } else { "·" }, self.pitch);
        open_calls.iter().map(rail).collect()
    }

    fn names_fit(&self) -> bool {
        let mut threads = self.explained.trace.threads.iter();
        let last = threads.next_back().map_or(0, |thread| thread.name.width());
        last <= self.room(threads.len()) && threads.all(|thread| thread.name.width() < self.pitch)
    }

    /// The threads' names: side by side if they fit, or else as a staircase.
    fn header(&self) -> Vec<String> {
        let names = self.explained.trace.threads.iter().map(|thread| &thread.name);
        let bold = |text: &str| self.options.paint(Style::Bold, text);
        if self.names_fit() {
            let pad =
                |name: &String| name.clone() + &" ".repeat(self.pitch.saturating_sub(name.width()));
            return vec![
                self.gutter("step", "") + &bold(names.map(pad).collect::<String>().trim_end()),
            ];
        }
        let mut lines = Vec::new();
        for (thread, name) in names.enumerate().filter(|_| self.pitch > 0) {
            for part in wrap(name, self.room(thread), "") {
                let gutter = self.gutter(if lines.is_empty() { "step" } else { "" }, "");
                lines.push(gutter + &self.rails(&vec![0; thread]) + &bold(&part));
            }
        }
        lines
    }

    fn rule(&self, label: &str) -> String {
        self.options
            .paint(Style::Alarm, &format!("{:═<1$}", format!("══ {label} "), self.options.width))
    }

    fn lines(&self, cells: &[Cell]) -> Vec<String> {
        let threads = &self.explained.trace.threads;
        let mut lines = self.header();
        lines.push(self.options.paint(Style::Faint, &"─".repeat(self.options.width)));
        let rows_need_names = !self.names_fit() && (threads.len() > 3 || self.pitch == 0);
        let mut open_calls = vec![0; threads.len()];
        let mut running = None;
        for cell in cells {
            match cell.kind {
                RowKind::Loop => {
                    lines.push(self.rule("the loop starts here"));
                    continue;
                }
                RowKind::Enter => open_calls[cell.thread] += 1,
                RowKind::Return => open_calls[cell.thread] -= 1,
                _ => {}
            }
            let switched = running.replace(cell.thread) != Some(cell.thread);
            let name = (switched && rows_need_names).then(|| &*threads[cell.thread].name);
            lines.extend(self.place(cell, name, &open_calls));
        }
        let start = self.explained.trace.loop_start;
        lines
            .extend(start.map(|start| self.rule(&format!("back to step {}, for ever", start + 1))));
        lines
    }

    fn place(&self, cell: &Cell, name: Option<&str>, open_calls: &[usize]) -> Vec<String> {
        let room = self.room(cell.thread).saturating_sub(cell.bracket.width()).max(8);
        let start = cell.thread * self.pitch + cell.bracket.width();
        let continued = match cell.bracket {
            "┌ " => "│ ",
            "└ " => "  ",
            same => same,
        };
        let line = |(index, (style, text, origin)): (usize, (Style, String, String))| {
            let (gutter, bracket) = match index {
                0 => (self.gutter(&cell.number, &cell.marks), cell.bracket),
                _ => (self.gutter("", ""), continued),
            };
            let gap = self.gap(
                start + text.width()..(start + room).saturating_sub(origin.width()),
                open_calls,
            );
            let (text, origin) =
                (self.options.paint(style, &text), self.options.paint(Style::Faint, &origin));
            let rails = self.rails(&open_calls[..cell.thread]);
            format!("{gutter}{rails}{bracket}{text}{gap}{origin}").trim_end().to_owned()
        };
        cell.broken(name, room).into_iter().enumerate().map(line).collect()
    }

    /// The columns to the right of a text, with the lanes of the threads that are inside a call.
    fn gap(&self, columns: Range<usize>, open_calls: &[usize]) -> String {
        let is_rail = |column: usize| {
            let is_clear = column > columns.start && column + 1 < columns.end;
            let lane = column.checked_div(self.pitch).filter(|lane| lane * self.pitch == column);
            is_clear && lane.and_then(|lane| open_calls.get(lane)).is_some_and(|&open| open > 0)
        };
        columns.clone().map(|column| if is_rail(column) { '│' } else { ' ' }).collect()
    }
}

impl Cell {
    /// Lines of at most `room` columns: a style, the text on the left and the text on the right.
    fn broken(&self, name: Option<&str>, room: usize) -> Vec<(Style, String, String)> {
        let text = name.map(|name| format!("{name}: ")).unwrap_or_default() + &self.text;
        let left = |style, text: &str| {
            wrap(text, room, "  ").into_iter().map(move |part| (style, part, String::new()))
        };
        let mut lines: Vec<_> = left(self.style, &text).collect();
        match lines.last_mut() {
            _ if self.origin.is_empty() => {}
            Some((_, text, origin)) if text.width() + self.origin.width() < room => {
                origin.clone_from(&self.origin)
            }
            _ => {
                let parts = wrap(&self.origin, room, "").into_iter();
                lines.extend(parts.map(|part| (Style::Plain, String::new(), part)));
            }
        }
        for remark in &self.remarks {
            lines.extend(left(Style::Alarm, &format!("↑ {remark}")));
        }
        lines
    }
}
