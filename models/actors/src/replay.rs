//! Running a saved trace again.

use corogate_seq::play::CoreSide;
use corogate_trace::{Engine, Trace};

use crate::model::{Action, System, breach};
use crate::monitor::Breach;
use crate::record::{self, Row};
use crate::scenarios::Scenario;
use crate::search::completed;
use crate::{CORE_MATCHES_SPEC, Error, witness};

/// What a replay showed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Replay {
    /// A property broke.
    StillFails {
        /// Its name.
        property: &'static str,
        /// What the check found.
        message: String,
    },
    /// No property broke, and the core agreed with the model on every call.
    NoLongerFails,
    /// The model cannot take one of the trace's steps.
    DoesNotFit {
        /// That step's number, from 1.
        step: usize,
    },
}

/// Takes the actors through a trace's steps, and plays their calls on the real core.
///
/// With `without_fault`, sound actors get the same deliveries wherever they still can, and then
/// run to their end.
///
/// # Errors
/// If the trace is from another engine, or its scenario, fault or size is unknown here.
pub fn replay(trace: &Trace, without_fault: bool) -> Result<Replay, Error> {
    if trace.engine != Engine::Actors {
        return Err(Error::OtherEngine(trace.engine));
    }
    let producers = trace.parameters.producers.unwrap_or(0);
    let system = System::new(Scenario::named(&trace.scenario)?, producers, trace.fault.as_deref())?;
    let path = match path_of(&system, trace) {
        Ok(path) => path,
        Err(index) => return Ok(Replay::DoesNotFit { step: index + 1 }),
    };
    if !without_fault {
        return Ok(judge(&system, &path));
    }
    let sound = system.without_fault();
    let (mut state, mut taken) = (sound.start(), Vec::new());
    for action in path {
        if sound.actions(&state).contains(&action) {
            state = sound.step(&state, &action);
            taken.push(action);
        }
    }
    Ok(judge(&sound, &completed(&sound, taken)))
}

fn judge(system: &System, path: &[Action]) -> Replay {
    if let Some(Breach(property, message)) = breach(&system.run(path)) {
        return Replay::StillFails { property: property.name(), message };
    }
    match witness::difference(&witness::script(system, path), &CoreSide::shipped) {
        Some(message) => Replay::StillFails { property: CORE_MATCHES_SPEC, message },
        None => Replay::NoLongerFails,
    }
}

/// The actions that give the trace's steps, or the index of the first step that none gives.
fn path_of(system: &System, trace: &Trace) -> Result<Vec<Action>, usize> {
    let mut done =
        record::opening(system).enumerate().take_while(|(at, row)| fits(trace, *at, row)).count();
    if done < system.producers() {
        return Err(done);
    }
    let (mut state, mut path) = (system.start(), Vec::new());
    while done < trace.steps.len() {
        let candidates = system.actions(&state).into_iter().map(|action| {
            let rows = record::rows(system, &state, &action);
            let fitting = (done..).zip(&rows).take_while(|(at, row)| fits(trace, *at, row)).count();
            (fitting, fitting == rows.len(), action)
        });
        let (fitting, is_whole, action) = candidates.max().ok_or(done)?;
        done += fitting;
        if !is_whole {
            return Err(done);
        }
        state = system.step(&state, &action);
        path.push(action);
    }
    Ok(path)
}

fn fits(trace: &Trace, index: usize, (step, call): &Row) -> bool {
    trace.steps.get(index).is_some_and(|saved| {
        let saved_call = saved.call.and_then(|call| trace.calls.get(call));
        let is_remark_on_fault = saved.faulted && step.text.is_none();
        (saved.thread, saved.kind, saved_call) == (step.thread, step.kind, call.as_ref())
            && (is_remark_on_fault || saved.text == step.text)
    })
}
