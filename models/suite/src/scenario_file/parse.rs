//! From text to a [`Program`].

use corogate_seq::lang::{
    Call, Expected, How, InputError, Kind, Line, Script, Settings, Words, first_thread, is_trace,
    lines,
};

use super::syntax::{Clause, Command, OWNER, Place, Program, Rule, Statement, Thread};
use super::{linearizable, names};
use crate::scenarios::MAX_PRODUCERS;

/// With a plan's steps counted too.
const MAX_CALLS: usize = 200;
const MAX_THREADS: usize = 16;
const MAX_THREAD_NAME: usize = 20;
const MAX_RULES: usize = 32;
pub(super) const MAX_CLAUSES: usize = 4;

/// The words that start a line and are not calls, beside [`Settings::WORDS`].
const KEYWORDS: [&str; 7] =
    ["setup", "thread", "finally", "reach", "never", "may-stay-asleep", "linearizable"];

/// The parts of a file, in their order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    #[default]
    Settings,
    Setup,
    Threads,
    Finally,
    Rules,
}

#[derive(Default)]
struct Parser {
    program: Program,
    part: Part,
    calls: usize,
}

/// Parses and checks a file, and fits its tables to its calls.
pub(super) fn program(text: &str) -> Result<Program, InputError> {
    let mut program = syntax_tree(text)?;
    names::check(&program)?;
    program.rules.iter().try_for_each(|rule| rule.check(&program))?;
    if program.is_linearizable {
        let count = program.producers(program.copies().unwrap_or(0));
        linearizable::check_size(count + usize::from(program.has_owner()))?;
    }
    program.settings = names::fitted_settings(&program)?;
    Ok(program)
}

/// A file as it is written.
pub(crate) fn syntax_tree(text: &str) -> Result<Program, InputError> {
    if is_trace(text) {
        return Err(InputError::new("this is a trace; `corogate trace replay` runs it again"));
    }
    if first_thread(text).is_none() && Script::parse(text.as_bytes()).is_ok() {
        return Err(InputError::new(
            "this file has no `thread`, so it is a plain sequence; `corogate run` plays it",
        ));
    }
    let mut parser = Parser::default();
    lines(text).try_for_each(|words| parser.line(words))?;
    if parser.program.threads.is_empty() {
        return Err(InputError::new(match parser.calls {
            0 => "the file is empty: it has no call",
            _ => "the file has no `thread` line",
        }));
    }
    Ok(parser.program)
}

fn place(words: &Words<'_>) -> Place {
    Place { line: words.line(), column: words.column() }
}

impl Parser {
    fn line(&mut self, mut words: Words<'_>) -> Result<(), InputError> {
        let start = place(&words);
        if self.setting(&mut words)? {
            return self.enter(Part::Settings, start, "a setting must come before the first call");
        }
        if words.eat("setup") {
            self.enter(Part::Settings, start, "`setup` must come before the first call")?;
            self.part = Part::Setup;
        } else if words.eat("thread") {
            self.enter(
                Part::Threads,
                start,
                "a thread must come before `finally` and the outcomes",
            )?;
            self.thread(start, &mut words)?;
        } else if words.eat("finally") {
            let misplaced = "`finally` comes once, after the threads and before the outcomes";
            if self.part != Part::Threads {
                return Err(start.error(misplaced));
            }
            self.part = Part::Finally;
        } else if let Some(is_forbidden) = words.lookup(&[("reach", false), ("never", true)]) {
            if self.part < Part::Threads {
                return Err(start.error("`reach` and `never` must come after the threads"));
            }
            self.part = Part::Rules;
            return self.rule(start, is_forbidden, words);
        } else {
            return self.call(statement(words)?);
        }
        words.end()
    }

    fn enter(&mut self, part: Part, place: Place, too_late: &str) -> Result<(), InputError> {
        if self.part > part {
            return Err(place.error(too_late));
        }
        self.part = part;
        Ok(())
    }

    fn setting(&mut self, words: &mut Words<'_>) -> Result<bool, InputError> {
        let program = &mut self.program;
        let is_width = words.clone().eat("word-bits");
        if words.eat("may-stay-asleep") {
            program.may_stay_asleep = true;
        } else if words.eat("linearizable") {
            program.is_linearizable = true;
        } else if !program.settings.parse_line(words)? {
            return Ok(false);
        } else if is_width {
            program.word_bits = Some(program.settings.word_bits);
        }
        words.end().map(|()| true)
    }

    fn thread(&mut self, start: Place, words: &mut Words<'_>) -> Result<(), InputError> {
        let (threads, at_name) = (&mut self.program.threads, place(words));
        let name = words.take(thread_name).ok_or_else(|| {
            let what = format!("a thread's name of at most {MAX_THREAD_NAME} letters and digits");
            let without_colon = words.peek().and_then(|word| thread_name(word.strip_suffix(':')?));
            words.unexpected(&what, without_colon.as_deref())
        })?;
        if let Some(earlier) = threads.iter().find(|thread| thread.name == name) {
            let line = earlier.place.line;
            return Err(at_name.error(format!("line {line} already has a thread `{name}`")));
        }
        if threads.len() == MAX_THREADS {
            return Err(start.error(format!("a file has at most {MAX_THREADS} `thread` lines")));
        }
        let at_times = place(words);
        let copies = match words.peek() {
            None => None,
            Some(_) if words.eat("times") => Some(words.number(1..=MAX_PRODUCERS as u64)?),
            Some(_) => return Err(words.unexpected("`times N` or the end of the line", ["times"])),
        };
        if copies.is_some() && name == OWNER {
            return Err(at_times.error("there is one owner; only a producer can be replicated"));
        }
        if copies.is_some() && threads.iter().any(|thread| thread.copies.is_some()) {
            let message = "only one thread can have `times`, because `--producers` sets its count";
            return Err(at_times.error(message));
        }
        let copies = copies.map(|count| count as usize);
        threads.push(Thread { place: start, name, copies, body: Vec::new() });
        Ok(())
    }

    fn call(&mut self, statement: Statement) -> Result<(), InputError> {
        let Statement { place, command, .. } = statement;
        self.calls += 1 + statement.plan.len();
        if self.calls > MAX_CALLS {
            return Err(place.error(format!("a scenario has at most {MAX_CALLS} calls")));
        }
        self.part = self.part.max(Part::Setup);
        let body = match (self.part, self.program.threads.last_mut()) {
            (Part::Rules, _) => {
                return Err(place.error("a call must come before `reach` and `never`"));
            }
            (Part::Finally, _) => &mut self.program.finally,
            (_, None) => &mut self.program.setup,
            (_, Some(thread)) => {
                if thread.name != OWNER && !matches!(command, Command::Call(Call::Producer(_))) {
                    return Err(place.error(format!(
                        "`{command}` is the owner's call, and `{}` is a producer; \
                         put it under `thread {OWNER}`",
                        thread.name
                    )));
                }
                &mut thread.body
            }
        };
        body.push(statement);
        Ok(())
    }

    fn rule(
        &mut self,
        start: Place,
        is_forbidden: bool,
        mut words: Words<'_>,
    ) -> Result<(), InputError> {
        if self.program.rules.len() == MAX_RULES {
            return Err(start.error(format!("a file has at most {MAX_RULES} outcome lines")));
        }
        let mut clauses = Vec::new();
        while let Some(head) = words.before("and") {
            clauses.push(self.clause(head)?);
            if clauses.len() == MAX_CLAUSES {
                return Err(words.error(format!("an outcome has at most {MAX_CLAUSES} parts")));
            }
        }
        clauses.push(self.clause(words)?);
        self.program.rules.push(Rule { line: start.line, is_forbidden, clauses });
        Ok(())
    }

    fn clause(&self, mut words: Words<'_>) -> Result<Clause, InputError> {
        let mut known: Vec<_> = self.program.threads.iter().map(|it| it.name.as_str()).collect();
        known.extend((!self.program.finally.is_empty()).then_some(OWNER));
        let labels: Vec<_> = known.iter().map(|name| format!("{name}:")).collect();
        let label = |word: &str| labels.iter().position(|label| *label == word.to_lowercase());
        let thread = words.take(label).map(|index| known[index].to_owned());
        let is_label = |word: &str| word.ends_with(':') || label(&format!("{word}:")).is_some();
        let parsed = statement(words.clone());
        if thread.is_none() && parsed.is_err() && words.peek().is_some_and(is_label) {
            let labels = labels.iter().map(String::as_str);
            return Err(words.unexpected("a call, or a thread's name and a colon", labels));
        }
        let Statement { place, command, expected, names, .. } = parsed?;
        let expected = expected.ok_or_else(|| place.error("an outcome needs `-> RESULT`"))?;
        Ok(Clause { place, thread, command, has_value: has_value(words), expected, names })
    }
}

/// Whether a call that has parsed ends in a number. A made-up handle is none.
fn has_value(mut words: Words<'_>) -> bool {
    let mut last = "";
    while !words.eat_arrow()
        && let Some(word) = words.take(Some)
    {
        last = word;
    }
    last.starts_with(|c: char| c.is_ascii_digit()) && !last.contains(':')
}

fn thread_name(word: &str) -> Option<String> {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    (is_plain && word.chars().count() <= MAX_THREAD_NAME).then(|| word.to_lowercase())
}

fn statement(mut words: Words<'_>) -> Result<Statement, InputError> {
    let start = place(&words);
    let (mut names, mut plan) = (Vec::new(), Vec::new());
    let command = match words.lookup(&Command::WORDS) {
        Some(Command::Join(_)) if words.peek().is_some() && !words.clone().eat_arrow() => {
            let (at, gate) = (place(&words), words.name(Kind::Executor)?);
            names.push((gate, at));
            Command::Join(Some(gate))
        }
        Some(command) => command,
        None => {
            let head = words.clone().eat("spawn").then(|| words.before("to")).flatten();
            let has_plan = head.is_some();
            let line = match head {
                Some(mut head) => Line::parse(&mut head, &[])?,
                None => Line::parse(&mut words, &other_words())?,
            };
            names.extend(line.call.clone().names_mut().map(|name| {
                let (line, column) = line.error_at(*name, "").position.unwrap_or_default();
                (*name, Place { line, column })
            }));
            let command = Command::Call(line.call);
            if !has_plan {
                return Ok(Statement {
                    place: start,
                    command,
                    plan,
                    expected: line.expected,
                    names,
                });
            }
            if line.expected.is_some() {
                return Err(start.error("the result goes after the task's steps"));
            }
            while plan.is_empty() || words.eat("then") {
                let (at, mut how) = (place(&words), How::parse(&mut words)?);
                names.extend(how.name_mut().map(|name| (*name, at)));
                plan.push(how);
            }
            command
        }
    };
    let expected = match words.peek() {
        None => None,
        Some(_) if words.eat_arrow() => Some(Expected::parse(&mut words)?),
        Some(_) if plan.is_empty() => {
            return Err(words.unexpected("`->` or the end of the line", ["->"]));
        }
        Some(_) => return Err(words.unexpected("`then`, `->` or the end of the line", ["then"])),
    };
    Ok(Statement { place: start, command, plan, expected, names })
}

fn other_words() -> Vec<&'static str> {
    let commands = Command::WORDS.iter().map(|(word, _)| *word);
    commands.chain(KEYWORDS).chain(Settings::WORDS).collect()
}
