//! A path as a `.seq` file, played on the real core.

use corogate_seq::lang::{Line, Script};
use corogate_seq::play::{Failure, MakeCore, SpecSide, play};

use crate::message::Message;
use crate::model::{Action, System};

/// The calls of a path, each with the result that the model got.
pub(crate) fn script(system: &System, path: &[Action]) -> Script {
    let settings = system.plan.settings();
    let mut side = SpecSide::new(&settings);
    let setup = system.plan.setup().map(|call| (call, side.call(&call).expect("it has started")));
    let mut calls: Vec<_> = setup.collect();
    let mut state = system.start();
    for action in path {
        for event in system.events(&state, action) {
            if let (Message::Answer(call, reply), false) = (event.message, event.is_delivery) {
                calls.push((call, reply));
            }
        }
        state = system.step(&state, action);
    }
    let lines = (1..).zip(calls).map(|(at, (call, reply))| Line::new(at, call, Some(reply.into())));
    Script { settings, lines: lines.collect() }
}

/// One sentence on the first call at which the core differs from the model.
pub(crate) fn difference(script: &Script, core: MakeCore<'_>) -> Option<String> {
    Some(match play(script, core).err()? {
        Failure::Input(error) => error.to_string(),
        Failure::Mismatch(mismatch) => {
            let (line, divergence) = (&mismatch.line, &mismatch.divergence);
            let model = line.expected.as_ref().map(ToString::to_string).unwrap_or_default();
            let how = match (&divergence.detail, divergence.core) {
                (None, Some(reply)) => format!("it gives {reply}, not {model}"),
                (detail, _) => detail.clone().unwrap_or_default(),
            };
            format!(
                "the core differs from the model at call {}, `{}`: {how}",
                line.number, line.call
            )
        }
    })
}
