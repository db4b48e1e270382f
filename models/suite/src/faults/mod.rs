//! Known ways to get the protocol wrong. Each is planted to show that the checks can fail.

mod in_atomics;
mod in_callers;
mod in_sequences;
mod known;

use std::fmt;

use corogate_actors::Flaw;
use corogate_engine::runtime::Builder;
use corogate_harness::{Callers, Layout, Sound};
use corogate_seq::play::CoreSide;
pub use known::ALL;

/// The files whose lines a trace may name, by their paths below `src`.
pub const SOURCES: &[(&str, &str)] = &[
    ("faults/in_atomics.rs", include_str!("in_atomics.rs")),
    ("faults/in_callers.rs", include_str!("in_callers.rs")),
];

/// Where a fault is planted.
#[derive(Clone, Copy)]
enum Planting {
    /// Between the shipped core and its atomics.
    Atomics(fn(&Builder, &Layout)),
    /// In a caller of the shipped core, which has this role.
    Caller(&'static str, fn(&Layout) -> Box<dyn Callers>),
    /// In a model of a changed core, because the fault is in state that no caller can reach.
    Model(fn(&Layout) -> Box<dyn Callers>),
}

/// Which kind of fuzzing shows a fault.
#[derive(Clone, Copy, Debug)]
pub enum Reach {
    /// Plain sequences, on a core that this wraps. A fault in the atomics needs no wrapper.
    Sequences(Option<fn(CoreSide) -> CoreSide>),
    Races,
    /// Neither, because the fault takes this.
    Neither(&'static str),
}

/// One fault, with each place where it can be planted.
pub struct Fault {
    pub name: &'static str,
    /// What goes wrong, in one sentence.
    pub summary: &'static str,
    pub breaks: &'static str,
    /// A scenario that shows it, and the producers that this takes.
    pub scenario: &'static str,
    pub producers: usize,
    /// Only weak memory shows it.
    pub needs_weak_memory: bool,
    pub reach: Reach,
    /// The same mistake in an actor model, if one can make it.
    pub in_actors: Option<Flaw>,
    planting: Planting,
}

impl Fault {
    pub fn find(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|fault| fault.name == name)
    }

    /// `atomics`, `producer`, `backend`, `adapter` or `model`. All but the last run the shipped core.
    pub fn planted_in(&self) -> &'static str {
        match self.planting {
            Planting::Atomics(_) => "atomics",
            Planting::Caller(role, _) => role,
            Planting::Model(_) => "model",
        }
    }

    pub fn plant(&self, builder: &Builder, layout: &Layout) -> Box<dyn Callers> {
        match self.planting {
            Planting::Atomics(plant) => {
                plant(builder, layout);
                Box::new(Sound)
            }
            Planting::Caller(_, callers) | Planting::Model(callers) => callers(layout),
        }
    }

    const fn with_two(self) -> Self {
        Self { producers: 2, ..self }
    }

    const fn weak(self) -> Self {
        Self { needs_weak_memory: true, ..self.beyond_fuzzing("weak memory") }
    }

    const fn beyond_fuzzing(self, need: &'static str) -> Self {
        Self { reach: Reach::Neither(need), ..self }
    }

    const fn in_sequences(self) -> Self {
        Self { reach: Reach::Sequences(None), ..self }
    }

    const fn in_sequences_as(self, wrap: fn(CoreSide) -> CoreSide) -> Self {
        Self { reach: Reach::Sequences(Some(wrap)), ..self }
    }

    const fn in_actors_as(self, flaw: Flaw) -> Self {
        Self { in_actors: Some(flaw), ..self }
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The actors' traces carry a fault's name and property without this crate.
    #[test]
    fn the_actors_plant_the_faults_that_the_records_say() {
        let recorded = ALL.iter().filter_map(|fault| Some((fault, fault.in_actors?.fault())));
        assert_eq!(recorded.clone().count(), corogate_actors::faults().len());
        for (fault, in_actors) in recorded {
            assert_eq!((fault.name, fault.breaks), (in_actors.name, in_actors.property));
        }
    }
}
