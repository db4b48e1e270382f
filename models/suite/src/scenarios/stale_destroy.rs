//! Old and premature answers, at every point of a task's life and of the close after it.

use corogate_core::{Action, ActionKind, Resumed};
use corogate_engine::model::Script;
use corogate_engine::runtime::{choose, fail, reach};
use corogate_harness::outcome::{CLOSE_WON, REQUEST_WON};
use corogate_harness::property::*;
use corogate_harness::{Act, Capacities, Fixture, Owner, ScenarioBuilder};

use super::{Scenario, Sizes};

const REUSED: &str = "an old action named the frame and kind of the pending one";

pub(super) fn scenario() -> Scenario {
    Scenario::new(
        "stale-destroy",
        "The adapter answers actions early and again, also at reused addresses and in the close.",
        &[DESTROY_ONCE, REFUSAL_IS_PURE, HANDLE_FREE_CLOSE],
        Sizes::LIGHT,
        build,
    )
}

/// The owner, and the last resume and destroy that it answered.
type State = (Owner, Option<Action>, Option<Action>);

fn build(setup: &ScenarioBuilder<'_>) {
    let fixture = Fixture::new(setup, Capacities { awaits: 1, ..Capacities::SMALLEST });
    let (owner, gate) = Owner::bound(&fixture);
    let spawn = |(owner, ..): &mut State| {
        let long_life = vec![Act::Yield, Act::Await(vec![]), Act::Await(vec![])];
        owner.spawn(if choose("to yield and await", 2) == 1 { long_life } else { Vec::new() });
    };
    let script = Script::new().then(spawn).until(misuse_and_step).then(|state: &mut State| {
        repeat_old_answers(state);
        state.0.leave();
    });

    setup.builder.thread("owner", script.start((owner, None, None)));
    setup.add_producers(&fixture.requester(gate), |_| false);
    setup.must_reach(&[REUSED, REQUEST_WON, CLOSE_WON]);
}

fn misuse_and_step(state: &mut State) -> bool {
    repeat_old_answers(state);
    let (owner, resume, destroy) = state;
    match owner.core().pending_action() {
        Some(action) if action.kind == ActionKind::Resume => *resume = Some(action),
        Some(action) if action.kind == ActionKind::Destroy => *destroy = Some(action),
        Some(check) => {
            refuse(
                owner.resumed(check, Resumed::Return).is_err(),
                "a check is answered as a resume",
            );
            refuse(owner.destroyed(check).is_err(), "a check is answered as a destroy");
        }
        None => {}
    }
    owner.step()
}

fn repeat_old_answers((owner, resume, destroy): &mut State) {
    let alike = |action: Option<Action>| action.map(|action| (action.kind, action.frame));
    if destroy.is_some() && alike(*destroy) == alike(owner.core().pending_action()) {
        reach(REUSED);
    }
    if let Some(old) = *resume {
        refuse(owner.resumed(old, Resumed::Return).is_err(), "an old resume is answered again");
    }
    if let Some(old) = *destroy {
        refuse(owner.destroyed(old).is_err(), "an old destroy is answered again");
    }
}

fn refuse(is_refused: bool, what: &str) {
    if !is_refused {
        fail(DESTROY_ONCE, format_args!("{what}, and the core accepts it"));
    }
}
