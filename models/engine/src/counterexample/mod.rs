//! From a failing schedule to a short trace, and from a trace back to the real code.

mod graph;
mod record;
mod replay;
mod shorten;
mod strengthen;

use std::sync::Arc;

use corogate_trace::{Location, Trace};
pub use replay::{Exactness, Replayed, replay};

use self::record::Recorded;
use crate::budget::Budget;
use crate::model::Model;
use crate::op::Op;
use crate::result::Counterexample;
use crate::runtime::outside_panic;

/// The key of the memory model in a trace's parameters.
const MEMORY: &str = "memory";

/// What is being checked.
pub trait Subject: Sized {
    /// Builds its model.
    fn model(&self) -> Arc<Model>;

    /// Its smaller versions, the smallest first. A trace of one of them is easier to read.
    fn smaller(&self) -> Vec<Self> {
        Vec::new()
    }

    /// The property that its trace should show, if it breaks several.
    fn known_property(&self) -> Option<&'static str> {
        None
    }

    /// Tells the operations whose orderings its author could change.
    fn editable(&self) -> fn(&Op) -> bool {
        |_| true
    }

    /// Fills in what tells a trace's reader, and a replay, what was checked.
    fn label(&self, trace: &mut Trace);

    /// The text of a source file, by the path that the compiler gave it.
    fn source(&self, file: &str) -> Option<String>;
}

/// The best trace of a failure that is found in about a second, with its cure if stronger orderings
/// could help. `Err` if the failure does not come about again.
pub fn trace<S: Subject>(
    subject: &S,
    model: &Arc<Model>,
    found: Counterexample,
    budget: &Arc<Budget>,
) -> Result<Trace, String> {
    let best = shorten::shorten(subject, model, found, budget);
    let (model, found) = (&best.model, &best.counterexample);
    let Recorded { mut trace, sources, ops } = outside_panic(|| record::record(model, found))?;
    trace.parameters.other.insert(MEMORY.to_owned(), found.memory.to_string());
    if strengthen::may_help(&trace) {
        trace.cure = strengthen::find(subject, &ops, budget);
    }
    best.smaller.as_ref().unwrap_or(subject).label(&mut trace);
    trace.embed_sources(|name| {
        let source = sources.iter().find(|source| Location::from(**source).file == name);
        subject.source(source.map_or(name, |source| source.file()))
    });
    Ok(trace)
}
