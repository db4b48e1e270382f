//! Turns a failed execution into a trace.

mod axioms;
mod cure;
mod order;
mod sources;
mod steps;

use std::sync::Arc;

use corogate_trace::{Ending, Engine, Location, Starved, Thread, Trace};

use crate::rt::graph::{EventId, ThreadId};
use crate::rt::{Content, Execution, Failure, Role, Site, Status};
pub use sources::Program;
use sources::Sources;
use steps::Steps;

/// The closure of a model.
pub type Body = Arc<dyn Fn() + Send + Sync>;

/// The events of an endless run that a trace keeps.
const ENDLESS_EVENTS: EventId = 24;

/// The most events in a trace, which keeps it within the limits of the format.
const MAX_EVENTS: EventId = corogate_trace::MAX_WORDS as EventId;

pub struct Explained {
    pub trace: Trace,
    /// What failed, in the words that `should_panic` in a test for loom expects.
    pub message: String,
    /// What the trace has no field for.
    pub remarks: Vec<String>,
    pub may_hang_other_tests: bool,
}

pub fn explain(execution: &Execution, body: &Body) -> Explained {
    explain_in(Program::ON_DISK, execution, body)
}

pub fn explain_in(program: Program, execution: &Execution, body: &Body) -> Explained {
    let failure = execution.failure.as_ref().expect("the execution failed");
    let graph = &execution.graph;
    let (events, culprit) = match failure {
        Failure::Panic(panic) => (panic.events, Some(panic.thread)),
        Failure::Livelock { since } => (since + ENDLESS_EVENTS, None),
        Failure::TooLong => (4 * ENDLESS_EVENTS, None),
        Failure::Race { .. } | Failure::Misuse { .. } | Failure::Broken { .. } => {
            (graph.next_event(), Some(execution.active))
        }
        _ => (graph.next_event(), None),
    };
    let events = events.min(graph.next_event());
    let mut remarks = Vec::new();
    if events > MAX_EVENTS {
        remarks.push(format!("The trace has only the first {MAX_EVENTS} of {events} steps."));
    }
    let events = events.min(MAX_EVENTS);
    if let Some(axiom) = axioms::graph(graph, events).broken_axiom() {
        remarks.push(format!("This execution breaks {axiom}, which is a bug in corogate-loom."));
    }

    let mut sources = Sources::new(program);
    let steps = Steps::new(graph, &order::readable(graph, events, culprit), &mut sources);
    let (property, message) = describe(execution, failure, &mut sources);
    let threads = 0..execution.threads.len();
    let mut trace = Trace {
        scenario: "model".into(),
        description: "A test that runs under corogate-loom.".into(),
        engine: Engine::Graph,
        property: property.into(),
        message: message.lines().map(str::trim).collect::<Vec<_>>().join(" "),
        threads: threads.map(|id| thread(execution, id, events, &mut sources)).collect(),
        ..Trace::default()
    };
    trace.parameters.other.insert("memory".into(), "rc11".into());
    match failure {
        Failure::Panic(panic) => trace.failed_at = panic.at.clone(),
        Failure::Misuse { site, .. }
        | Failure::Broken { site, .. }
        | Failure::Leak { created: site, .. } => {
            trace.failed_at = Some(sources.locate(site));
        }
        Failure::Race { first: Some(first), second } => {
            let both = steps.of(*first).zip(steps.of(*second));
            trace.data_race = both.map(|(a, b)| [a.min(b), a.max(b)]);
        }
        Failure::Livelock { .. } => {
            let is_running = |&id: &ThreadId| execution.threads[id].status == Status::Runnable;
            let running = (0..execution.threads.len()).filter(is_running);
            trace.starved = running.map(Starved::Thread).collect();
        }
        _ => {}
    }
    (trace.words, trace.steps) = (steps.words, steps.steps);
    trace.link_reads();
    let on_cure = cure::add(&mut trace, execution, body);
    let may_hang_other_tests = matches!(on_cure, Some(cure::Remark::HoldsALock));
    remarks.extend(on_cure.map(|remark| remark.to_string()));
    sources.embed(&mut trace);
    let message = race_heading(execution).map_or(message, str::to_owned);
    Explained { trace, message, remarks, may_hang_other_tests }
}

/// The words in which loom reports a data race.
fn race_heading(execution: &Execution) -> Option<&'static str> {
    let Some(Failure::Race { first, second }) = execution.failure else { return None };
    let writes = |id| !matches!(execution.graph.event(id).op.role, Role::PlainRead | Role::Load);
    Some(if first.is_none_or(writes) && writes(second) {
        "Causality violation: Concurrent write accesses to `UnsafeCell` or an atomic."
    } else {
        "Causality violation: Concurrent read and write accesses to `UnsafeCell` or an atomic."
    })
}

/// The property that broke, and how.
fn describe(
    execution: &Execution,
    failure: &Failure,
    sources: &mut Sources,
) -> (&'static str, String) {
    let graph = &execution.graph;
    let access = |id: EventId| {
        let event = graph.event(id);
        let verb = match event.op.role {
            Role::PlainRead | Role::Load => "reads",
            _ => "writes",
        };
        format!("{} {verb} it at {}", name(execution, event.thread), Location::from(event.op.site))
    };
    match failure {
        Failure::Panic(panic) => ("no-panic", panic.message.clone()),
        Failure::Race { first, second } => {
            let location = graph.location(graph.event(*second).location.expect("an access"));
            let made = || format!("it is made at {}", Location::from(location.created));
            let (first, second) = (first.map_or_else(made, access), access(*second));
            let word = sources.name_of(location);
            ("no-data-race", format!("a data race on {word}: {first}, and {second}"))
        }
        Failure::Deadlock => {
            let waits = (0..execution.threads.len()).filter_map(|id| {
                let what = waits_for(execution, id, sources)?;
                Some(format!("{} is blocked on {what}", name(execution, id)))
            });
            ("no-deadlock", format!("deadlock; {}", waits.collect::<Vec<_>>().join("; ")))
        }
        Failure::Livelock { .. } => {
            let threads = execution.threads.iter().enumerate();
            let loops = threads.filter(|(_, thread)| thread.status == Status::Runnable).map(
                |(id, thread)| {
                    let site =
                        thread.history.last_yield.or(thread.history.last().map(|step| step.site));
                    format!("{} loops for ever{}", name(execution, id), at(site))
                },
            );
            (
                "terminates",
                format!("a thread can never finish: {}", loops.collect::<Vec<_>>().join("; ")),
            )
        }
        Failure::Leak { what, created } => {
            ("no-leak", format!("{what} leaked. It was made at {}", Location::from(*created)))
        }
        Failure::TooLong => {
            let site = execution.threads[execution.active].history.last().map(|step| step.site);
            let message = format!(
                "Model exceeded maximum number of branches ({}) in {}{}. A wait loop must call \
                 `yield_now` or `spin_loop`; a long test needs a higher LOOM_MAX_BRANCHES",
                execution.settings.max_steps,
                name(execution, execution.active),
                at(site),
            );
            ("terminates", message)
        }
        Failure::Diverged { .. } if execution.path.is_scripted() => {
            let message = "the execution in LOOM_REPLAY is not one of this test, which has \
                           changed or is not deterministic";
            ("deterministic", message.into())
        }
        Failure::Diverged { expected } => {
            let message = format!(
                "the test is not deterministic: after the same results it did not repeat its \
                 step{}. It may depend on a clock, a random number, the order of a HashMap, or \
                 state that one execution leaves for the next",
                at(*expected)
            );
            ("deterministic", message)
        }
        Failure::Broken { property, message, .. } => (property, message.clone()),
        Failure::Misuse { message, site } => ("no-misuse", format!("{message}{}", at(Some(site)))),
    }
}

fn at(site: Option<Site>) -> String {
    site.map(|site| format!(" at {}", Location::from(site))).unwrap_or_default()
}

fn name(execution: &Execution, id: ThreadId) -> String {
    match &execution.threads[id].name {
        Some(name) => name.to_string(),
        None if id == 0 => "main".into(),
        None => format!("thread {id}"),
    }
}

/// What a thread is blocked on, and where.
fn waits_for(execution: &Execution, id: ThreadId, sources: &mut Sources) -> Option<String> {
    let thread = &execution.threads[id];
    let op = thread.pending?;
    let what = match thread.status {
        Status::Joining(other) => format!("the end of {}", name(execution, other)),
        Status::Waiting(location) => {
            let value = execution.graph.write(execution.graph.last_write(location)).value;
            let location = execution.graph.location(location);
            match location.content {
                _ if !op.guard.blocks(value) => return None,
                Content::Primitive(kind) if op.role != Role::Lock => kind.to_owned(),
                _ => sources.name_of(location),
            }
        }
        _ => return None,
    };
    Some(format!("{what}{}", at(Some(op.site))))
}

/// A thread as it stands after this many events.
fn thread(execution: &Execution, id: ThreadId, events: EventId, sources: &mut Sources) -> Thread {
    let is_shown_whole = execution.graph.views[id].last.is_none_or(|last| last < events);
    let ending = match execution.threads[id].status {
        _ if !is_shown_whole => Ending::Runnable,
        Status::Finished | Status::Outliving => Ending::Finished,
        _ => waits_for(execution, id, sources).map_or(Ending::Runnable, Ending::Blocked),
    };
    Thread { name: name(execution, id), ending }
}
