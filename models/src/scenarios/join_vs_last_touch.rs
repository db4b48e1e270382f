//! The join alone, before any confirm has drained what it found.

use corogate_core::Post;

use super::Scenario;
use crate::harness::outcome::{POST_CLOSED, POST_WON};
use crate::harness::{Conflict, Mark, Owner, Shape, Stage, World, property::*};
use crate::model::{Script, call};

const UNORDERED: &str = "the join is over, but nothing orders a winning post's producer before it";

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "join-vs-last-touch",
        "A producer fills a buffer and posts, while the owner tears down, joins and reads the buffer.",
        &[NO_TOUCH_AFTER_RELEASE],
        build,
    )
}

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { waits: 2, ..Shape::SMALLEST });
    let (mut owner, _) = Owner::bound(&world);
    let [early, late] = [(); 2].map(|()| owner.wait_open());
    let buffer = Mark::new("buffer");
    let unordered = Conflict::new(stage.builder, NO_TOUCH_AFTER_RELEASE, UNORDERED);

    let join = Script::new().then(Owner::begin_teardown).then(move |owner| {
        if call("is-joined", || owner.core().is_joined(), bool::to_string) {
            unordered.report_if(!buffer.is_seen());
        }
    });
    // With two posts in flight, the join has to follow a link.
    let post = Script::new().then(move |()| {
        world.post(early, World::value(1), false);
        buffer.write();
        unordered.report_if(world.post(late, World::value(2), false) == Post::Posted);
    });
    stage.builder.thread("owner", join.start(owner));
    stage.builder.thread("producer", post.start(()));
    stage.must_reach(&[POST_WON, POST_CLOSED]);
}
