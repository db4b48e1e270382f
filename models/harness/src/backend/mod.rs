//! The one scenario that every backend is put through: a task parks, the owner sleeps, a
//! request wakes it for nothing, it sleeps again, a notify ends the task, and the terminal close
//! follows. The request and the notify race with each other and with all of that.

mod contract;

use std::sync::Arc;

use corogate_check::platform::Interrupts;
use corogate_core::{Backend, Ending, Exit, Phase, Status};
use corogate_engine::model::Script;
use corogate_engine::runtime::fail;

use self::contract::*;
use crate::outcome::{IDLE_WAKE, SLEPT, SPURIOUS_WAKE};
use crate::property::{NO_FALSE_REFUSAL, NO_LOST_WAKE, NO_TOUCH_AFTER_RELEASE};
use crate::{Act, Capacities, Fixture, Gate, Owner, ScenarioBuilder, Wait};

type Made = (Box<dyn Backend + Send + Sync>, Option<Host>);

/// How to make a backend, and where its producers run.
pub struct BackendUnderTest {
    make: Box<dyn Fn(Option<Interrupts>) -> Made + Send + Sync>,
    has_interrupts: bool,
    joins_later: bool,
}

impl BackendUnderTest {
    /// What its scenario is written to put at risk.
    pub const PROPERTIES: [&str; 5] =
        [NO_LOST_WAKE, NO_TOUCH_AFTER_RELEASE, RING_NEVER_BLOCKS, WAIT_NEVER_GIVES_UP, JOIN_ENDS];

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
        let plain = Self::new(move |given| (Box::new(make(given.expect("it has them"))), None));
        Self { has_interrupts: true, ..plain }
    }

    /// The search must see the backend's join answer `Later`.
    pub fn joining_later(self) -> Self {
        Self { joins_later: true, ..self }
    }

    pub fn build(&self, setup: &ScenarioBuilder<'_>) {
        setup.builder.has_user_code();
        // These are made first, so that they do not count as part of the doorbell.
        let (interrupts, marks) =
            (self.has_interrupts.then(Interrupts::new), setup.builder.ghost("rings"));
        let fixture =
            Fixture::with_backend(setup, Capacities { waits: 1, ..Capacities::SMALLEST }, || {
                let (backend, host) = (self.make)(interrupts);
                Arc::new(Contract { backend, host, marks })
            });
        setup.builder.index_namesakes();
        let mut owner = Owner::new(&fixture);
        let gate = owner.start();
        let wait = owner.wait_open();
        owner.spawn([Act::Park(wait), Act::Finish(wait)]);
        while owner.core().phase() != Phase::Asleep {
            let _ = owner.dispatch();
        }
        owner.spurious_wakes = 1;

        setup.builder.thread("owner", dispatcher().start(owner));
        let producer = producer(fixture, gate, interrupts);
        let share = |index| match (index, setup.producers) {
            (0, 1) => vec![None, Some(wait)],
            (0, _) => vec![Some(wait)],
            _ => vec![None],
        };
        setup.add_producers(&producer, share);
        setup.must_reach(&[SLEPT, IDLE_WAKE, SPURIOUS_WAKE, RING_BEFORE_WAIT, RELEASED]);
        // A handler returns before the owner goes on.
        if !self.has_interrupts {
            setup.must_reach(&[RING_DURING_JOIN]);
            setup.must_reach_with_two(&[RING_OUTLASTS_SLEEP]);
        }
        if self.joins_later {
            setup.must_reach(&[JOINED_LATER]);
        }
    }
}

fn dispatcher() -> Script<Owner> {
    let step = |owner: &mut Owner| match owner.dispatch() {
        Status::Done(Exit::Ended(end)) if end.ending == Ending::Complete => true,
        Status::Done(exit) => fail(NO_FALSE_REFUSAL, format_args!("the run ends as {exit:?}")),
        _ => false,
    };
    Script::new().until(step).then(Owner::leave)
}

/// For each entry of its state, notifies that wait or else only requests.
fn producer(
    fixture: Arc<Fixture>,
    gate: Gate,
    interrupts: Option<Interrupts>,
) -> Script<Vec<Option<Wait>>> {
    Script::new().until(move |jobs: &mut Vec<Option<Wait>>| {
        let job = jobs.remove(0);
        let send = || match job {
            Some(wait) => _ = fixture.notify(wait, Fixture::value(1), gate),
            None => _ = fixture.request(gate),
        };
        match interrupts {
            Some(interrupts) => interrupts.raise(send),
            None => send(),
        }
        jobs.is_empty()
    })
}
