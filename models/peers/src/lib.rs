//! Runs a model on loom or on shuttle, as a second opinion on the state search.
//!
//! The peer only picks who goes next and, for loom, what a load sees. The model's own memory has the
//! last word, so every execution that is tried is one that RC11 allows.

mod hosted;
pub mod loom;
pub mod shuttle;

use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_engine::model::Model;
use corogate_engine::result::SearchResult;
use corogate_engine::verdict::Method;

/// Searches by any method. Only the state search uses more than one of the `workers`.
pub fn search(
    model: &Arc<Model>,
    method: Method,
    workers: usize,
    budget: &Arc<Budget>,
) -> SearchResult {
    match method {
        Method::Exhaustive(options) => {
            corogate_engine::search::search(model, options, workers, budget)
        }
        Method::Loom { preemptions } => loom::search(model, preemptions, budget),
        Method::Sample { seed, runs } => shuttle::sample(model, seed, runs, budget),
    }
}
