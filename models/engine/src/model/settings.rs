//! What every thread of a model shares.

use std::any::Any;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::op::{Op, Source};

/// Stands between the code and its atomics. It calls [`perform`](crate::runtime::perform) for
/// whatever really happens, and returns what the code is to see.
pub type Interceptor = Arc<dyn Fn(Op) -> u64 + Send + Sync>;

type Edit = Arc<dyn Fn(&mut Op) + Send + Sync>;

/// What every thread of a model shares.
#[derive(Clone, Default)]
pub struct Settings {
    /// Whatever the layer above wants its threads to know.
    pub extension: Option<Arc<dyn Any + Send + Sync>>,
    /// It sees every operation that a thread issues.
    pub interceptor: Option<Interceptor>,
    /// Changes each operation last of all, to try other orderings.
    pub(crate) edit: Option<Edit>,
    /// Tells this model from every other that the process has built.
    pub(crate) id: u64,
    /// The outcomes that must be reached.
    pub(crate) outcomes: Vec<String>,
    /// See [`Builder::has_user_code`](crate::runtime::Builder::has_user_code).
    pub(crate) has_user_code: bool,
    pub(crate) loops: Arc<Mutex<Loops>>,
}

impl Settings {
    pub(crate) fn loops(&self) -> MutexGuard<'_, Loops> {
        self.loops.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What is known of the loops in a model's code.
#[derive(Default)]
pub(crate) struct Loops {
    /// What was left out to make them end.
    pub bounds: BTreeSet<Bound>,
    /// How each goes on, by a hash of what led there.
    pub courses: HashMap<u64, Course>,
    /// Those that were once followed a long way.
    pub followed: BTreeSet<Source>,
}

/// What a loop does if every round sees what the last one saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Course {
    Endless,
    /// It does something else soon enough for a search to follow it there.
    Ends,
    EndsTooLate,
}

/// Behaviour that a search left out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bound {
    /// The later rounds of the bare loop at this line.
    Rounds(Source),
    /// Further spurious returns of the call at this line.
    Spurious(Source),
    /// The oldest writes of the location of this name, which a loop keeps writing.
    History(String),
}
