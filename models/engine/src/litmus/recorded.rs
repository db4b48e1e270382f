//! Reads `programs.jsonl`.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use serde::Deserialize;

use super::{Answer, Op, Program, Step};

/// A program with the answer that herd7 gave.
#[derive(Clone, Debug)]
pub struct Recorded {
    /// Its family and number, such as `mp-3`.
    pub name: String,
    /// The program. It has no `Await`.
    pub program: Program,
    /// All that it may do.
    pub answer: Answer,
}

#[derive(Deserialize)]
struct Line {
    name: String,
    threads: Vec<Vec<String>>,
    /// A digit for each value. A program with a race has none.
    outcomes: Option<Vec<String>>,
}

/// The 1,006 recorded programs.
pub fn recorded() -> Vec<Recorded> {
    include_str!("programs.jsonl").lines().map(parse_line).collect()
}

fn parse_line(text: &str) -> Recorded {
    let line: Line = serde_json::from_str(text).expect("a program in JSON");
    let (mut atomics, mut cells) = (BTreeSet::new(), BTreeSet::new());
    for step in line.threads.iter().flatten() {
        match step.split(' ').collect::<Vec<_>>()[..] {
            ["fence", ..] => false,
            ["read" | "write", name, ..] => cells.insert(name),
            [_, name, ..] => atomics.insert(name),
            _ => panic!("`{step}` names no location"),
        };
    }
    let parse_thread =
        |steps: &Vec<String>| steps.iter().map(|step| parse_step(step, &atomics, &cells)).collect();
    let threads = line.threads.iter().map(parse_thread).collect();
    let program = Program { atomics: atomics.len(), cells: cells.len(), threads };
    let digits = |text: &String| text.bytes().map(|digit| u64::from(digit - b'0')).collect();
    let answer = match &line.outcomes {
        Some(outcomes) => Answer::Outcomes(outcomes.iter().map(digits).collect()),
        None => Answer::Race,
    };
    Recorded { name: line.name, program, answer }
}

fn parse_step(text: &str, atomics: &BTreeSet<&str>, cells: &BTreeSet<&str>) -> Step {
    let (text, only_if) = match text.split_once(" if ") {
        Some((text, wanted)) => (text, Some(number(wanted))),
        None => (text, None),
    };
    let atomic = |name| atomics.range(..name).count();
    let cell = |name| cells.range(..name).count();
    let op = match text.split(' ').collect::<Vec<_>>()[..] {
        ["load", x, order] => Op::Load { atomic: atomic(x), order: ordering(order) },
        ["store", x, value, order] => {
            Op::Store { atomic: atomic(x), value: number(value), order: ordering(order) }
        }
        ["swap", x, value, order] => {
            Op::Swap { atomic: atomic(x), value: number(value), order: ordering(order) }
        }
        ["add", x, value, order] => {
            Op::Add { atomic: atomic(x), value: number(value), order: ordering(order) }
        }
        ["cas", x, expected, new, success, failure] => Op::Cas {
            atomic: atomic(x),
            expected: number(expected),
            new: number(new),
            success: ordering(success),
            failure: ordering(failure),
        },
        ["fence", order] => Op::Fence(ordering(order)),
        ["read", d] => Op::Read { cell: cell(d) },
        ["write", d, value] => Op::Write { cell: cell(d), value: number(value) },
        _ => panic!("`{text}` is not a step"),
    };
    Step { op, only_if }
}

fn number(text: &str) -> u64 {
    text.parse().expect("a number")
}

fn ordering(text: &str) -> Ordering {
    match text {
        "relaxed" => Ordering::Relaxed,
        "acquire" => Ordering::Acquire,
        "release" => Ordering::Release,
        "acqrel" => Ordering::AcqRel,
        "seqcst" => Ordering::SeqCst,
        _ => panic!("`{text}` is not an ordering"),
    }
}
