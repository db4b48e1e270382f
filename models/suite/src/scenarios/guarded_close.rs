//! The guard that keeps a descriptor's number from being used after its close.

use std::sync::Arc;

use corogate_core::atomics::Field;
use corogate_core::backend::CloseGuard;
use corogate_engine::model::{Script, ensure};
use corogate_engine::op::{Effect, LocationId, Op};
use corogate_engine::runtime::{call, event, issue, note, reach, touch};
use corogate_harness::property::*;
use corogate_harness::{ScenarioBuilder, Word};

use super::Scenario;

const FIELDS: [Field; 2] = [Field::flag("Closing", 1), Field::number("users", 1, 31)];

const PUT_OFF: &str = "the last caller closed the descriptor";
const TURNED_AWAY: &str = "a call was turned away";
const UNORDERED: &str = "nothing orders a use of the descriptor before its close";

pub(super) fn scenario() -> Scenario {
    Scenario::fixed(
        "guarded-close",
        "Two threads make calls on a descriptor while its owner closes it.",
        &[NO_TOUCH_AFTER_RELEASE, DESTROY_ONCE],
        build,
    )
}

struct Descriptor {
    guard: CloseGuard<Word>,
    /// Each use reads it, and the close writes it.
    number: LocationId,
    /// A ghost word that counts them.
    closes: LocationId,
}

fn build(setup: &ScenarioBuilder<'_>) {
    let closes = setup.builder.ghost("closes");
    let guard = CloseGuard::new(Word::new("guard", &FIELDS, 0));
    let number = setup.builder.protected("the descriptor", NO_TOUCH_AFTER_RELEASE, UNORDERED);
    let descriptor = Arc::new(Descriptor { guard, number, closes });

    let owned = descriptor.clone();
    setup.builder.thread("owner", Script::new().then(move |()| owned.finish()).start(()));
    let caller = Script::new().then(move |()| descriptor.guarded_call());
    for index in 1..=2 {
        setup.builder.thread(format!("caller {index}"), caller.start(()));
    }
    setup.builder.at_end(move |ghost, _| {
        ensure(ghost.get(closes) == 1, DESTROY_ONCE, "the descriptor is not closed exactly once")
    });
    setup.must_reach(&[PUT_OFF, TURNED_AWAY]);
}

impl Descriptor {
    /// The owner uses the bare number, as it does to take it out of an `epoll` set.
    fn finish(&self) {
        if call("is-open", || self.guard.is_open(), bool::to_string) {
            self.use_number();
        }
        if call("close", || self.guard.close(), bool::to_string) {
            self.close_now();
        }
    }

    fn guarded_call(&self) {
        if !call("enter", || self.guard.enter(), bool::to_string) {
            return reach(TURNED_AWAY);
        }
        self.use_number();
        if call("leave", || self.guard.leave(), bool::to_string) {
            reach(PUT_OFF);
            self.close_now();
        }
    }

    fn use_number(&self) {
        issue(Op::plain(Effect::Load, self.number, "descriptor.use"));
        let (closes, message) = (self.closes, "the descriptor is used after its close");
        event(move |ghost| ensure(ghost.get(closes) == 0, NO_TOUCH_AFTER_RELEASE, message));
    }

    fn close_now(&self) {
        note("closes the descriptor");
        let closes = self.closes;
        event(move |ghost| {
            ghost.add(closes, 1);
            Ok(())
        });
        touch(self.number, true);
    }
}
