//! A poll that clears a request must deliver every post that coalesced into it.

use super::{Scenario, Sizes};
use crate::harness::outcome::{COALESCED, POST_WON};
use crate::harness::{Layout, Owner, Shape, Stage, World, property::*};
use crate::model::{Script, ensure, event};

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "drain-ack-coalescing",
        "Producers post and coalesce into a published request while the owner polls twice.",
        &[NO_LOST_WAKE, ONE_OUTCOME, OWNER_MAKES_PROGRESS],
        Sizes { loom: [2, 2, 3], ..Sizes::HEAVY },
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { waits: stage.producers, ..Shape::SMALLEST });
    let (mut owner, gate) = Owner::bound(&world);
    let waits: Vec<_> = (0..stage.producers).map(|_| owner.wait_open()).collect();
    world.request(gate);

    let layout = Layout::of(stage.builder);
    let (word, requested) = (layout.word("gate"), layout.mask("gate", "Requested"));
    let finished = stage.builder.ghost("finished notifies");
    let poll = move |owner: &mut Owner| {
        owner.poll();
        let core = owner.core();
        let delivered = core.waits().filter_map(|wait| core.wait_outcome(wait)).count() as u64;
        event(move |ghost| {
            let is_covered = ghost.get(word) & requested != 0 || ghost.get(finished) <= delivered;
            let message = "a poll clears the request of a finished notify and leaves its post behind";
            ensure(is_covered, NO_LOST_WAKE, message)
        });
    };
    let notifier = world.poster(gate).then(move |_| {
        event(move |ghost| {
            ghost.add(finished, 1);
            Ok(())
        });
    });

    stage.builder.thread("owner", Script::new().then(poll).then(poll).start(owner));
    stage.add_producers(&notifier, |index| Some(waits[index]));
    stage.must_reach(&[POST_WON, COALESCED]);
}
