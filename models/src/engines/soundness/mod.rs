//! Tests of the searches themselves. A reduction must see all that no reduction sees.

mod programs;
mod reductions;
mod scenarios;
mod traps;

use std::sync::Arc;

use super::stateright::{Granularity, Options, Symmetry};
use super::{Control, Searched};
use crate::model::Model;

const PLAIN: Options = Options {
    granularity: Granularity::Folded,
    symmetry: Symmetry::None,
    reduce: false,
    workers: 1,
    audit: false,
};

/// Every reduction that needs no promise, alone and together.
fn reductions() -> impl Iterator<Item = Options> {
    let all = |granularity, symmetry| {
        [false, true].map(|reduce| Options { granularity, symmetry, reduce, ..PLAIN })
    };
    let symmetries = |granularity| [Symmetry::None, Symmetry::Threads].map(|s| all(granularity, s));
    [Granularity::Folded, Granularity::Fused].map(symmetries).into_iter().flatten().flatten()
}

fn search(model: &Arc<Model>, options: Options) -> Searched {
    super::stateright::search(model, options, &Arc::new(Control::default()))
}
