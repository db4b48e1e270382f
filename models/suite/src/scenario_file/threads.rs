//! Turns a file's threads into those of a model.

use std::cell::Cell;
use std::sync::Arc;

use corogate_engine::model::Script;
use corogate_engine::runtime::{fail, refuse};
use corogate_harness::scripted::{Answer, Producer, Stalls};
use corogate_harness::{Fixture, ScenarioBuilder};
use corogate_seq::lang::{Call, InputError, Reply};
use corogate_seq::play::Names;

use super::coverage::LineCoverage;
use super::linearizable::Linearizer;
use super::outcomes::Outcomes;
use super::owner::{Observer, Owner, row};
use super::property::EXPECTED_RESULT;
use super::setup::{self, Start};
use super::syntax::{Command, OWNER, Program, Statement, Thread};

/// What the threads share.
struct Shared {
    fixture: Arc<Fixture>,
    stalls: Stalls,
    /// As the setup left them.
    names: Names,
    outcomes: Outcomes,
    linearizer: Option<Linearizer>,
    coverage: Option<Arc<LineCoverage>>,
}

/// A thread at one of its lines.
struct Caller<'a> {
    shared: &'a Shared,
    name: &'a str,
    index: usize,
    statement: &'a Statement,
}

impl Observer for Caller<'_> {
    fn around(&self, command: Command, make: &mut dyn FnMut() -> Answer) -> Reply {
        if let Some(coverage) = &self.shared.coverage {
            coverage.begin(self.statement);
        }
        let answer = match (&self.shared.linearizer, command) {
            (Some(linearizer), Command::Call(call)) => linearizer.around(self.index, call, make),
            _ => make(),
        };
        if let Some(coverage) = &self.shared.coverage {
            coverage.end(self.statement, command, answer);
        }
        let reply = answer.unwrap_or(Reply::REFUSED);
        self.shared.outcomes.record(self.name, command, reply);
        reply
    }
}

fn expect(statement: &Statement, reply: Reply) {
    if let Some(expected) = statement.expected.as_ref().filter(|it| !it.accepts(reply)) {
        let (line, command) = (statement.place.line, statement.command);
        let message =
            format_args!("`{command}` gives `{reply}`, but line {line} says `{expected}`");
        fail(EXPECTED_RESULT, message);
    }
}

pub(super) fn build(
    program: &Arc<Program>,
    scenario: &ScenarioBuilder<'_>,
    coverage: Option<Arc<LineCoverage>>,
) {
    if let Err(error) = add_threads(program, scenario, coverage) {
        refuse(error.to_string());
    }
}

fn add_threads(
    program: &Arc<Program>,
    scenario: &ScenarioBuilder<'_>,
    coverage: Option<Arc<LineCoverage>>,
) -> Result<(), InputError> {
    let Start { fixture, stalls, owner, spec } =
        setup::play(program, scenario, coverage.as_deref(), &Cell::default())?;
    let (own, producers): (Vec<_>, Vec<_>) =
        program.threads.iter().partition(|it| it.name == OWNER);
    let copies = |thread: &Thread| thread.copies.map_or(1, |_| scenario.producers);
    let has_owner = program.has_owner();
    let count = usize::from(has_owner) + program.producers(scenario.producers);
    let linearizer =
        program.is_linearizable.then(|| Linearizer::new(scenario.builder, spec, count));
    let shared = Arc::new(Shared {
        linearizer: linearizer.transpose()?,
        outcomes: Outcomes::new(program, scenario.builder),
        names: owner.driver.names.clone(),
        fixture,
        stalls,
        coverage,
    });

    if has_owner {
        let mut script = owner_script(&shared, own.first().map_or(&[], |thread| &thread.body));
        if !program.finally.is_empty() {
            let fixture = shared.fixture.clone();
            script = script.then(move |_| fixture.join_callers());
        }
        scenario
            .builder
            .thread(OWNER, script.and(owner_script(&shared, &program.finally)).start(owner));
    }
    let mut indices = usize::from(has_owner)..;
    for thread in producers {
        let script = producer_script(&shared, thread);
        for (copy, index) in (1..=copies(thread)).zip(&mut indices) {
            let name =
                thread.copies.map_or(thread.name.clone(), |_| format!("{} {copy}", thread.name));
            // Copies that need not know which they are can stand for each other in a search.
            let index = if program.is_linearizable { index } else { 0 };
            scenario.builder.thread(name, script.start((index, Producer::default())));
        }
    }
    Ok(())
}

fn owner_script(shared: &Arc<Shared>, body: &[Statement]) -> Script<Owner> {
    body.iter().cloned().fold(Script::new(), |script, statement| {
        let shared = shared.clone();
        script.until(move |owner: &mut Owner| {
            let caller = Caller { shared: &shared, name: OWNER, index: 0, statement: &statement };
            let reply = owner.step(&statement, &shared.stalls, &caller);
            reply.inspect(|reply| expect(&statement, *reply)).is_some()
        })
    })
}

fn producer_script(shared: &Arc<Shared>, thread: &Thread) -> Script<(usize, Producer)> {
    let script = thread.body.iter().cloned().fold(Script::new(), |script, statement| {
        let (shared, name, command) = (shared.clone(), thread.name.clone(), statement.command);
        let Command::Call(Call::Producer(call)) = command else {
            unreachable!("the parser gives a producer no other call")
        };
        script.then(move |(index, producer): &mut (usize, Producer)| {
            let mut make = || {
                row(command, statement.place.line, || {
                    producer.call(&shared.fixture, &shared.stalls, &shared.names, call)
                })
            };
            let caller =
                Caller { shared: &shared, name: &name, index: *index, statement: &statement };
            expect(&statement, caller.around(command, &mut make));
        })
    });
    let fixture = shared.fixture.clone();
    script.then(move |(_, producer)| {
        *producer = Producer::default();
        fixture.leave_for_good();
    })
}
