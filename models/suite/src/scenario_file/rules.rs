//! Which calls a `reach` or `never` line is about, and whether the file can meet it at all.

use corogate_seq::lang::{Call, How, InputError, PlainOp, Reply};

use super::names::Counts;
use super::syntax::{Clause, Command, OWNER, Program, Rule};

/// A line of a thread that can make the call of some clause.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CallSite {
    /// The line with this number, which runs once.
    Once(u32),
    /// A `run`, or a line of a thread with `times`.
    Often,
}

impl Rule {
    /// Refuses a line that would hold, or fail to be reached, whatever the core does.
    pub(super) fn check(&self, program: &Program) -> Result<(), InputError> {
        let mut call_sites = Vec::new();
        for clause in &self.clauses {
            let own = clause.call_sites(program);
            if own.is_empty() {
                let who = match &clause.thread {
                    Some(thread) => format!("the thread `{thread}` never makes"),
                    None => "no thread makes".to_owned(),
                };
                return Err(clause
                    .place
                    .error(format!("{who} the call `{}`", clause.written_call())));
            }
            call_sites.push(own);
            // A `reach` of the impossible is left to the search, which finds the file vacuous.
            if self.is_forbidden {
                clause.check_names(program)?;
                clause.check_result()?;
            }
        }
        if self.is_forbidden && !has_distinct_sites(&call_sites, &[]) {
            let message = "each part must be met by a call of its own, and the file has too few";
            return Err(self.clauses[0].place.error(message));
        }
        Ok(())
    }
}

/// Whether each clause can have a call of its own, beside the lines that are `taken`.
fn has_distinct_sites(call_sites: &[Vec<CallSite>], taken: &[CallSite]) -> bool {
    let Some((first, others)) = call_sites.split_first() else { return true };
    let free = first.iter().filter(|site| **site == CallSite::Often || !taken.contains(site));
    // The other clauses can take no more lines than there are of them.
    free.take(call_sites.len()).any(|site| has_distinct_sites(others, &[taken, &[*site]].concat()))
}

impl Clause {
    pub(super) fn is_about(&self, thread: &str, command: Command) -> bool {
        let command = if self.has_value { command } else { command.without_value() };
        self.command == command && self.thread.as_ref().is_none_or(|it| it == thread)
    }

    fn call_sites(&self, program: &Program) -> Vec<CallSite> {
        let threads = program.threads.iter().map(|it| (it.name.as_str(), &it.body, it.copies));
        let mut call_sites = Vec::new();
        for (thread, body, copies) in threads.chain([(OWNER, &program.finally, None)]) {
            for statement in body {
                if self.is_about(thread, statement.command) {
                    call_sites.push(
                        copies.map_or(CallSite::Once(statement.place.line), |_| CallSite::Often),
                    );
                } else if self.is_about(thread, self.command)
                    && self.is_made_by(statement.command, program)
                {
                    call_sites.push(CallSite::Often);
                }
            }
        }
        call_sites
    }

    /// Whether `line` is a `run` or `run-ready` that may make this call.
    fn is_made_by(&self, line: Command, program: &Program) -> bool {
        use PlainOp::{
            BeginShutdown, BeginTeardown, ConfirmClose, ConfirmTerminal, Elapse, FinishShutdown,
            Next, NextCancel, PrepareSleep, Wake,
        };
        if !matches!(line, Command::Run | Command::RunReady) {
            return false;
        }
        match self.command {
            Command::Call(Call::Plain(Next)) => true,
            Command::Call(Call::Plain(
                PrepareSleep | Elapse | Wake | BeginTeardown | ConfirmClose,
            ))
            | Command::Call(Call::Plain(
                ConfirmTerminal | BeginShutdown | NextCancel | FinishShutdown,
            ))
            | Command::Block
            | Command::Join(None) => line == Command::Run,
            Command::Call(Call::Checked(action, _) | Call::Destroyed(action)) => {
                action.nth.is_none()
            }
            Command::Call(Call::Resumed(action, _)) => {
                let planned = program.statements().flat_map(|it| &it.plan).chain([&How::Return]);
                let mut calls = planned.map(|how| Command::Call(Call::Resumed(action, *how)));
                action.nth.is_none() && calls.any(|call| self.is_about(OWNER, call))
            }
            _ => false,
        }
    }

    fn check_names(&self, program: &Program) -> Result<(), InputError> {
        let counts = Counts::of(program.statements());
        let in_result = self.expected.names().map(|name| (name, self.place));
        let mut names = self.names.iter().copied().chain(in_result);
        match names.find(|(name, _)| name.number > counts.get(name.kind)) {
            Some((name, place)) => {
                Err(place.error(format!("unknown name `{name}`: no line of the file makes it")))
            }
            None => Ok(()),
        }
    }

    fn check_result(&self) -> Result<(), InputError> {
        let mut results = self.command.results();
        results.push(Reply::REFUSED);
        let Some(word) = self.expected.impossible_word(&results) else { return Ok(()) };
        let results: Vec<_> = results.iter().map(|result| format!("`{result}`")).collect();
        Err(self.place.error(format!(
            "`{}` never gives `{word}`; its results are like {}",
            self.command,
            results.join(", ")
        )))
    }
}
