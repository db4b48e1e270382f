//! Old and premature answers, at every point of a task's life and of the close after it.

use corogate_core::{Action, ActionKind, Resumed};

use super::{Scenario, Sizes};
use crate::harness::outcome::{CLOSE_WON, REQUEST_WON};
use crate::harness::{Act, Owner, Shape, Stage, World, property::*};
use crate::model::{Script, choose, fail, reach};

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

fn build(stage: &Stage<'_>) {
    let world = World::new(stage, Shape { awaits: 1, ..Shape::SMALLEST });
    let (owner, gate) = Owner::bound(&world);
    let spawn = |(owner, ..): &mut State| {
        let long_life = vec![Act::Yield, Act::Await(vec![]), Act::Await(vec![])];
        owner.spawn(if choose("to yield and await", 2) == 1 { long_life } else { Vec::new() });
    };
    let script = Script::new().then(spawn).until(misuse_and_step).then(|state: &mut State| {
        repeat_old_answers(state);
        state.0.leave();
    });

    stage.builder.thread("owner", script.start((owner, None, None)));
    stage.add_producers(&world.requester(gate), |_| false);
    stage.must_reach(&[REUSED, REQUEST_WON, CLOSE_WON]);
}

fn misuse_and_step(state: &mut State) -> bool {
    repeat_old_answers(state);
    let (owner, resume, destroy) = state;
    match owner.core().pending_action() {
        Some(action) if action.kind == ActionKind::Resume => *resume = Some(action),
        Some(action) if action.kind == ActionKind::Destroy => *destroy = Some(action),
        Some(check) => {
            refuse(owner.resumed(check, Resumed::Return).is_err(), "a check is answered as a resume");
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
