//! Compares what can be observed of the core with the state of the spec.

use std::fmt::{Debug, Display};

use corogate_core::{Executor, ExecutorHandle, Home, Phase};
use corogate_spec::{self as spec, Handle, Life, Wait};

use super::names::Names;
use super::owner_calls;
use super::spec_side::{self, SpecSide};
use super::timers::Timers;
use crate::lang::{HandleRef, Kind, Name, Word};

/// The first thing that differs, in words.
pub(super) type Compared = Result<(), String>;

#[inline]
fn same<T: PartialEq + Debug>(what: impl Display, core: T, spec: T) -> Compared {
    if core == spec { Ok(()) } else { Err(differs(&what, &core, &spec)) }
}

#[cold]
fn differs(what: &dyn Display, core: &dyn Debug, spec: &dyn Debug) -> String {
    format!("{what}: the core has {core:?}, the spec has {spec:?}")
}

/// Reports the first place where two lists differ. It stops there even if the core's has no end.
fn same_list<T: PartialEq + Debug>(
    what: impl Display,
    mut core: impl Iterator<Item = T>,
    spec: impl Iterator<Item = T>,
) -> Compared {
    for (place, wanted) in (1..).zip(spec.map(Some).chain([None])) {
        same(format_args!("{what}, at place {place}"), core.next(), wanted)?;
    }
    Ok(())
}

pub(super) struct Sides<'a, H: Home> {
    pub core: &'a Executor<H, Timers>,
    pub names: &'a Names,
    pub side: &'a SpecSide,
}

impl<H: Home> Sides<'_, H> {
    /// What takes constant time.
    pub fn summary(&self) -> Compared {
        let (core, spec) = (self.core, self.side.spec());
        same("phase", core.phase(), phase(spec.phase()))?;
        let bound =
            core.bound_to().map(|ExecutorHandle { slot, generation }| Handle { slot, generation });
        same("bound gate", bound, spec.bound())?;
        same("published as bound", core.home().inbox().is_bound(), spec.bound().is_some())?;
        same("tasks", core.task_count(), spec.tasks().len())?;
        same("parked tasks", core.parked_count(), spec.parked_count())?;
        same("stopping", core.is_stopping(), spec.is_stopping())?;
        same("safepoint", core.is_requested(), spec.is_requested())?;
        same("should yield", core.should_yield(), spec.should_yield())?;
        same(
            "outstanding action and its frame's address",
            core.pending_action().map(|action| (Word::from(action.kind), action.frame.0 as u64)),
            spec.action().map(|action| (action.kind.into(), action.frame)),
        )
    }

    /// The two sides must pick the same slot and generation.
    pub fn new_handle(&self, name: Name) -> Compared {
        let handle = HandleRef::Named(name);
        same(
            format_args!("handle of {name}"),
            self.names.handle(handle),
            self.side.names().handle(handle),
        )
    }

    /// What takes time in proportion to the tables.
    pub fn tables(&self) -> Compared {
        let (home, spec) = (self.core.home(), self.side.spec());
        same("joined", self.core.is_joined(), spec.is_joined())?;
        same("registry unused", home.registry().is_unused(), spec.gates().next().is_none())?;
        same(
            "inbox unused",
            home.inbox().is_unused(),
            spec.bound().is_none() && spec.wait_count() == 0,
        )?;
        self.gates()?;
        self.waits()?;
        self.tasks()
    }

    fn gates(&self) -> Compared {
        let spec = self.side.spec();
        spec.gates().try_for_each(|(handle @ Handle { slot, generation }, gate)| {
            let (closed, quiesced) = (gate.life != Life::Active, gate.life == Life::Quiesced);
            let view = self.core.home().registry().inspect(ExecutorHandle { slot, generation });
            let stopped = view.is_some_and(|it| it.stopped);
            same(format_args!("stop of gate {slot}:{generation}"), stopped, gate.stopped && !closed)?;
            same(
                format_args!("gate {slot}:{generation} (requested, idle armed, closed, quiesced, bound, pins)"),
                view.map(|it| (it.requested, it.idle_armed, it.closed, it.quiesced, it.bound, it.pins)),
                Some((gate.requested, gate.idle_armed, closed, quiesced, spec.bound() == Some(handle), gate.pins)),
            )
        })
    }

    fn waits(&self) -> Compared {
        let spec = self.side.spec();
        let mut count = 0;
        for wait in self.core.waits().take(spec.wait_count() + 1) {
            let (slot, generation) = (wait.slot, wait.generation);
            let wanted = spec.wait(Handle { slot, generation });
            same(
                format_args!("outcome of wait {slot}:{generation}"),
                Some(owner_calls::outcome(self.core.wait_outcome(wait))),
                wanted.map(Wait::outcome).map(spec_side::outcome),
            )?;
            count += 1;
        }
        same("waits", count, spec.wait_count())
    }

    fn tasks(&self) -> Compared {
        let spec = self.side.spec();
        // The spec numbers its tasks as the language does.
        let name = |task: spec::TaskId| Kind::Task.name(task.0 as u32);
        let ready = self.core.ready_tasks().map(|task| self.names.task_name(task));
        same_list("ready queue", ready, spec.ready().map(name))?;
        let mut listed = self.core.tasks();
        spec.tasks().try_for_each(|(id, task)| {
            let (name, next) = (name(id), listed.next());
            same("next oldest task", next, self.names.task(name).ok())?;
            let frames = self.core.frames(next.unwrap_or_default()).map(|frame| frame.0 as u64);
            same_list(
                format_args!("frame addresses of {name}"),
                frames,
                task.frames.iter().rev().copied(),
            )
        })
    }
}

fn phase(phase: spec::Phase) -> Phase {
    match phase {
        spec::Phase::Unbound => Phase::Unbound,
        spec::Phase::Awake => Phase::Running,
        spec::Phase::Asleep => Phase::Asleep,
        spec::Phase::Terminal(..) => Phase::TerminalClosing,
        spec::Phase::Closing => Phase::Closing,
        spec::Phase::Closed => Phase::Closed,
        spec::Phase::ShuttingDown => Phase::ShuttingDown,
    }
}
