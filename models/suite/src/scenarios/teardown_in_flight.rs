//! The join counts the posts and wakes that have claimed their slots, however many there are.

use corogate_core::{Race, WakeHandle};
use corogate_engine::model::{Script, ensure};
use corogate_engine::runtime::{call, choose, reach};
use corogate_harness::outcome::{CANCELLED, CONFIRM_REFUSED, POST_CLOSED, POST_WON};
use corogate_harness::property::*;
use corogate_harness::{
    Act, Capacities, Fixture, Layout, Owner, ScenarioBuilder, Wait, Word, must,
};

use super::{Scenario, Sizes};

const QUIESCE_LOST: &str = "a quiesce lost to a post in flight";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "teardown-in-flight",
        "Each producer posts or wakes during a teardown, and the executor binds and closes again.",
        &[ONE_OUTCOME, UNBIND_LAST, NO_FALSE_REFUSAL],
        Sizes { unfused: [2, 2, 3], fused: [2, 3, 4], weak: [2, 3, 4] },
        build,
    )
}

fn build(setup: &ScenarioBuilder<'_>) {
    let count = setup.producers;
    let fixture =
        Fixture::new(setup, Capacities { tasks: count, waits: count, ..Capacities::SMALLEST });
    let for_ever = Act::SuspendUntil(Word::new("work", &[], 0), 1);
    let (mut owner, _) = Owner::bound(&fixture);
    let equip = |_| {
        let task = owner.spawn([for_ever.clone()]);
        (owner.wait_open(), owner.wake_handle(task))
    };
    let handles: Vec<_> = (0..count).map(equip).collect();
    owner.park_all();

    let wait = handles[0].0;
    let script = Script::new()
        .then(Owner::begin_teardown)
        .then(move |owner| {
            let label = format_args!("wait-quiesce {wait}");
            if must(owner.attempt(label, |core| core.wait_quiesce(wait.handle))) == Race::Lost {
                reach(QUIESCE_LOST);
            }
        })
        .until(Owner::confirm)
        // Whatever the first close left in the counts would hold up this one.
        .then(|owner| {
            let gate = owner.register();
            owner.bind(gate);
            owner.begin_teardown();
        });
    let producer = Script::new().then(move |&mut (wait, waker): &mut (Wait, WakeHandle)| {
        if choose("to wake", 2) == 0 {
            fixture.post(wait, Fixture::value(wait.life as usize), false);
        } else {
            let label = format_args!("post-wake t{}", waker.slot);
            call(label, || fixture.inbox.wake(waker), |heard| format!("{heard:?}").to_lowercase());
        }
    });

    setup.builder.thread("owner", script.and(Owner::to_the_end()).start(owner));
    setup.add_producers(&producer, |index| handles[index]);
    setup.must_reach(&[POST_WON, POST_CLOSED, CANCELLED, CONFIRM_REFUSED, QUIESCE_LOST]);
    forbid_leftovers(setup);
}

/// A slot that is claimed when "unbound" is published has a producer still writing to it.
fn forbid_leftovers(setup: &ScenarioBuilder<'_>) {
    let layout = Layout::of(setup.builder);
    let (bound, claimed) = (layout.mask("mode", "Bound"), layout.mask("wake", "Claimed"));
    let (wakes, posted) = (layout.all("wake"), layout.word("wait.posted"));
    setup.builder.watch([layout.word("mode")], move |access, ghost| {
        let unbinds = access.before & !access.after & bound != 0;
        let is_clear =
            || ghost.get(posted) == 0 && wakes.iter().all(|wake| ghost.get(*wake) & claimed == 0);
        let message = "\"unbound\" is published while a post or a wake is not drained";
        ensure(!unbinds || is_clear(), UNBIND_LAST, message)
    });
}
