//! Makes a file's fixture and plays its setup. What goes wrong here is an error in the file.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use corogate_engine::model::{Halt, Model};
use corogate_harness::scripted::{Answer, Refusal, Stalls};
use corogate_harness::{Capacities, Fixture, ScenarioBuilder, Widths};
use corogate_seq::lang::{Call, HandleRef, InputError, Kind, PlainOp, Reply, WordBits};
use corogate_seq::play::SpecSide;

use super::coverage::LineCoverage;
use super::names::{self, Counts};
use super::owner::{Observer, Owner};
use super::syntax::{Command, OWNER, Place, Program, Statement};

/// The state in which the threads start.
pub(super) struct Start {
    pub fixture: Arc<Fixture>,
    pub stalls: Stalls,
    pub owner: Owner,
    /// The reference spec after the same calls.
    pub spec: SpecSide,
}

/// Lets the spec follow one line of the setup.
struct SetupObserver<'a> {
    spec: &'a RefCell<SpecSide>,
    coverage: Option<&'a LineCoverage>,
    statement: &'a Statement,
    /// Why the line's last call was refused.
    refusal: Cell<Option<Refusal>>,
}

impl Observer for SetupObserver<'_> {
    fn around(&self, command: Command, make: &mut dyn FnMut() -> Answer) -> Reply {
        let answer = make();
        if let (Command::Call(call), Ok(_)) = (command, answer) {
            let _ = self.spec.borrow_mut().call(&call);
        }
        if let Some(coverage) = self.coverage {
            coverage.begin(self.statement);
            coverage.end(self.statement, command, answer);
        }
        self.refusal.set(answer.err());
        answer.unwrap_or(Reply::REFUSED)
    }
}

/// Plays the setup on the sound core.
pub(super) fn dry_run(program: &Program) -> Result<(), InputError> {
    let (place, mut error) = (Cell::default(), None);
    let generation_bits = program.settings.generation_bits;
    let word_bits = if program.word_bits == Some(WordBits::W32) { 32 } else { 64 };
    let model = Model::build(Widths { word_bits, generation_bits }.settings(), |it| {
        error = play(program, &ScenarioBuilder::new(it, 1, None), None, &place).err();
    });
    match &model.setup_failure {
        Some(Halt::Unsearchable(_)) => Err(place.get().error(
            "the setup cannot get past this line: it runs alone, so nothing ends a block or a \
             join, and it has at most 1000 atomic steps",
        )),
        // A broken property is for the check to report.
        Some(Halt::Violation(_)) => Ok(()),
        None => error.map_or(Ok(()), Err),
    }
}

/// `place` follows the line that is being played.
pub(super) fn play(
    program: &Program,
    scenario: &ScenarioBuilder<'_>,
    coverage: Option<&LineCoverage>,
    place: &Cell<Place>,
) -> Result<Start, InputError> {
    let fixture = Fixture::new(scenario, capacities(program, scenario.producers));
    let gates = program.count(Call::Plain(PlainOp::Register));
    let stalls = Stalls::new(scenario.builder, gates, program.may_stay_asleep);
    let mut owner = Owner::new(&fixture);
    let word_bits = if Widths::current().word_bits == 32 { WordBits::W32 } else { WordBits::W64 };
    let settings = corogate_seq::lang::Settings { word_bits, ..program.settings };
    let spec = RefCell::new(SpecSide::new(&settings));
    // The latest refusal, which may explain why a name is missing.
    let mut refused = String::new();
    for statement in &program.setup {
        place.set(statement.place);
        names::require(statement, |kind| owner.driver.names.count(kind), &refused)?;
        let observer = SetupObserver { spec: &spec, coverage, statement, refusal: Cell::new(None) };
        let reply = loop {
            if let Some(reply) = owner.step(statement, &stalls, &observer) {
                break reply;
            }
        };
        let (line, command) = (statement.place.line, statement.command);
        let reason = observer.refusal.get().map(|refusal| program.explain(command, refusal));
        if let Some(reason) = &reason {
            refused = format!("; line {line} is refused: {reason}");
        }
        if let Some(expected) = statement.expected.as_ref().filter(|it| !it.accepts(reply)) {
            let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
            let message =
                format!("in the setup, `{command}` gives `{reply}`, not `{expected}`{reason}");
            return Err(statement.place.error(message));
        }
    }
    let producers = program.threads.iter().filter(|thread| thread.name != OWNER);
    let why = format!("{}{refused}", names::ONLY_THE_SETUP);
    for statement in producers.flat_map(|thread| &thread.body) {
        names::require(statement, |kind| owner.driver.names.count(kind), &why)?;
        forbid_guessing(program, &owner, statement)?;
    }
    Ok(Start { fixture, stalls, owner, spec: spec.into_inner() })
}

fn capacities(program: &Program, copies: usize) -> Capacities {
    let callers = program.producers(copies);
    let frees = program.statements().any(|statement| statement.command == Command::FreeTables);
    let (sizes, opened) = (program.settings, program.count(Call::Plain(PlainOp::WaitOpen)));
    Capacities {
        executors: sizes.executors as usize,
        tasks: sizes.tasks as usize,
        waits: sizes.waits as usize,
        awaits: sizes.awaits as usize,
        reopened_waits: opened.saturating_sub(sizes.waits as usize),
        callers_to_join: (frees || !program.finally.is_empty()).then_some(callers),
        is_scripted: true,
        ..Capacities::SMALLEST
    }
}

/// Whoever hands out a handle orders its creation before its use. A guess has no such order, so
/// the protocol promises nothing about it.
fn forbid_guessing(
    program: &Program,
    owner: &Owner,
    statement: &Statement,
) -> Result<(), InputError> {
    let handles = owner.driver.handles();
    let (all, early) = (Counts::of(program.statements()), Counts::of(&program.setup));
    for (kind, written) in names::handles(statement) {
        let HandleRef::MadeUp(slot, generation) = written else { continue };
        let (slots, issued): (_, Vec<_>) = match kind {
            Kind::Executor => {
                (program.settings.executors, handles.gates().map(|it| it.handle.split()).collect())
            }
            Kind::Wait => {
                (program.settings.waits, handles.waits().map(|it| it.handle.split()).collect())
            }
            _ => continue,
        };
        let newest = issued.iter().filter(|it| it.0 == slot).map(|it| it.1).max().unwrap_or(0);
        let to_come = newest + 1..=newest + u64::from(all.get(kind) - early.get(kind));
        if (1..=slots).contains(&slot) && to_come.contains(&generation.into()) {
            return Err(statement.place.error(format!(
                "the owner may create `{written}` later, and a producer may use only a handle \
                 that it was given, or one that never exists"
            )));
        }
    }
    Ok(())
}
