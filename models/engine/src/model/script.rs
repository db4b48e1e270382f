//! A thread as a list of steps over a declared state.
//!
//! Between steps a thread is nothing but that state. The exhaustive search uses this to forget how
//! the thread got there, and to see that two threads are alike.

use std::any::Any;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// Whether a program has another step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// It has.
    Continue,
    /// It has finished.
    Done,
}

/// A thread between two steps. Equal programs must behave alike.
pub trait Program: Any + Send + Sync {
    /// Runs its next step.
    fn step(&mut self) -> Flow;
    /// As `Clone`.
    fn duplicate(&self) -> Box<dyn Program>;
    /// As `Eq`.
    fn equals(&self, other: &dyn Program) -> bool;
    /// As `Hash`.
    fn feed(&self, hasher: &mut dyn Hasher);
}

impl PartialEq for dyn Program {
    fn eq(&self, other: &Self) -> bool {
        self.equals(other)
    }
}

impl Eq for dyn Program {}

impl Hash for dyn Program {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.feed(state);
    }
}

/// Returns whether the thread moves on to the next step.
type Step<S> = Arc<dyn Fn(&mut S) -> bool + Send + Sync>;

/// Steps over a state `S`. Whatever a step's closure captures must never change.
pub struct Script<S>(Arc<Vec<Step<S>>>);

impl<S> Clone for Script<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S> Default for Script<S> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<S: Clone + Eq + Hash + Send + Sync + 'static> Script<S> {
    /// One with no step.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a step that runs once.
    pub fn then(self, step: impl Fn(&mut S) + Send + Sync + 'static) -> Self {
        self.until(move |state| {
            step(state);
            true
        })
    }

    /// Adds a step that runs again and again until it returns `true`.
    pub fn until(mut self, step: impl Fn(&mut S) -> bool + Send + Sync + 'static) -> Self {
        Arc::make_mut(&mut self.0).push(Arc::new(step));
        self
    }

    /// Adds the steps of another script.
    pub fn and(mut self, rest: Self) -> Self {
        Arc::make_mut(&mut self.0).extend(rest.0.iter().cloned());
        self
    }

    /// A thread that runs this script. Threads started from one script are interchangeable
    /// whenever their states are equal.
    pub fn start(&self, state: S) -> Box<dyn Program> {
        Box::new(Running { script: self.clone(), at: 0, state })
    }
}

#[derive(Clone)]
struct Running<S> {
    script: Script<S>,
    at: usize,
    state: S,
}

impl<S: Clone + Eq + Hash + Send + Sync + 'static> Program for Running<S> {
    fn step(&mut self) -> Flow {
        if let Some(step) = self.script.0.get(self.at) {
            self.at += usize::from(step(&mut self.state));
        }
        if self.at < self.script.0.len() { Flow::Continue } else { Flow::Done }
    }

    fn duplicate(&self) -> Box<dyn Program> {
        Box::new(self.clone())
    }

    fn equals(&self, other: &dyn Program) -> bool {
        (other as &dyn Any).downcast_ref::<Self>().is_some_and(|other| {
            Arc::ptr_eq(&self.script.0, &other.script.0)
                && self.at == other.at
                && self.state == other.state
        })
    }

    fn feed(&self, mut hasher: &mut dyn Hasher) {
        (Arc::as_ptr(&self.script.0), self.at, &self.state).hash(&mut hasher);
    }
}
