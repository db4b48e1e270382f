//! The sequential fuzzer: bytes become calls, the calls are played on core and spec, and a
//! divergence is shrunk to a few lines.
//!
//! [`assert_agrees`] and [`check_input`] play one input, and [`shrink()`] cuts down what they find.
//! [`Campaign`], [`Choices`] and [`minimize`] also serve the fuzzer of scenario files.

mod campaign;
mod choices;
mod choose;
mod coverage;
mod crowd;
mod generate;
mod sequence;
mod shrink;

use std::sync::{Arc, Mutex, PoisonError};

pub use campaign::{Campaign, Outcome, Progress, Trial};
pub use choices::Choices;
use corogate_engine::budget::Budget;
pub use coverage::Coverage;
use generate::Calls;
pub use generate::Generator;
pub use sequence::{shrink, shrink_briefly};
pub use shrink::{Shrinkable, minimize};

use crate::lang::{Call, InputError, Line, Reply, Script};
use crate::play::{CoreSide, MakeCore, Player, SpecSide, Stop, play};

/// Runs a campaign of plain sequences. Its failure ends in a divergence, and is not yet shrunk.
pub fn search(
    campaign: &Campaign,
    make: MakeCore<'_>,
    budget: &Arc<Budget>,
    on_progress: impl FnMut(Progress),
) -> (Outcome<Script>, Coverage) {
    let total = Mutex::new(Coverage::new(&Generator::ALL));
    let target = |generator, input: &[u8]| {
        let mut coverage = Coverage::new(&Generator::ALL);
        let checked = check_input(generator, input, make, &mut coverage);
        total.lock().unwrap_or_else(PoisonError::into_inner).merge(&coverage);
        match checked {
            Ok(steps) => Trial { steps, failure: None },
            Err(script) => Trial { steps: script.lines.len() as u64, failure: Some(script) },
        }
    };
    let outcome = campaign.run(budget, target, on_progress);
    (outcome, total.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// Plays the calls that `input` stands for, and counts their results in `coverage`.
///
/// Returns how many calls agreed, or the sequence that ends in a divergence, not yet shrunk.
pub fn check_input(
    generator: Generator,
    input: &[u8],
    make: MakeCore<'_>,
    coverage: &mut Coverage,
) -> Result<u64, Script> {
    let mut calls = 0;
    let agreed = drive(generator, input, make, |call, reply| {
        coverage.record(call, reply);
        calls += 1;
    });
    // Keeping the calls of every input would cost more than playing the rare failure again.
    if agreed { Ok(calls) } else { Err(script_of_input(generator, input, make)) }
}

/// The body of a libFuzzer target: plays one input on the shipped core.
///
/// # Panics
/// If the core differs from the spec. The message is the shrunk sequence.
pub fn assert_agrees(generator: Generator, input: &[u8]) {
    let make = &CoreSide::shipped;
    if !drive(generator, input, make, |_, _| ()) {
        let found = script_of_input(generator, input, make);
        let script = shrink_briefly(found, make);
        let report = play(&script, make).err().map(|failure| format!("line {failure}"));
        panic!("the core differs from the spec:\n{script}{}", report.unwrap_or_default());
    }
}

/// Panics unless a parser's error is one short line of plain text.
pub fn assert_one_short_line(error: &InputError) {
    let message = error.to_string();
    assert!(message.len() < 1000 && !message.contains(char::is_control), "{message:?}");
}

/// The calls that `input` stands for, with the spec's results, up to the first divergence.
pub fn script_of_input(generator: Generator, input: &[u8], make: MakeCore<'_>) -> Script {
    let mut script = Script { settings: Calls::new(generator, input).0, lines: Vec::new() };
    drive(generator, input, make, |call, reply| {
        script.lines.push(Line::new(script.lines.len() as u32 + 1, *call, Some(reply.into())));
    });
    script
}

/// All the calls that `input` stands for, with the spec's results. It does not run the core.
pub fn sequence_of(generator: Generator, input: &[u8]) -> Script {
    let (settings, mut calls) = Calls::new(generator, input);
    let (mut side, mut lines) = (SpecSide::new(&settings), Vec::new());
    while let Some(call) = calls.next(&side) {
        lines.push(Line::new(lines.len() as u32 + 1, call, side.call(&call).ok().map(Into::into)));
    }
    Script { settings, lines }
}

/// Shows each call and the spec's result to `see`, and tells whether the core always agreed.
fn drive(
    generator: Generator,
    input: &[u8],
    make: MakeCore<'_>,
    mut see: impl FnMut(&Call, Reply),
) -> bool {
    let (settings, mut calls) = Calls::new(generator, input);
    let mut player = Player::new(make(&settings));
    while let Some(call) = calls.next(player.spec()) {
        match player.call(&call) {
            Ok(reply) => see(&call, reply),
            Err(Stop::Unknown(unknown)) => unreachable!("a generator made up a name: {unknown}"),
            Err(Stop::Diverged(divergence)) => {
                see(&call, divergence.spec);
                return false;
            }
        }
    }
    true
}
