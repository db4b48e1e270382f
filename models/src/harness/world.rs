//! What the threads of one scenario share: the core's tables, the doorbell and the checks' books.

use std::fmt;
use std::sync::Arc;

use corogate_core::atomics::{Atomic, Ordering};
use corogate_core::{Backend, ExecutorHandle, Heap, Inbox, Registry, WaitHandle};

use super::doorbell::{self, Doorbell};
use super::gate_checks::GateChecks;
use super::layout::number;
use super::property::{
    NO_FALSE_REFUSAL, NO_LOST_WAKE, NO_TOUCH_AFTER_RELEASE, STALE_IS_HARMLESS, UNBIND_LAST,
};
use super::wait_checks::WaitChecks;
use super::{Conduct, Layout};
use crate::faults::Fault;
use crate::model::{
    Builder, Modelled, Script, Word, WordId, call, ensure, event, fail, note, spin_until,
};

pub(crate) type Tables = Heap<Modelled>;

/// What a scenario is told.
pub(crate) struct Stage<'a> {
    pub builder: &'a Builder,
    pub producers: usize,
    /// Whether a thread may run for ever. Only a search of states can follow one.
    pub endless: bool,
    /// For the world to plant. Neither a scenario nor a check looks at it.
    pub(super) fault: Option<&'static Fault>,
}

impl<'a> Stage<'a> {
    pub fn new(
        builder: &'a Builder,
        producers: usize,
        endless: bool,
        fault: Option<&'static Fault>,
    ) -> Self {
        Self { builder, producers, endless, fault }
    }

    /// Names outcomes that the search must reach.
    pub fn must_reach(&self, outcomes: &[&str]) {
        outcomes.iter().for_each(|outcome| self.builder.must_reach(*outcome));
    }

    /// As `must_reach`, for outcomes that take two producers.
    pub fn must_reach_with_two(&self, outcomes: &[&str]) {
        if self.producers > 1 {
            self.must_reach(outcomes);
        }
    }

    /// Adds the producers. `state` is given each one's number, from 0.
    pub fn add_producers<S: Clone + Eq + std::hash::Hash + Send + Sync + 'static>(
        &self,
        script: &Script<S>,
        state: impl Fn(usize) -> S,
    ) -> std::ops::Range<usize> {
        let add = |index| {
            self.builder.thread(format!("producer {}", index + 1), script.start(state(index)))
        };
        let threads: Vec<usize> = (0..self.producers).map(add).collect();
        threads.first().map_or(0..0, |&first| first..first + threads.len())
    }
}

/// The size of a world.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub executors: usize,
    pub tasks: usize,
    pub waits: usize,
    pub awaits: usize,
    /// How many waits are opened beyond one for each slot.
    pub reopened_waits: usize,
    /// If the tables are freed at the end: how many callers the platform must join first.
    pub callers_to_join: Option<usize>,
    /// Whether the owner may sleep for ever when nothing is left to deliver.
    pub may_stay_asleep: bool,
    /// The owner makes any calls it likes, so [`scripted`](super::scripted) judges where it ends.
    pub is_scripted: bool,
}

impl Shape {
    /// One executor with one task, whose tables outlive every caller.
    pub const SMALLEST: Self = Self {
        executors: 1,
        tasks: 1,
        waits: 0,
        awaits: 0,
        reopened_waits: 0,
        callers_to_join: None,
        may_stay_asleep: false,
        is_scripted: false,
    };
}

/// One life of a registry slot. `life` counts registrations, and so tells two apart even if the
/// core gave them equal handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Gate {
    pub handle: ExecutorHandle,
    pub life: u32,
}

/// One life of a wait slot; see [`Gate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Wait {
    pub handle: WaitHandle,
    pub life: u32,
}

impl fmt::Display for Gate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "e{}", self.life)
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "w{}", self.life)
    }
}

pub(crate) struct World {
    pub registry: Registry<Tables>,
    pub inbox: Inbox<Tables>,
    pub backend: Arc<dyn Backend + Send + Sync>,
    pub(super) conduct: Box<dyn Conduct>,
    pub(super) gates: GateChecks,
    pub(super) waits: WaitChecks,
    pub(super) shape: Shape,
    /// A ghost word: the doorbell is freed.
    pub(super) doorbell_freed: WordId,
    /// The callers that the platform has yet to join, and the ghost word that says "freed".
    tenure: Option<(Word, WordId)>,
}

impl World {
    /// A world with the plainest doorbell that meets the backend contract.
    pub fn new(stage: &Stage<'_>, shape: Shape) -> Arc<Self> {
        Self::with_backend(stage, shape, || Arc::new(Doorbell::new()))
    }

    /// Every word that `backend` creates counts as part of the doorbell.
    pub fn with_backend(
        stage: &Stage<'_>,
        shape: Shape,
        backend: impl FnOnce() -> Arc<dyn Backend + Send + Sync>,
    ) -> Arc<Self> {
        let builder = stage.builder;
        let registry = super::must(Registry::with_capacity(shape.executors));
        let inbox = super::must(Inbox::with_capacity(shape.tasks, shape.waits));
        let tables = Layout::of(builder);
        forbid_wrapping(&tables, ["gate", "admission", "registry.free"], registry.generations());
        forbid_wrapping(&tables, ["wait"], inbox.generations());
        forbid_wrapping(&tables, ["wake"], inbox.wake_generations());
        let backend = backend();
        let all = Layout::of(builder);

        let doorbell_words = all.ids().skip(tables.ids().count());
        let doorbell_freed = forbid_after_free(builder, doorbell_words, doorbell::TOUCHED_LATE);
        let tenure = shape.callers_to_join.map(|callers| {
            let message = "a producer touches the executor's tables after they were freed";
            let freed = forbid_after_free(builder, tables.ids(), message);
            (Word::new("callers", 0, &[], 32, callers as u64), freed)
        });
        let gates = GateChecks::new(builder, &tables);
        let waits = WaitChecks::new(builder, &tables, shape.waits + shape.reopened_waits);
        if !shape.is_scripted {
            forbid_sleeping_on_work(builder, &gates, &waits, shape.may_stay_asleep);
        }
        let conduct = match stage.fault {
            Some(fault) => fault.plant(builder, &all),
            None => Box::new(super::Sound),
        };
        let world =
            Self { registry, inbox, backend, conduct, gates, waits, shape, doorbell_freed, tenure };
        Arc::new(world)
    }

    /// A caller's last act where the tables will be freed, as the end of a thread is.
    pub fn leave_for_good(&self) {
        if let Some((callers, _)) = &self.tenure {
            call(
                "exit",
                || callers.fetch_sub("platform.exit", 1, Ordering::Release),
                |_| "".into(),
            );
        }
    }

    /// Blocks until every caller has left for good.
    pub fn join_callers(&self) {
        if let Some((callers, _)) = &self.tenure {
            let gone = || callers.load("platform.join", Ordering::Acquire) == 0;
            let join = || spin_until("the callers' exit", Some(NO_FALSE_REFUSAL), gone);
            call("join callers", join, |()| "".into());
        }
    }

    /// Frees the tables, if they are of that kind.
    pub(super) fn free_tables(&self) {
        let Some((_, freed)) = self.tenure else { return };
        self.conduct.join_callers(self);
        let unused = || self.registry.is_unused() && self.inbox.is_unused();
        if !call("can-release", unused, bool::to_string) {
            fail(UNBIND_LAST, "the executor has closed, but its tables are still in use");
        }
        note("frees the tables");
        event(move |ghost| {
            ghost.set(freed, 1);
            Ok(())
        });
    }
}

/// No search gets as far as the last generation of a full-width word, so its room is checked here.
fn forbid_wrapping<const N: usize>(tables: &Layout, kinds: [&str; N], generations: u64) {
    for kind in kinds {
        let room = tables.mask(kind, "gen");
        if room != 0 && number(room, room) < generations {
            fail(
                STALE_IS_HARMLESS,
                format_args!("generation {generations} wraps in a {kind} word"),
            );
        }
    }
}

/// Returns a ghost word. Once it is set, any operation on `words` is a violation.
fn forbid_after_free(
    builder: &Builder,
    words: impl Iterator<Item = WordId>,
    message: &'static str,
) -> WordId {
    let freed = builder.ghost("freed");
    builder.watch(words, move |_, ghost| {
        ensure(ghost.get(freed) == 0, NO_TOUCH_AFTER_RELEASE, message)
    });
    freed
}

/// Producers never block, so at an end every notify has finished.
fn forbid_sleeping_on_work(builder: &Builder, gates: &GateChecks, waits: &WaitChecks, may: bool) {
    let (gates, waits) = (gates.clone(), waits.clone());
    builder.at_end(move |ghost, blocked| {
        if blocked.is_empty() {
            return Ok(());
        }
        let reason = match waits.undelivered(ghost) {
            Some(life) => format!("the notify of w{life} has finished"),
            None if gates.is_requested(ghost) => "a request is published".to_owned(),
            None if gates.is_stopped(ghost) => "a stop has finished".to_owned(),
            None if may => return Ok(()),
            None => "every producer has finished".to_owned(),
        };
        ensure(false, NO_LOST_WAKE, format_args!("the owner stays blocked although {reason}"))
    });
}

/// The core's way to the world's tables.
#[derive(Clone)]
pub(crate) struct Home(pub Arc<World>);

impl corogate_core::Home for Home {
    type Profile = Tables;

    fn registry(&self) -> &Registry<Tables> {
        &self.0.registry
    }

    fn inbox(&self) -> &Inbox<Tables> {
        &self.0.inbox
    }
}
