//! What ships for speed: the dispatcher's quick turns, which glance at the gate instead of polling,
//! against each call of the core's `Notifier`.

use corogate_core::{Exit, Post, Status};
use corogate_engine::model::Script;
use corogate_engine::runtime::{choose, fail};
use corogate_harness::outcome::{IDLE_WAKE, POST_WON, SLEPT};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Owner, ScenarioBuilder};

use super::Scenario;

/// Enough steps for a yield to go straight on to the next turn.
const TWO_TURNS: usize = 6;

pub(super) fn scenario() -> Scenario {
    let scenario = Scenario::fixed(
        "glance-vs-post",
        "A task yields and waits on a budget of two turns, while a notifier posts, wakes or stops.",
        &[NO_LOST_WAKE, ONE_OUTCOME, NO_TOUCH_AFTER_RELEASE],
        build,
    );
    Scenario { has_long_executions: true, ..scenario }
}

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities { waits: 1, ..Capacities::SMALLEST });
    let mut owner = Owner::new(&fixture);
    let (gate, wait) = (owner.start(), owner.wait_open());
    let task = owner.spawn([Act::Yield, Act::Park(wait), Act::Finish(wait), Act::Suspend]);
    let waker = owner.wake_handle(task);

    let step = |owner: &mut Owner| {
        let is_between_turns = owner.core().pending_action().is_none() && !owner.is_ending();
        let has_turn = is_between_turns && owner.core().ready_tasks().next().is_some();
        match owner.dispatch_for(if has_turn { TWO_TURNS } else { 1 }) {
            Status::Done(Exit::Refused(error)) => fail(NO_FALSE_REFUSAL, error),
            status => matches!(status, Status::Done(_)),
        }
    };
    setup.builder.thread("owner", Script::new().until(step).then(Owner::leave).start(owner));

    let notifies = fixture.clone();
    let notify = move |(): &mut ()| {
        let value = Fixture::value(1);
        let heard =
            notifies.with_notifier("notify w1 e1", gate, |it| it.notify(wait.handle, value));
        if heard.post != Post::Posted {
            fail(ONE_OUTCOME, "the only post to an open wait does not win");
        }
        notifies.notified(wait, value);
    };
    let wake_or_stop = move |(): &mut ()| {
        if choose("to stop", 2) == 1 {
            fixture.stop(gate);
        } else {
            fixture.with_notifier("wake t1 e1", gate, |notifier| notifier.wake(waker));
        }
    };
    setup.builder.thread("producer", Script::new().then(notify).then(wake_or_stop).start(()));
    setup.must_reach(&[POST_WON, SLEPT, IDLE_WAKE]);
}
