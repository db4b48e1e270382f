//! What each scenario of the `calls` engine is given: its limits, and a log for its calls.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use corogate_engine::budget::Budget;
use corogate_trace::Call;

/// What a scenario's search is given.
pub(super) struct Search {
    pub size: u64,
    pub seed: u64,
    budget: Arc<Budget>,
    /// Makes the text of the case that is being played.
    current: Mutex<Box<dyn Fn() -> String + Send>>,
}

impl Search {
    pub fn new(size: u64, seed: u64, budget: &Arc<Budget>) -> Self {
        Self { size, seed, budget: budget.clone(), current: Mutex::new(Box::new(String::new)) }
    }

    /// The text of the case that is being played.
    pub fn current(&self) -> String {
        lock(&self.current)()
    }

    /// Notes the case to report if the core never returns.
    pub fn set_current(&self, text: impl Fn() -> String + Send + 'static) {
        *lock(&self.current) = Box::new(text);
    }

    /// Counts a case, and returns whether there is time for it.
    pub fn may_try(&self) -> bool {
        self.budget.spend(1);
        self.budget.stopped().is_none()
    }
}

/// The calls of one case, written down before they are made.
#[derive(Default)]
pub(super) struct CallLog(Mutex<Vec<Call>>);

impl CallLog {
    pub fn calls(&self) -> Vec<Call> {
        lock(&self.0).clone()
    }

    pub fn enter(&self, label: impl ToString) {
        lock(&self.0).push(Call { thread: 0, label: label.to_string(), result: None });
    }

    pub fn leave(&self, result: impl ToString) {
        if let Some(call) = lock(&self.0).last_mut() {
            call.result = Some(result.to_string());
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
