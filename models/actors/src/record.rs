//! A path as a trace.

use corogate_trace::{Call, Ending, Engine, Parameters, Step, StepKind, Thread, Trace};

use crate::faults::flaw_named;
use crate::message::{Message, Who};
use crate::model::{Action, Event, State, System};
use crate::witness;

/// A step of a trace, with its call.
pub(crate) type Row = (Step, Option<Call>);

/// The core has no column: a call is shown in that of its caller.
fn column(who: Who) -> usize {
    match who {
        Who::Owner | Who::Core => 0,
        Who::Platform => 1,
        Who::Producer(number) => 1 + number as usize,
    }
}

fn step(who: Who, kind: StepKind, text: impl Into<String>) -> Step {
    Step { thread: column(who), kind, text: Some(text.into()), ..Step::default() }
}

/// The rows that every trace starts with.
pub(crate) fn opening(system: &System) -> impl Iterator<Item = Row> {
    let called = |number| (step(Who::Producer(number), StepKind::Note, "is called back"), None);
    system.plan.producers().map(called)
}

/// The rows of one step of the model. There is at least one.
pub(crate) fn rows(system: &System, state: &State, action: &Action) -> Vec<Row> {
    let spurious = matches!(action, Action::Timeout(..))
        .then(|| (step(Who::Platform, StepKind::Note, "wakes the owner without a ring"), None));
    spurious.into_iter().chain(system.events(state, action).into_iter().filter_map(row)).collect()
}

/// A call or a system call is one row, at the moment it takes effect. Any other message is two.
fn row(Event { from, to, message, is_delivery }: Event) -> Option<Row> {
    let (kind, remark) = match message {
        Message::Answer(call, reply) if !is_delivery => {
            let thread = column(to);
            let call = Call { thread, label: call.to_string(), result: Some(reply.to_string()) };
            return Some((Step { thread, ..Step::default() }, Some(call)));
        }
        Message::Call(_) | Message::BeginRequest | Message::Answer(..) | Message::Rung => {
            return None;
        }
        Message::Callback if is_delivery => {
            return Some((step(to, StepKind::Note, "is called back again"), None));
        }
        Message::Ring => (StepKind::Wake, "rings the doorbell".to_owned()),
        Message::Block => (StepKind::Block, "the doorbell".to_owned()),
        Message::ReleaseDoorbell => (StepKind::Note, "frees the doorbell".to_owned()),
        Message::Free => (StepKind::Note, "frees the registry and the wait table".to_owned()),
        Message::Returned => (StepKind::Note, "returns from its callback".to_owned()),
        Message::Ended(..) => (StepKind::Note, format!("reports that {message}")),
        _ => {
            let (who, kind, peer) = match is_delivery {
                true => (to, StepKind::Deliver, from),
                false => (from, StepKind::Send, to),
            };
            let step = step(who, kind, format!("`{message}`"));
            return Some((Step { peer: Some(column(peer)), ..step }, None));
        }
    };
    is_delivery.then(|| (step(from, kind, remark), None))
}

pub(crate) fn trace(system: &System, path: &[Action], property: &str, message: String) -> Trace {
    let sound = system.without_fault();
    let flaw = flaw_named(system.fault.as_deref()).expect("the system has it planted");
    let (mut steps, mut calls): (Vec<_>, _) =
        (opening(system).map(|row| row.0).collect(), Vec::new());
    let mut state = system.start();
    for action in path {
        let next = system.step(&state, action);
        let faulted = next != sound.step(&state, action);
        let first = steps.len();
        for (step, call) in rows(system, &state, action) {
            let index = call.is_some().then_some(calls.len());
            let faulted = faulted && steps.len() == first;
            let remark = flaw.filter(|_| faulted).map(|flaw| flaw.remark().to_owned());
            steps.push(Step { call: index, faulted, text: step.text.clone().or(remark), ..step });
            calls.extend(call);
        }
        state = next;
    }
    let cast = [Who::Owner, Who::Platform].into_iter();
    let cast = cast.chain(system.plan.producers().map(Who::Producer));
    let mut trace = Trace {
        scenario: system.scenario.name.to_owned(),
        description: system.scenario.description.to_owned(),
        engine: Engine::Actors,
        parameters: Parameters { producers: Some(system.producers()), ..Parameters::default() },
        scenario_text: Some(witness::script(system, path).to_string()),
        fault: system.fault.clone(),
        property: property.to_owned(),
        message,
        threads: cast
            .map(|who| Thread { name: who.to_string(), ending: ending(who, &state) })
            .collect(),
        calls,
        steps,
        ..Trace::default()
    };
    trace.link_reads();
    trace
}

fn ending(who: Who, state: &State) -> Ending {
    let mut in_flight = state.network.iter_deliverable();
    let is_busy = in_flight.any(|it| match Who::from(it.dst) {
        Who::Core | Who::Platform if who != Who::Platform => Who::from(it.src) == who,
        receiver => receiver == who,
    });
    match who {
        Who::Owner if state.history.is_blocked() => Ending::Blocked("the doorbell".to_owned()),
        _ if is_busy => Ending::Runnable,
        Who::Owner if !state.history.is_finished() => Ending::Blocked("the platform".to_owned()),
        _ => Ending::Finished,
    }
}
