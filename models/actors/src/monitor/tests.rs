//! The spec never gives a wrong answer, so these tests forge some, to show that each check can fail.

use corogate_seq::lang::{Kind, Reply, Word};

use super::{Monitor, Property};
use crate::message::{Message, Who};
use crate::model::System;
use crate::scenarios::Scenario;
use crate::search::shortest;

/// Finds a run in which the core gives the answer `honest`, and puts `forged` in its place.
fn broken_by(scenario: &str, honest: &str, forged: impl Into<Reply>) -> Option<Property> {
    let system = System::new(Scenario::named(scenario).unwrap(), 2, None).unwrap();
    let is_honest = |message: Message| message.to_string() == honest;
    let found = shortest(&system, &|| false, |from, action, _| {
        system.events(from, action).iter().any(|event| is_honest(event.message))
    });
    let path = found.unwrap_or_else(|| panic!("no run has `{honest}`"));
    let (last, earlier) = path.split_last().unwrap();
    let before = system.run(earlier);
    let events = system.events(&before, last);
    let event = events.iter().find(|event| is_honest(event.message)).unwrap();
    let Message::Answer(call, _) = event.message else { panic!("`{honest}` is no answer") };
    let hear = |message| before.history.after_send(Who::Core, event.to, message).breach(false);
    assert_eq!(hear(event.message), None);
    hear(Message::Answer(call, forged.into())).map(|breach| breach.0)
}

#[test]
fn a_forged_answer_breaks_its_property() {
    use Property::*;
    let about = |word, kind: Kind, number| Reply::About(word, kind.name(number));
    let (close, pins, stale) = ("request-vs-terminal-close", "producer-pinning", "stale-destroy");
    let (sleep, waits) = ("post-vs-sleep", "post-vs-close");
    let complete = about(Word::Complete, Kind::Task, 1);
    let root = about(Word::CheckResume, Kind::Frame, 1);
    let child = about(Word::CheckResume, Kind::Frame, 2);
    for (scenario, honest, forged, property) in [
        (close, "request e1 → closed", Word::Published.into(), CloseIsExact),
        (close, "request e1 → published", Word::Closed.into(), CloseIsExact),
        (close, "request e1 → published", Word::IdleWake.into(), OneDoorbell),
        (close, "confirm-terminal → complete t1", Reply::REFUSED, NoFalseRefusal),
        (close, "confirm-terminal → complete t1", root, HandleFreeClose),
        (close, "destroyed f1 → terminal-close", Reply::REFUSED, NoFalseRefusal),
        (close, "can-release → true", false.into(), NoFalseRefusal),
        (pins, "request e1 → stale", Word::Published.into(), StaleIsHarmless),
        (pins, "confirm-terminal → refused", complete, PinHoldsClose),
        (stale, "destroyed f1 → refused", Word::TerminalClose.into(), DestroyOnce),
        (stale, "destroyed f2 → refused", root, DestroyOnce),
        (stale, "destroyed f2 → check-resume f1", child, DestroyOnce),
        (stale, "destroyed f2 → check-resume f1", Word::TerminalClose.into(), DestroyOnce),
        (sleep, "post w1 1 → duplicate", Word::Posted.into(), OneOutcome),
        (waits, "post w1 1 → stale", Word::Duplicate.into(), StaleIsHarmless),
    ] {
        assert_eq!(broken_by(scenario, honest, forged), Some(property), "{honest} as {forged}");
    }
}

#[test]
fn an_owner_that_nothing_can_move_is_a_lost_wake() {
    assert_eq!(Monitor::default().breach(false), None);
    assert_eq!(Monitor::default().breach(true).unwrap().0, Property::NoLostWake);
}
