//! Which lines of a file did something in at least one execution of a search.
//!
//! A line that is always refused or never reached checks nothing. A file may have more lines than
//! a model may have outcomes, and a refusal has a reason, so this is kept beside the search.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use corogate_engine::runtime::event;
use corogate_harness::scripted::{Answer, Refusal};
use corogate_seq::lang::{Call, How};
use rustc_hash::FxHashMap;

use super::syntax::{Command, Program, Statement};

/// What has been seen of one line, or of one step of a task's plan.
#[derive(Default)]
struct Seen {
    was_begun: AtomicBool,
    was_accepted: AtomicBool,
    refusal: OnceLock<Refusal>,
}

impl Seen {
    fn constant_refusal(&self) -> Option<Refusal> {
        self.refusal.get().copied().filter(|_| !self.was_accepted.load(Relaxed))
    }
}

pub struct LineCoverage {
    program: Arc<Program>,
    /// By line number.
    lines: FxHashMap<u32, Arc<Seen>>,
    /// Equal steps of several plans count as one.
    steps: FxHashMap<How, Arc<Seen>>,
}

impl LineCoverage {
    pub(super) fn new(program: &Arc<Program>) -> Self {
        let lines = program.statements().map(|it| (it.place.line, Arc::default()));
        let steps = program.statements().flat_map(|it| &it.plan).map(|how| (*how, Arc::default()));
        Self { program: program.clone(), lines: lines.collect(), steps: steps.collect() }
    }

    /// Notes that a thread has come to a line.
    pub(super) fn begin(&self, statement: &Statement) {
        let seen = self.lines[&statement.place.line].clone();
        // An engine may run a thread on values that it never reads. Only real steps have events.
        event(move |_| {
            seen.was_begun.store(true, Relaxed);
            Ok(())
        });
    }

    /// Notes the answer to `command`, which is the line's own or one that its `run` has made.
    pub(super) fn end(&self, statement: &Statement, command: Command, answer: Answer) {
        let seen = match command {
            _ if command == statement.command => self.lines.get(&statement.place.line),
            Command::Call(Call::Resumed(_, how)) => self.steps.get(&how),
            _ => None,
        };
        let Some(seen) = seen.cloned() else { return };
        event(move |_| {
            match answer {
                Ok(_) => seen.was_accepted.store(true, Relaxed),
                Err(refusal) => _ = seen.refusal.set(refusal),
            }
            Ok(())
        });
    }

    /// The lines that have checked nothing, each as an outcome that no execution reaches.
    pub fn gaps(&self) -> Vec<String> {
        let mut statements: Vec<_> = self.program.statements().collect();
        statements.sort_by_key(|statement| statement.place.line);
        let mut gaps = Vec::new();
        let mut was_previous_begun = true;
        for statement in statements {
            let (line, command) = (statement.place.line, statement.command);
            let seen = &self.lines[&line];
            let was_begun = seen.was_begun.load(Relaxed);
            let has_ended = seen.was_accepted.load(Relaxed) || seen.refusal.get().is_some();
            if !was_begun && was_previous_begun {
                gaps.push(format!("{command} (line {line}), as the owner stays asleep before it"));
            } else if was_begun && !has_ended && statement.expected.is_some() {
                gaps.push(format!("the result of {command} (line {line}), which never returns"));
            } else if let (Some(refusal), None) = (seen.constant_refusal(), &statement.expected) {
                let reason = self.program.explain(command, refusal);
                gaps.push(format!("{command} (line {line}) without a refusal: {reason}"));
            }
            for how in &statement.plan {
                if let Some(refusal) = self.steps[how].constant_refusal() {
                    gaps.push(format!("the step {how} (line {line}) without a refusal: {refusal}"));
                }
            }
            was_previous_begun = was_begun;
        }
        gaps
    }
}
