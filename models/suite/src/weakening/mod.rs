//! One ordering of one operation, made one step weaker.

mod source;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use corogate_engine::model::Interceptor;
use corogate_engine::op::{Effect, Op, Retry};
use corogate_engine::runtime::perform;

pub use self::source::{Operation, operations};

/// Which of an operation's orderings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Main,
    /// See [`Operation::failure`].
    Failure,
}

/// Its name is `SITE:TO`, or `SITE:failure:TO`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Weakening {
    pub site: String,
    pub part: Part,
    pub to: Ordering,
}

impl Operation {
    pub fn orderings(&self) -> impl Iterator<Item = (Part, Ordering)> + use<> {
        [(Part::Main, self.order)].into_iter().chain(self.failure.map(|it| (Part::Failure, it)))
    }

    /// Each ordering that is one step below `order`, and that this part may have.
    pub fn weakenings(&self, (part, order): (Part, Ordering)) -> Vec<Weakening> {
        let weaker: &[_] = match order {
            SeqCst if part == Part::Failure || self.method == "load" => &[Acquire],
            SeqCst if self.method == "store" => &[Release],
            SeqCst => &[AcqRel],
            AcqRel => &[Acquire, Release],
            Acquire | Release => &[Relaxed],
            _ => &[],
        };
        weaker.iter().map(|&to| Weakening { site: self.site.clone(), part, to }).collect()
    }
}

impl Weakening {
    /// All that the core's source allows.
    pub fn all() -> Result<Vec<Self>, String> {
        let of =
            |op: &Operation| op.orderings().flat_map(|it| op.weakenings(it)).collect::<Vec<_>>();
        Ok(operations()?.iter().flat_map(of).collect())
    }

    pub fn find(name: &str) -> Result<Self, String> {
        let found = Self::all()?.into_iter().find(|weakening| weakening.to_string() == name);
        found.ok_or(format!("this core has no ordering to weaken as {name:.80?}"))
    }

    pub fn interceptor(&self) -> Interceptor {
        let weakening = self.clone();
        Arc::new(move |mut op| {
            weakening.apply(&mut op);
            // There is no such thing as a Relaxed fence.
            if op.effect == Effect::Fence && op.order == Relaxed { 0 } else { perform(op) }
        })
    }

    fn apply(&self, op: &mut Op) {
        if op.site != self.site {
            return;
        }
        let order = match (self.part, op.retry == Retry::Start, &mut op.effect) {
            (Part::Main, false, _) | (Part::Failure, true, _) => &mut op.order,
            (Part::Failure, _, Effect::Exchange { failure, .. }) => failure,
            _ => return,
        };
        (*order, op.planted) = (self.to, true);
    }
}

impl fmt::Display for Weakening {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = if self.part == Part::Failure { ":failure" } else { "" };
        write!(out, "{}{part}:{:?}", self.site, self.to)
    }
}
