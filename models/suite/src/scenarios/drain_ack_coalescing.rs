//! A poll that clears a request must deliver every post that coalesced into it.

use corogate_engine::model::{Script, ensure};
use corogate_engine::runtime::event;
use corogate_harness::outcome::{COALESCED, POST_WON};
use corogate_harness::property::*;
use corogate_harness::{Capacities, Fixture, Layout, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "drain-ack-coalescing",
        "Producers post and coalesce into a published request while the owner polls twice.",
        &[NO_LOST_WAKE, ONE_OUTCOME, OWNER_MAKES_PROGRESS],
        Sizes::HEAVY,
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture =
        Fixture::new(setup, Capacities { waits: setup.producers, ..Capacities::SMALLEST });
    let (mut owner, gate) = Owner::bound(&fixture);
    let waits: Vec<_> = (0..setup.producers).map(|_| owner.wait_open()).collect();
    fixture.request(gate);

    let layout = Layout::of(setup.builder);
    let (word, requested) = (layout.word("gate"), layout.mask("gate", "Requested"));
    let finished = setup.builder.ghost("finished notifies");
    let poll = move |owner: &mut Owner| {
        owner.poll();
        let core = owner.core();
        let delivered = core.waits().filter_map(|wait| core.wait_outcome(wait)).count() as u64;
        event(move |ghost| {
            let is_covered = ghost.get(word) & requested != 0 || ghost.get(finished) <= delivered;
            let message =
                "a poll clears the request of a finished notify and leaves its post behind";
            ensure(is_covered, NO_LOST_WAKE, message)
        });
    };
    let notifier = fixture.poster(gate).then(move |_| {
        event(move |ghost| {
            ghost.add(finished, 1);
            Ok(())
        });
    });

    setup.builder.thread("owner", Script::new().then(poll).then(poll).start(owner));
    setup.add_producers(&notifier, |index| Some(waits[index]));
    setup.must_reach(&[POST_WON, COALESCED]);
}
