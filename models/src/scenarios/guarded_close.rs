//! The guard that keeps a descriptor's number from being used after its close.

use std::sync::Arc;

use corogate_core::atomics::Field;
use corogate_core::backend::CloseGuard;

use super::Scenario;
use crate::harness::{Mark, Stage, property::*};
use crate::model::{Script, Word, WordId, call, ensure, event, note, reach};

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
    /// One for each thread.
    uses: [Mark; 3],
    /// A ghost word that counts them.
    closes: WordId,
}

fn build(stage: &Stage<'_>) {
    let closes = stage.builder.ghost("closes");
    let guard = CloseGuard::new(Word::new("guard", 0, &FIELDS, 32, 0));
    let uses = ["owner's-use", "call-1", "call-2"].map(Mark::new);
    let descriptor = Arc::new(Descriptor { guard, uses, closes });

    let owned = descriptor.clone();
    stage.builder.thread("owner", Script::new().then(move |()| owned.finish()).start(()));
    let caller = Script::new().then(move |index| descriptor.guarded_call(*index));
    for index in 1..uses.len() {
        stage.builder.thread(format!("caller {index}"), caller.start(index));
    }
    stage.builder.at_end(move |ghost, _| {
        ensure(ghost.get(closes) == 1, DESTROY_ONCE, "the descriptor is not closed exactly once")
    });
    stage.must_reach(&[PUT_OFF, TURNED_AWAY]);
}

impl Descriptor {
    /// The owner uses the bare number, as it does to take it out of an `epoll` set.
    fn finish(&self) {
        if call("is-open", || self.guard.is_open(), bool::to_string) {
            self.touch(0);
        }
        if call("close", || self.guard.close(), bool::to_string) {
            self.close_now();
        }
    }

    fn guarded_call(&self, thread: usize) {
        if !call("enter", || self.guard.enter(), bool::to_string) {
            return reach(TURNED_AWAY);
        }
        self.touch(thread);
        if call("leave", || self.guard.leave(), bool::to_string) {
            reach(PUT_OFF);
            self.close_now();
        }
    }

    fn touch(&self, thread: usize) {
        self.uses[thread].write();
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
        self.uses.iter().for_each(|mark| mark.expect_ordered(NO_TOUCH_AFTER_RELEASE, UNORDERED));
    }
}
