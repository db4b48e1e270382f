//! Follows the `reach` and `never` lines through an execution.

use std::sync::Arc;

use corogate_engine::model::Violation;
use corogate_engine::op::LocationId;
use corogate_engine::runtime::{Builder, event};
use corogate_seq::lang::Reply;

use super::parse::MAX_CLAUSES;
use super::property::FORBIDDEN_OUTCOME;
use super::syntax::{Clause, Command, Program};

/// Follows the results of one execution.
pub(super) struct Outcomes {
    program: Arc<Program>,
    /// By rule: its text, and a ghost word with one bit for each set of its clauses that
    /// different calls have met. The empty set is always met, and has no bit.
    rules: Vec<(Arc<str>, LocationId)>,
}

impl Outcomes {
    pub fn new(program: &Arc<Program>, builder: &Builder) -> Self {
        let rules = program.rules.iter().map(|rule| {
            if !rule.is_forbidden {
                builder.must_reach(rule.to_string());
            }
            (rule.to_string().into(), builder.ghost("clauses"))
        });
        Self { rules: rules.collect(), program: program.clone() }
    }

    pub fn record(&self, thread: &str, command: Command, reply: Reply) {
        for (rule, (text, word)) in self.program.rules.iter().zip(&self.rules) {
            let meets = |it: &Clause| it.is_about(thread, command) && it.expected.accepts(reply);
            let met =
                rule.clauses.iter().rev().fold(0, |bits, it| bits << 1 | u32::from(meets(it)));
            if met == 0 {
                continue;
            }
            let (text, word, is_forbidden) = (text.clone(), *word, rule.is_forbidden);
            let all = (1 << rule.clauses.len()) - 1;
            event(move |ghost| {
                let sets = with_one_more(ghost.get(word), met);
                match (sets >> all & 1 == 1, is_forbidden) {
                    (false, _) => ghost.set(word, sets),
                    (true, false) => ghost.reach(&text),
                    (true, true) => {
                        let message = format!("this must never happen: {text}");
                        return Err(Violation { property: FORBIDDEN_OUTCOME, message });
                    }
                }
                Ok(())
            });
        }
    }
}

/// The sets of clauses that are met, after one more call that meets any one clause of `met`.
fn with_one_more(sets: u64, met: u32) -> u64 {
    let earlier = (0..1 << MAX_CLAUSES).filter(|set| (sets | 1) >> set & 1 == 1);
    let clauses = (0..MAX_CLAUSES).map(|index| met & 1 << index).filter(|clause| *clause != 0);
    let grown = earlier.flat_map(|set: u32| clauses.clone().map(move |clause| set | clause));
    grown.fold(sets, |sets, set| sets | 1 << set)
}
