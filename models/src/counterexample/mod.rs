//! From a failing schedule to the shortest trace, and from a trace back to the real code.

mod record;
mod replay;
mod sources;

use std::sync::Arc;

use corogate_trace::{Engine, Parameters, Trace};

pub(crate) use replay::{Replayed, case_of, replay, weakening_of};
pub(crate) use sources::core_file;

use crate::engines::stateright::shortest;
use crate::engines::{Control, Finding};
use crate::model::{Halt, Memory, Model};
use crate::suite::{Case, Check, Method};

/// The most states that the search for a shorter trace visits at one size.
const MAX_STATES: usize = 400_000;

/// Keys of [`Parameters::other`].
const WORD_BITS: &str = "word-bits";
const MEMORY: &str = "memory";
const WEAKENED: &str = "weakened";

/// What a load may see in a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reads {
    Latest,
    /// Whatever release/acquire allows.
    Weak,
    /// Whatever loom said, which release/acquire did not confirm.
    AsLoomSaid,
}

impl Reads {
    const ALL: [Self; 3] = [Self::Latest, Self::Weak, Self::AsLoomSaid];

    fn name(self) -> Option<&'static str> {
        match self {
            Self::Latest => None,
            Self::Weak => Some("weak"),
            Self::AsLoomSaid => Some("loom"),
        }
    }

    fn memory(self, model: &Model) -> Memory {
        match self {
            Self::Latest => model.initial.clone(),
            Self::Weak => model.initial.clone().weakened(model.threads.len()),
            Self::AsLoomSaid => model.initial.clone().told(),
        }
    }
}

/// The trace with the fewest producers, then the fewest steps and switches, that a bounded search
/// finds. It depends on the model alone, not on how `finding` came about. Failing that, the trace
/// of `finding` itself. `Err` if not even that fails again.
pub(crate) fn shortest_trace(
    check: &Check,
    finding: Finding,
    control: &Control,
) -> Result<Trace, String> {
    let is_loom = check.method.engine() == Engine::Loom;
    if let Some((case, finding, reads)) = shorten(&check.case, &finding, is_loom, control) {
        return describe(check, &case, &finding, reads);
    }
    let kinds = if is_loom { &Reads::ALL[1..] } else { &Reads::ALL[..1] };
    let mut traces = kinds.iter().map(|&reads| describe(check, &check.case, &finding, reads));
    traces.clone().find(Result::is_ok).or(traces.next()).expect("there is a kind of memory")
}

fn shorten(
    case: &Case,
    found: &Finding,
    weak: bool,
    control: &Control,
) -> Option<(Case, Finding, Reads)> {
    // A fault may break several properties. Its trace is to show the one that it is known for.
    let known = case.fault.map(|fault| fault.breaks);
    let wanted = [known, None];
    wanted[usize::from(known.is_none())..].iter().find_map(|&property| {
        (case.producers.min(1)..=case.producers).find_map(|producers| {
            let case = Case { producers, ..case.clone() };
            let (finding, reads) = shortest_at(&case.model(), found, (property, weak), control)?;
            Some((case, finding, reads))
        })
    })
}

fn shortest_at(
    model: &Arc<Model>,
    found: &Finding,
    (property, weak): (Option<&str>, bool),
    control: &Control,
) -> Option<(Finding, Reads)> {
    if found.loop_start.is_some() {
        return Some((
            crate::engines::stateright::fair_cycle(model, control).ok()??,
            Reads::Latest,
        ));
    }
    let search = |is_weak| shortest(model, is_weak, property, MAX_STATES, control);
    let sequential = search(false).map(|finding| (finding, Reads::Latest));
    sequential.or_else(|| Some((weak.then(|| search(true))??, Reads::Weak)))
}

fn describe(check: &Check, case: &Case, finding: &Finding, reads: Reads) -> Result<Trace, String> {
    let model = case.model();
    let (steps, halt) = record::run(&model, reads.memory(&model), finding);
    let halt = if finding.loop_start.is_some() { Some(finding.halt.clone()) } else { halt };
    let violation = match halt {
        Some(Halt::Violation(violation)) => violation,
        Some(Halt::Unsearchable(reason)) => return Err(reason),
        None => {
            return Err(
                "the code is not deterministic: a schedule failed once and then passed".into()
            );
        }
    };
    let word_bits =
        (case.word_bits != 64).then(|| (WORD_BITS.to_owned(), case.word_bits.to_string()));
    let memory = reads.name().map(|name| (MEMORY.to_owned(), name.to_owned()));
    let weakened = case.weakening.as_ref().map(|it| (WEAKENED.to_owned(), it.to_string()));
    let mut trace = Trace {
        scenario: case.scenario.name.clone(),
        description: case.scenario.description.clone(),
        engine: check.method.engine(),
        parameters: Parameters {
            producers: case.scenario.sizes.map(|_| case.producers),
            other: word_bits.into_iter().chain(memory).chain(weakened).collect(),
        },
        scenario_text: case.scenario.text.clone(),
        fault: case.fault.map(|fault| fault.name.to_owned()),
        seed: if let Method::Sample { seed, .. } = check.method { Some(seed) } else { None },
        property: violation.property.to_owned(),
        message: violation.message,
        ..steps
    };
    trace.link_reads();
    trace.embed_sources(sources::text_of);
    Ok(trace)
}
