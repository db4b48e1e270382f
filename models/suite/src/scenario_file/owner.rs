//! Turns a line of the owner's into calls, and shows each call to an observer.

use std::sync::Arc;

use corogate_core::Phase;
use corogate_engine::runtime::call;
use corogate_harness::Fixture;
use corogate_harness::scripted::{Answer, Driver, Refusal, Run, Stalls};
use corogate_seq::lang::{Call, PlainOp, Reply, Word};

use super::syntax::{Command, Statement};

/// Sees each call of one thread.
pub(super) trait Observer {
    /// `make` makes the call.
    fn around(&self, command: Command, make: &mut dyn FnMut() -> Answer) -> Reply;
}

/// The owner's thread.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Owner {
    pub driver: Driver,
    /// A `run` or `run-ready` has begun.
    is_running: bool,
}

impl Owner {
    pub fn new(fixture: &Arc<Fixture>) -> Self {
        Self { driver: Driver::new(fixture), is_running: false }
    }

    /// Makes one call. Gives the line's result, unless it takes more calls.
    pub fn step(
        &mut self,
        statement: &Statement,
        stalls: &Stalls,
        observer: &dyn Observer,
    ) -> Option<Reply> {
        let (line, driver) = (statement.place.line, &mut self.driver);
        let command = match statement.command {
            Command::RunReady if driver.phase() != Phase::Running => None,
            Command::RunReady if !driver.is_in_action() => {
                Some(Command::Call(Call::Plain(PlainOp::Next)))
            }
            Command::Run | Command::RunReady => driver.next_step().map(|step| match step {
                Run::Call(call) => Command::Call(call),
                Run::Block => Command::Block,
                Run::Join => Command::Join(None),
            }),
            single => Some(single),
        };
        let reply = command.map(|command| {
            observer.around(command, &mut || {
                row(command, line, || match command {
                    Command::Call(call) => driver.call(stalls, call),
                    Command::Block => driver.block(stalls, line),
                    Command::Join(gate) => driver.join(stalls, line, gate),
                    Command::FreeTables => driver.free_tables(),
                    Command::Run | Command::RunReady => unreachable!("a run is made of calls"),
                })
            })
        });
        if command == Some(statement.command) {
            if matches!(reply, Some(Reply::Spawned(..))) {
                driver.plan(&statement.plan);
            }
            return reply;
        }
        let is_idle = statement.command == Command::RunReady && reply == Some(Word::Idle.into());
        self.is_running |= reply.is_some();
        (reply.is_none() || is_idle).then(|| {
            let answer = match std::mem::take(&mut self.is_running) {
                true => Ok(Word::Ok.into()),
                false if self.driver.phase() == Phase::Unbound => {
                    Err(Refusal::NotMade("the executor is unbound; `bind` gives it a gate"))
                }
                false => Err(Refusal::NotMade("the executor is asleep, closing or closed")),
            };
            observer.around(statement.command, &mut || answer)
        })
    }
}

/// Makes a call as one row of a trace, which names its line.
pub(super) fn row(command: Command, line: u32, make: impl FnOnce() -> Answer) -> Answer {
    let describe = |answer: &Answer| answer.unwrap_or(Reply::REFUSED).to_string();
    call(format_args!("{command} (line {line})"), make, describe)
}
