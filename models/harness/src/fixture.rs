//! What the threads of one scenario share: the core's tables, the doorbell and the checks' state.

use std::fmt;
use std::sync::Arc;

use corogate_core::atomics::{Atomic, Ordering};
use corogate_core::{Backend, ExecutorHandle, Heap, Inbox, Registry, WaitHandle};
use corogate_engine::model::{Script, ensure};
use corogate_engine::runtime::{Builder, WaitLoop, call, fail, note};

use crate::allocation::Allocation;
use crate::doorbell::Doorbell;
use crate::gate_checks::GateChecks;
use crate::layout::number;
use crate::property::{NO_FALSE_REFUSAL, NO_LOST_WAKE, STALE_IS_HARMLESS, UNBIND_LAST};
use crate::wait_checks::WaitChecks;
use crate::{Callers, Layout, Modelled, Word};

pub type Tables = Heap<Modelled>;

/// Plants a fault, and gives the callers that go with it.
pub type Plant<'a> = &'a dyn Fn(&Builder, &Layout) -> Box<dyn Callers>;

/// What a scenario is told.
pub struct ScenarioBuilder<'a> {
    pub builder: &'a Builder,
    pub producers: usize,
    /// For the fixture to plant. Neither a scenario nor a check looks at it.
    fault: Option<Plant<'a>>,
}

impl<'a> ScenarioBuilder<'a> {
    pub fn new(builder: &'a Builder, producers: usize, fault: Option<Plant<'a>>) -> Self {
        Self { builder, producers, fault }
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

/// The size of a fixture.
#[derive(Clone, Copy, Debug)]
pub struct Capacities {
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
    /// The owner makes any calls it likes, so [`scripted`](crate::scripted) judges where it ends.
    pub is_scripted: bool,
}

impl Capacities {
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
pub struct Gate {
    pub handle: ExecutorHandle,
    pub life: u32,
}

/// One life of a wait slot; see [`Gate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wait {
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

pub struct Fixture {
    pub registry: Registry<Tables>,
    pub inbox: Inbox<Tables>,
    pub backend: Arc<dyn Backend + Send + Sync>,
    pub(crate) callers: Box<dyn Callers>,
    pub(crate) gates: GateChecks,
    pub(crate) waits: WaitChecks,
    pub(crate) capacities: Capacities,
    pub(crate) doorbell: Allocation,
    /// The callers that the platform has yet to join, and the tables.
    teardown: Option<(Word, Allocation)>,
}

impl Fixture {
    /// A fixture with the plainest doorbell that meets the backend contract.
    pub fn new(setup: &ScenarioBuilder<'_>, capacities: Capacities) -> Arc<Self> {
        Self::with_backend(setup, capacities, || Arc::new(Doorbell::new()))
    }

    /// Every word that `backend` creates counts as part of the doorbell.
    pub fn with_backend(
        setup: &ScenarioBuilder<'_>,
        capacities: Capacities,
        backend: impl FnOnce() -> Arc<dyn Backend + Send + Sync>,
    ) -> Arc<Self> {
        let builder = setup.builder;
        let registry = crate::must(Registry::with_capacity(capacities.executors));
        let inbox = crate::must(Inbox::with_capacity(capacities.tasks, capacities.waits));
        let tables = Layout::of(builder);
        forbid_wrapping(&tables, ["gate", "admission", "registry.free"], registry.generations());
        forbid_wrapping(&tables, ["wait"], inbox.generations());
        forbid_wrapping(&tables, ["wake"], inbox.wake_generations());
        let backend = backend();
        let all = Layout::of(builder);

        let doorbell_words = all.ids().skip(tables.ids().count()).collect();
        let message = "a producer rings the doorbell after it was freed";
        let doorbell = Allocation::new(builder, "the doorbell", doorbell_words, message);
        let teardown = capacities.callers_to_join.map(|unjoined| {
            let message = "a producer touches the executor's tables after they were freed";
            let allocation =
                Allocation::new(builder, "the tables", tables.ids().collect(), message);
            (Word::new("callers", &[], unjoined as u64), allocation)
        });
        let gates = GateChecks::new(builder, &tables);
        let waits = WaitChecks::new(builder, &tables, capacities.waits + capacities.reopened_waits);
        if !capacities.is_scripted {
            forbid_sleeping_on_work(builder, &gates, &waits, capacities.may_stay_asleep);
        }
        let callers = match setup.fault {
            Some(plant) => plant(builder, &all),
            None => Box::new(crate::Sound),
        };
        let fixture = Self {
            registry,
            inbox,
            backend,
            callers,
            gates,
            waits,
            capacities,
            doorbell,
            teardown,
        };
        Arc::new(fixture)
    }

    /// A caller's last act where the tables will be freed, as the end of a thread is.
    pub fn leave_for_good(&self) {
        if let Some((unjoined, _)) = &self.teardown {
            call(
                "exit",
                || unjoined.fetch_sub("platform.exit", 1, Ordering::Release),
                |_| "".into(),
            );
        }
    }

    /// Blocks until every caller has left for good.
    pub fn join_callers(&self) {
        if let Some((unjoined, _)) = &self.teardown {
            let gone = || unjoined.load("platform.join", Ordering::Acquire) == 0;
            let join = || {
                WaitLoop { what: "the callers' exit", stuck: Some(NO_FALSE_REFUSAL) }.until(gone)
            };
            call("join callers", join, |()| "".into());
        }
    }

    /// Frees the tables, if they are of that kind.
    pub(crate) fn free_tables(&self) {
        let Some((_, tables)) = self.teardown else { return };
        self.callers.join_callers(self);
        let unused = || self.registry.is_unused() && self.inbox.is_unused();
        if !call("can-release", unused, bool::to_string) {
            fail(UNBIND_LAST, "the executor has closed, but its tables are still in use");
        }
        note("frees the tables");
        tables.free();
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

/// The core's way to the fixture's tables.
#[derive(Clone)]
pub struct Home(pub Arc<Fixture>);

impl corogate_core::Home for Home {
    type Profile = Tables;

    fn registry(&self) -> &Registry<Tables> {
        &self.0.registry
    }

    fn inbox(&self) -> &Inbox<Tables> {
        &self.0.inbox
    }
}
