//! Cuts a race down: first its calls, then its threads. [`Race::trace`] then shortens the schedule.

use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_engine::counterexample::Subject;
use corogate_engine::memory::MemoryModel;
use corogate_engine::model::{Halt, Model, Violation};
use corogate_engine::result::Counterexample;
use corogate_engine::runtime::{Execution, Move};
use corogate_engine::search::shortest;
use corogate_seq::fuzz::Campaign;
use corogate_seq::lang::lines;

use super::race::{self, Race};
use crate::case::Case;
use crate::check::Check;
use crate::scenario_file;

/// The random schedules that a smaller scenario gets.
const SCHEDULES: u64 = 40;
/// The states that a search of all its schedules may visit.
const MAX_STATES: u64 = 5_000;

/// A file as the words of each line.
type Text = Vec<Vec<String>>;

/// A race that fails in the same way, and from which no line can go. If `budget` stops, the
/// smallest so far.
pub fn shrink(mut race: Race, budget: &Arc<Budget>) -> Race {
    // Sampling is cheap, and gets the scenario small enough to search.
    for is_thorough in [false, true] {
        let (mut text, mut next, mut failures) = (split(race.text()), 0, 0);
        while failures < text.len() && budget.stopped().is_none() {
            next = (next + text.len() - 1) % text.len();
            let mut smaller = without(&text, next).into_iter();
            match smaller.find_map(|it| Some((fails_again(&race, &it, is_thorough, budget)?, it))) {
                Some(found) => ((race, text), failures) = (found, 0),
                None => failures += 1,
            }
        }
    }
    race
}

pub(super) fn samples(model: &Arc<Model>) -> impl Iterator<Item = Counterexample> {
    (0..SCHEDULES).filter_map(|run| race::execute(model, &Campaign::default().input(run).1).1)
}

fn fails_again(race: &Race, text: &Text, is_thorough: bool, budget: &Arc<Budget>) -> Option<Race> {
    let (property, old) = (race.property()?, &race.case);
    let heading = format!("# {}\n", old.scenario.description);
    let scenario =
        scenario_file::parse_unrehearsed(&old.scenario.name, &join(heading, text)).ok()?;
    // A failure that needs 32-bit words keeps them.
    let case = Case { word_bits: old.word_bits, ..race::case(&scenario, old.fault) };
    // A fault is planted for the threads, so a setup that shows it would make an empty trace.
    let model = Some(case.model()).filter(|model| model.setup_failure.is_none())?;
    let wanted = cause(&race.counterexample);
    let is_same = |it: &Counterexample| cause(it) == wanted;
    if let Some(check) = &race.weak {
        let check = Check { case: case.clone(), ..check.clone() };
        let counterexample = is_thorough.then(|| check.search(&model, 1, budget).counterexample)?;
        return Some(Race {
            case,
            counterexample: counterexample.filter(is_same)?,
            weak: Some(check),
        });
    }
    let counterexample =
        follow(&model, &race.counterexample.moves).into_iter().chain(samples(&model)).find(is_same);
    let search = || {
        shortest(&model, MemoryModel::Sc, Some(property), &budget.part().with_max_work(MAX_STATES))
    };
    let counterexample = counterexample.or_else(|| is_thorough.then(search)?.filter(is_same))?;
    Some(Race { case, counterexample, weak: None })
}

/// Nearly any cut makes a file miss what it asks for in some new way, so for those properties the
/// message counts too. Its lines and names move as the file shrinks.
fn cause(counterexample: &Counterexample) -> Option<(&'static str, Option<String>)> {
    let Halt::Violation(Violation { property, message }) = &counterexample.halt else {
        return None;
    };
    let without_numbers = || message.replace(|it: char| it.is_ascii_digit(), "");
    Some((property, scenario_file::is_own_property(property).then(without_numbers)))
}

/// Keeps to an earlier order of threads as far as it fits.
fn follow(model: &Arc<Model>, moves: &[Move]) -> Option<Counterexample> {
    let mut execution = Execution::start(model, MemoryModel::Sc);
    let mut turns = moves.iter().map(|step| step.thread).chain((0..model.threads.len()).cycle());
    while !execution.is_over() {
        let thread = turns.find(|thread| execution.is_enabled(*thread))?;
        execution.step(Move { thread, choice: None });
    }
    let (halt, moves) = (execution.halt.take()?, std::mem::take(&mut execution.moves));
    Some(Counterexample::new(halt, moves, MemoryModel::Sc))
}

fn split(text: &str) -> Text {
    let words = lines(text).map(|mut line| {
        std::iter::from_fn(|| line.take(|word| Some(word.to_lowercase()))).collect()
    });
    words.collect()
}

fn is_heading(line: &[String]) -> bool {
    ["thread", "finally", "reach", "never"].contains(&line[0].as_str())
}

/// Leaves out each thread that has no call left.
fn join(mut file: String, text: &Text) -> String {
    let mut indent = "";
    for (index, line) in text.iter().enumerate() {
        let is_empty = text.get(index + 1).is_none_or(|next| is_heading(next));
        if is_empty && ["thread", "finally"].contains(&line[0].as_str()) {
            continue;
        }
        let words = line.join(" ").replace(" | ", "|");
        file += &format!("{}{words}\n", if is_heading(line) { "" } else { indent });
        indent = if is_heading(line) { "  " } else { indent };
    }
    file
}

/// The ways to do without a line, or without a part of it.
fn without(text: &Text, index: usize) -> Vec<Text> {
    let line = &text[index];
    let replaced = |lines: usize, new: Option<Vec<String>>| {
        let mut text = text.clone();
        text.splice(index..index + lines, new);
        text
    };
    let mut ways = match line[0].as_str() {
        // Without it other schedules might fail for a reason of the scenario's own.
        "may-stay-asleep" if text.iter().any(|it| it[0] == "run" || it[0] == "block") => {
            return Vec::new();
        }
        "thread" | "finally" => {
            let body = text[index + 1..].iter().take_while(|line| !is_heading(line)).count();
            vec![replaced(1 + body, None)]
        }
        "pin" => {
            // One left behind would be given back by nobody, or was never taken.
            let unpin = text[index..].iter().position(|it| it[0] == "unpin" && it[1] == line[1]);
            let mut both = replaced(1, None);
            unpin.into_iter().for_each(|offset| _ = both.remove(index + offset - 1));
            vec![both, replaced(1, None)]
        }
        _ => vec![without_names(text, index), replaced(1, None)],
    };
    // A step of a task's plan runs from its `to` or `then` to the next.
    let starts =
        line.iter().enumerate().filter(|(_, word)| ["to", "then"].contains(&word.as_str()));
    for (start, _) in starts {
        let rest = line[start + 1..].iter().position(|word| word == "then" || word == "->");
        let end = rest.map_or(line.len(), |length| start + 1 + length);
        let mut shorter = [&line[..start], &line[end..]].concat();
        if shorter.get(start).is_some_and(|word| word == "then") {
            shorter[start].clone_from(&line[start]);
        }
        ways.push(replaced(1, Some(shorter)));
    }
    ways.dedup();
    ways
}

/// Removes a line, and every line about what it creates. Later names move down.
fn without_names(text: &Text, index: usize) -> Text {
    let verb = &text[index][0];
    let letters = match verb.as_str() {
        "register" => "e",
        "wait-open" => "w",
        "waker" => "k",
        "spawn" => "tf",
        _ => "",
    };
    let gone = text[..=index].iter().filter(|line| line[0] == *verb).count();
    let rename = |word: &String| {
        let name = word.split_at_checked(1).filter(|(letter, _)| letters.contains(letter));
        match name.and_then(|(letter, digits)| Some((letter, digits.parse::<usize>().ok()?))) {
            Some((_, number)) if number == gone => None,
            Some((letter, number)) if number > gone => Some(format!("{letter}{}", number - 1)),
            _ => Some(word.clone()),
        }
    };
    let others = text.iter().enumerate().filter(|(other, _)| *other != index);
    others.filter_map(|(_, line)| line.iter().map(rename).collect()).collect()
}
