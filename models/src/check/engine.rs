//! The user's choice of a search.

use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_engine::memory::MemoryModel;
use corogate_engine::model::Model;
use corogate_engine::result::SearchResult;
use corogate_engine::search::Options;
use corogate_engine::verdict::Method;

/// How a [`Check`](crate::Check) searches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Engine(Method);

impl Engine {
    /// Visits every state of every execution, under the check's [memory
    /// model](crate::Check::memory). Only this engine can say [`Holds`](crate::Verdict::Holds).
    pub const fn stateright() -> Self {
        Self(Method::Exhaustive(Options::reduced(MemoryModel::Rc11)))
    }

    /// A second opinion: the executions that loom picks under weak memory, each with at most
    /// `preemptions` forced switches of thread. It runs at most five threads.
    #[cfg(feature = "peers")]
    pub const fn loom(preemptions: u8) -> Self {
        Self(Method::Loom { preemptions: Some(preemptions as usize) })
    }

    /// Tries `schedules` random schedules, for a check that is too large for the others. One seed
    /// always gives the same ones. Every load sees the latest write.
    #[cfg(feature = "peers")]
    pub const fn shuttle(seed: u64, schedules: usize) -> Self {
        Self(Method::Sample { seed, runs: schedules })
    }

    pub(super) fn method(self, memory: MemoryModel) -> Method {
        match self.0 {
            Method::Exhaustive(options) => Method::Exhaustive(Options { memory, ..options }),
            other => other,
        }
    }
}

pub(super) fn search(model: &Arc<Model>, method: Method, budget: &Arc<Budget>) -> SearchResult {
    match method {
        Method::Exhaustive(options) => corogate_engine::search::search(model, options, 1, budget),
        #[cfg(feature = "peers")]
        _ => corogate_peers::search(model, method, 1, budget),
        #[cfg(not(feature = "peers"))]
        _ => unreachable!("only the feature `peers` has other engines"),
    }
}
