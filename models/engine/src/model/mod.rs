//! A concurrent program under test, in a form that every engine can run.
//!
//! A model is shared locations, threads and checks. Its threads are real code. Each atomic
//! operation that they make is handed, as an [`Op`], to whichever engine is running them.
//!
//! Checks keep their state in *ghost* locations, which no thread can read and which order nothing.
//! A thread updates them by an `Event`, which happens at once with its last operation.

mod effects;
mod location;
mod property;
mod script;
mod settings;

use std::ops::Range;
use std::sync::Arc;

pub use effects::{Coverage, Footprint, StepEffects};
pub use location::{Field, LocationInfo, Role};
pub use property::{
    Access, Checked, Ghost, Halt, NO_DATA_RACE, NO_DEADLOCK, NO_LIVELOCK, NO_PANIC, Obligation,
    Violation, ensure,
};
pub use script::{Flow, Program, Script};
pub(crate) use settings::Course;
pub use settings::{Bound, Interceptor, Settings};

use crate::memory::{Accessed, Choice, Memory, MemoryModel};
use crate::op::{Effect, LocationId, Op, Source};

/// Something a thread reports between two operations. It happens at once with the earlier one.
#[derive(Clone)]
pub(crate) enum Event {
    Ghost(Arc<dyn Fn(&mut Ghost<'_>) -> Checked + Send + Sync>),
    Covered(Coverage),
    Touch(Touch),
    Halt(Halt),
    /// These three are for traces, and only sent while one is recorded.
    Enter(String),
    Leave(String),
    Note(Note),
}

/// An access to a [protected](Role::Protected) cell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    pub cell: LocationId,
    pub writes: bool,
    pub source: Source,
}

/// A phrase for a trace.
#[derive(Clone, Debug)]
pub(crate) struct Note {
    pub text: String,
    /// A planted fault is its cause.
    pub is_planted: bool,
    pub source: Option<Source>,
}

/// A promise that some threads differ only in the slots they use, and that the code treats slots
/// alike. Any execution can then be renamed so that they first change `location` in order.
#[derive(Clone, Debug)]
pub struct SlotSymmetry {
    /// Those threads.
    pub threads: Range<usize>,
    /// The location through which they publish their slots.
    pub location: LocationId,
}

pub(crate) type Watcher = Arc<dyn Fn(&Access, &mut Ghost<'_>) -> Checked + Send + Sync>;
type Invariant = Box<dyn Fn(&mut Ghost<'_>) -> Checked + Send + Sync>;
type EndCheck = Box<dyn Fn(&mut Ghost<'_>, &[Blocked<'_>]) -> Checked + Send + Sync>;

/// A thread that will never run again, and the operation it is stuck at.
pub type Blocked<'a> = (usize, &'a Op);

/// A thread of a model.
pub struct Thread {
    /// What a trace calls it.
    pub name: String,
    /// Its code, before the first step.
    pub program: Box<dyn Program>,
}

/// What an operation did.
pub(crate) struct Performed {
    pub result: u64,
    pub accessed: Option<Accessed>,
    /// What the checks of that operation said.
    pub checked: Checked,
}

/// See the [module](self). [`Model::build`] makes one.
pub struct Model {
    pub(crate) settings: Arc<Settings>,
    /// By [`LocationId`].
    pub locations: Vec<LocationInfo>,
    /// The memory after the setup.
    pub(crate) initial: Memory,
    /// All start together.
    pub threads: Vec<Thread>,
    /// They are checked on fair cycles, and at each end.
    pub obligations: Vec<Obligation>,
    /// A search uses it only when asked to.
    pub slot_symmetry: Option<SlotSymmetry>,
    /// Why the setup itself failed, if it did.
    pub setup_failure: Option<Halt>,
    /// If it is set, an execution that breaks any other property just ends there.
    pub only_property: Option<&'static str>,
    /// By location.
    pub(crate) watchers: Vec<Vec<Watcher>>,
    pub(crate) invariants: Vec<Invariant>,
    pub(crate) end_checks: Vec<EndCheck>,
}

impl Model {
    /// Tells this model from every other that the process has built.
    pub fn id(&self) -> u64 {
        self.settings.id
    }

    /// The value of each location after the setup.
    pub fn initial_values(&self) -> &[u64] {
        self.initial.values()
    }

    /// The outcomes that had to be reached, and are not in `coverage`.
    pub fn unreached(&self, coverage: Coverage) -> Vec<String> {
        let outcomes = self.settings.outcomes.iter().enumerate();
        let missing = outcomes.filter(|(index, _)| !coverage.includes(Coverage::outcome(*index)));
        missing.map(|(_, name)| name.clone()).collect()
    }

    /// What its searches have left out so far.
    pub fn bounds(&self) -> Vec<Bound> {
        self.settings.loops().bounds.iter().cloned().collect()
    }

    /// Adds a check of every state.
    pub fn at_every_state(
        &mut self,
        check: impl Fn(&mut Ghost<'_>) -> Checked + Send + Sync + 'static,
    ) {
        self.invariants.push(Box::new(check));
    }

    /// Adds a check of every state in which no thread can take a step.
    pub fn at_end(
        &mut self,
        check: impl Fn(&mut Ghost<'_>, &[Blocked<'_>]) -> Checked + Send + Sync + 'static,
    ) {
        self.end_checks.push(Box::new(check));
    }

    /// The memory that the threads start on. A data race needs views under either model.
    pub(crate) fn initial_memory(&self, memory: MemoryModel, orders_seq_cst: bool) -> Memory {
        let is_weak = memory == MemoryModel::Rc11;
        if is_weak || self.locations.iter().any(|info| info.role == Role::Cell) {
            self.initial.with_views(memory, self.threads.len(), is_weak && orders_seq_cst)
        } else {
            self.initial.clone()
        }
    }
}

/// The semantics of a step, which all engines share.
impl Model {
    fn ghost<'a>(&'a self, memory: &'a mut Memory, effects: &'a mut StepEffects) -> Ghost<'a> {
        Ghost { memory, settings: &self.settings, effects }
    }

    #[inline]
    pub(crate) fn perform(
        &self,
        memory: &mut Memory,
        effects: &mut StepEffects,
        (thread, op): (usize, &Op),
        choice: Choice,
    ) -> Performed {
        let Some(location) = op.location else {
            if let Effect::Block(block) = &op.effect {
                block.unchanged.iter().for_each(|watch| effects.touch(watch.location, false));
            }
            let result = memory.perform_other(thread, op, choice);
            return Performed { result, accessed: None, checked: Ok(()) };
        };
        let info = &self.locations[location.index()];
        // Before the access, so that a release by the access itself covers it.
        let freed = info.allocation.filter(|cell| memory.touch(thread, *cell, false));
        let latest = memory.get(location);
        let accessed = memory.access(thread, op, (location, info.mask), choice);
        let access = match accessed.written {
            Some(after) => Access { thread, before: accessed.found, after },
            None => Access { thread, before: latest, after: latest },
        };
        // With views, even a write of the same value can release, and so can the kernel's load.
        let publishes = accessed.written.is_some() || op.effect == Effect::KernelLoad;
        effects.touch(location, access.before != access.after || publishes && memory.has_views());

        let mut ghost = self.ghost(memory, effects);
        let mut watchers = self.watchers[location.index()].iter();
        let mut checked = watchers.try_for_each(|watcher| watcher(&access, &mut ghost));
        if let Some(cell) = freed.or(accessed.is_race.then_some(location)) {
            checked = checked.and(Err(self.race_on(cell)));
        }
        let result = if op.reads() { accessed.found } else { 0 };
        Performed { result, accessed: Some(accessed), checked }
    }

    #[cold]
    fn race_on(&self, cell: LocationId) -> Violation {
        let info = &self.locations[cell.index()];
        if let Role::Protected(violation) = &info.role {
            return violation.clone();
        }
        let message =
            format!("nothing orders two accesses to {}, one of them a write", info.name());
        Violation { property: NO_DATA_RACE, message }
    }

    #[inline]
    pub(crate) fn absorb(
        &self,
        memory: &mut Memory,
        effects: &mut StepEffects,
        (thread, event): (usize, &Event),
    ) -> Result<(), Halt> {
        match event {
            Event::Ghost(update) => update(&mut self.ghost(memory, effects))?,
            Event::Covered(coverage) => effects.coverage.add(*coverage),
            Event::Touch(touch) => {
                if memory.touch(thread, touch.cell, touch.writes) {
                    return Err(self.race_on(touch.cell).into());
                }
            }
            Event::Halt(halt) => return Err(halt.clone()),
            Event::Enter(_) | Event::Leave(_) | Event::Note(..) => {}
        }
        Ok(())
    }

    /// Run after each step and its events.
    #[inline]
    pub(crate) fn check_state(&self, memory: &mut Memory, effects: &mut StepEffects) -> Checked {
        self.invariants.iter().try_for_each(|check| check(&mut self.ghost(memory, effects)))
    }

    /// Run when no thread can take a step.
    pub(crate) fn check_end(
        &self,
        memory: &mut Memory,
        effects: &mut StepEffects,
        blocked: &[Blocked<'_>],
    ) -> Checked {
        for (thread, op) in blocked {
            if let Effect::Block(block) = &op.effect
                && let Some(property) = block.stuck
            {
                let name = &self.threads[*thread].name;
                let message = format!("{name} stays blocked on {} for ever", op.site);
                return Err(Violation { property, message });
            }
        }
        for check in &self.end_checks {
            check(&mut self.ghost(memory, effects), blocked)?;
        }
        match self.obligations.iter().find(|obligation| memory.get(obligation.owed) != 0) {
            Some(unmet) => Err(unmet.violation.clone()),
            None => Ok(()),
        }
    }
}
