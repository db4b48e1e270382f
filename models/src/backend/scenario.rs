//! The one scenario that every backend is put through: a task parks, the owner sleeps, a
//! request wakes it for nothing, it sleeps again, a notify ends the task, and the terminal close
//! follows. The request and the notify race with each other and with all of that.

use std::sync::Arc;

use corogate_core::{Backend, Ending, Exit, Phase, Status};

use super::contract::*;
use crate::explore::Local;
use crate::harness::outcome::{IDLE_WAKE, SLEPT, SPURIOUS_WAKE};
use crate::harness::property::{NO_FALSE_REFUSAL, NO_LOST_WAKE, NO_TOUCH_AFTER_RELEASE};
use crate::harness::{Act, Gate, Owner, Shape, Stage, Wait, World};
use crate::model::{Script, fail};
use crate::platform::Interrupts;
use crate::scenarios::{Scenario, Sizes};

type Made = (Box<dyn Backend + Send + Sync>, Option<Host>);

/// How to make a backend, and where its producers run.
pub(crate) struct Port {
    make: Box<dyn Fn(Option<Interrupts>) -> Made + Send + Sync>,
    has_interrupts: bool,
    joins_later: bool,
}

impl Port {
    fn new(make: impl Fn(Option<Interrupts>) -> Made + Send + Sync + 'static) -> Self {
        Self { make: Box::new(make), has_interrupts: false, joins_later: false }
    }

    pub fn blocking<B: Backend + Send + Sync + 'static>(
        make: impl Fn() -> B + Send + Sync + 'static,
    ) -> Self {
        Self::new(move |_| (Box::new(make()), None))
    }

    pub fn hosted<B: Backend + Send + Sync + 'static, H: Fn() + Send + Sync + 'static>(
        make: impl Fn() -> (B, H) + Send + Sync + 'static,
    ) -> Self {
        Self::new(move |_| {
            let (backend, host) = make();
            (Box::new(backend), Some(Box::new(host)))
        })
    }

    pub fn on_interrupts<B: Backend + Send + Sync + 'static>(
        make: impl Fn(Interrupts) -> B + Send + Sync + 'static,
    ) -> Self {
        let port = Self::new(move |given| (Box::new(make(given.expect("it has them"))), None));
        Self { has_interrupts: true, ..port }
    }

    /// The search must see the backend's join answer `Later`.
    pub fn joining_later(self) -> Self {
        Self { joins_later: true, ..self }
    }

    pub fn scenario(self, name: &str, description: &str) -> Scenario {
        let properties = [
            NO_LOST_WAKE,
            NO_TOUCH_AFTER_RELEASE,
            RING_NEVER_BLOCKS,
            WAIT_NEVER_GIVES_UP,
            JOIN_ENDS,
        ];
        let sizes = Sizes { unfused: [1, 2, 3], fused: [2, 3, 4], loom: [1, 1, 1] };
        let scenario =
            Scenario::new(name, description, &properties, sizes, move |stage| self.build(stage));
        Scenario { spared_preemptions: 1, ..scenario }
    }

    fn build(&self, stage: &Stage<'_>) {
        // These are made first, so that they do not count as part of the doorbell.
        let (interrupts, marks) =
            (self.has_interrupts.then(Interrupts::new), stage.builder.ghost("rings"));
        let world = World::with_backend(stage, Shape { waits: 1, ..Shape::SMALLEST }, || {
            let (backend, host) = (self.make)(interrupts);
            Arc::new(Contract { backend, host, marks })
        });
        stage.builder.number_namesakes();
        let mut owner = Owner::new(&world);
        let gate = owner.start();
        let wait = owner.wait_open();
        owner.spawn([Act::Park(wait), Act::Finish(wait)]);
        while owner.core().phase() != Phase::Asleep {
            let _ = owner.dispatch();
        }
        owner.spurious_wakes = 1;

        stage.builder.thread("owner", dispatcher(stage.endless).start(owner));
        let producer = producer(world, gate, interrupts, stage.endless);
        let share = |index| match (index, stage.producers) {
            (0, 1) => vec![None, Some(wait)],
            (0, _) => vec![Some(wait)],
            _ => vec![None],
        };
        stage.add_producers(&producer, share);
        stage.must_reach(&[SLEPT, IDLE_WAKE, SPURIOUS_WAKE, RING_BEFORE_WAIT, RELEASED]);
        // A handler returns before the owner goes on.
        if !self.has_interrupts {
            stage.must_reach(&[RING_DURING_JOIN]);
            stage.must_reach_with_two(&[RING_OUTLASTS_SLEEP]);
        }
        if self.joins_later {
            stage.must_reach(&[JOINED_LATER]);
        }
    }
}

/// The platform may surprise each step. An engine that cannot follow a cycle allows that once.
fn dispatcher(endless: bool) -> Script<Owner> {
    let step = move |owner: &mut Owner| {
        let local = Local::begin_step(endless, endless || owner.spurious_wakes > 0);
        let status = owner.dispatch();
        if !endless && local.was_surprised() {
            owner.spurious_wakes = 0;
        }
        match status {
            Status::Done(Exit::Ended(end)) if end.ending == Ending::Complete => true,
            Status::Done(exit) => fail(NO_FALSE_REFUSAL, format_args!("the run ends as {exit:?}")),
            _ => false,
        }
    };
    Script::new().until(step).then(Owner::leave)
}

/// For each entry of its state, notifies that wait or else only requests. Surprises order nothing,
/// so only the exhaustive search spends time on a producer's.
fn producer(
    world: Arc<World>,
    gate: Gate,
    interrupts: Option<Interrupts>,
    endless: bool,
) -> Script<Vec<Option<Wait>>> {
    Script::new().until(move |jobs: &mut Vec<Option<Wait>>| {
        Local::begin_step(endless, endless);
        let job = jobs.remove(0);
        let send = || match job {
            Some(wait) => _ = world.notify(wait, World::value(1), gate),
            None => _ = world.request(gate),
        };
        match interrupts {
            Some(interrupts) => interrupts.raise(send),
            None => send(),
        }
        jobs.is_empty()
    })
}
