//! The backends that keep a ring in a word, on a platform whose calls order nothing.
//!
//! A kernel's lock would hide a missing ordering, and a port need not have one.

use std::sync::Arc;

use corogate_core::Backend;
use corogate_core::atomics::Field;
use corogate_core::backend::{
    Event, EventCalls, Futex, FutexCalls, InterruptCalls, Pause, SystemError, Wfi,
};
use corogate_engine::model::{Script, ensure};
use corogate_engine::runtime::{Builder, call, event, reach};
use corogate_harness::property::*;
use corogate_harness::{ScenarioBuilder, Word};

use super::Scenario;
use super::relaxed::{Conflict, Flag};

const SEEN: &str = "the owner saw the work";
const UNSEEN: &str = "the owner has wiped a ring, and does not see what it was for";
const UNHEARD: &str = "the owner blocks on the event, but the signal did not see it listening";

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "ring-vs-reset",
        "A producer writes and rings a futex, a WFI and an event doorbell, while the owner waits on each.",
        &[NO_LOST_WAKE],
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let builder = setup.builder;
    let listening = Flag::new("listening");
    let calls = BareEvent { listening, lost: Conflict::new(builder, NO_LOST_WAKE, UNHEARD) };
    let doorbells = [
        scripts(builder, ["futex", "futex-work"], |word| Futex::new(word, NeverBlocks)),
        scripts(builder, ["wfi", "wfi-work"], |word| Wfi::new(word, NeverBlocks)),
        scripts(builder, ["event", "event-work"], |word| Event::new(word, calls)),
    ];
    let (waits, rings) = doorbells
        .into_iter()
        .reduce(|(waits, rings), (wait, ring)| (waits.and(wait), rings.and(ring)))
        .expect("there are three");
    builder.thread("owner", waits.start(()));
    builder.thread("producer", rings.start(()));
    setup.must_reach(&[SEEN]);
}

/// The owner's and the producer's steps on one doorbell.
fn scripts<B: Backend + Send + Sync + 'static>(
    builder: &Builder,
    [name, work]: [&'static str; 2],
    backend: impl FnOnce(Word) -> B,
) -> (Script<()>, Script<()>) {
    let word = Word::new(name, &[Field::flag("Rung", 1)], 0);
    let (work, missed) = (Flag::new(work), builder.ghost("missed"));
    let backend = Arc::new(backend(word));
    let ringer = backend.clone();
    // By the end there has been a ring, so a silent word means that the wait has used it up.
    builder.at_end(move |ghost, _| {
        ensure(ghost.get(word.id) != 0 || ghost.get(missed) == 0, NO_LOST_WAKE, UNSEEN)
    });
    let wait = Script::new().then(move |()| {
        let _ = call(format_args!("wait {name}"), || backend.wait(), |_| "".into());
        let is_seen = work.is_seen();
        if is_seen {
            reach(SEEN);
        }
        event(move |ghost| {
            ghost.set(missed, (!is_seen).into());
            Ok(())
        });
    });
    let ring = Script::new().then(move |()| {
        work.set();
        call(format_args!("ring {name}"), || ringer.ring(), |()| "".into());
    });
    (wait, ring)
}

/// Every block ends at once for no reason, which each platform may do.
struct NeverBlocks;

impl Pause for NeverBlocks {
    fn pause(&self) {}
}

impl FutexCalls<Word> for NeverBlocks {
    fn wait(&self, _: &Word, _: u32) -> Result<(), SystemError> {
        Ok(())
    }

    fn wake(&self, _: &Word) {}
}

impl InterruptCalls for NeverBlocks {
    fn mask(&self) {}

    fn wait_for_interrupt(&self) {}

    fn unmask(&self) {}
}

/// An edge event that finds its listener by a Relaxed read.
struct BareEvent {
    listening: Flag,
    lost: Conflict,
}

impl Pause for BareEvent {
    fn pause(&self) {}
}

impl EventCalls for BareEvent {
    fn listen(&self) {
        self.listening.set();
    }

    fn wait(&self) {
        self.lost.report_if(true);
    }

    fn signal(&self) {
        self.lost.report_if(!self.listening.is_seen());
    }
}
