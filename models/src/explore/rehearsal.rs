//! Runs a thread's code again, apart from any engine, on results that are given. This shows what a
//! loop would do if it went on, and whether the code keeps its promises.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::local::{Body, Local, Role, Taken};
use crate::model::{Abandoned, Context, Event, Op, Port, catch};

/// What a loop does if every round sees what the last one saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Course {
    Endless,
    /// It does something else soon enough for a search to follow it there.
    Ends,
    EndsTooLate,
}

/// The operations that the code is expected to make, with their results.
pub(super) struct Cues {
    left: Box<dyn Iterator<Item = Taken>>,
    given: usize,
    ending: Option<Ending>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    /// The code took every cue, and returned.
    Returned,
    /// It took every cue, and asked for more.
    WentOn,
    /// After this many cues it did something else, returned or panicked.
    Strayed(usize),
}

impl Cues {
    pub fn answer(cues: &RefCell<Self>, op: &Op) -> u64 {
        let mut cues = cues.borrow_mut();
        let ending = match cues.left.next() {
            Some((expected, result)) if expected == *op && cues.ending.is_none() => {
                cues.given += 1;
                return result;
            }
            Some(_) => Ending::Strayed(cues.given),
            None => Ending::WentOn,
        };
        cues.ending.get_or_insert(ending);
        drop(cues);
        Abandoned::unwind()
    }
}

/// Hears nothing: a rehearsal has no effect on the search.
struct Offstage;

impl Port for Offstage {
    fn perform(&self, _: Op) -> u64 {
        Abandoned::unwind()
    }

    fn event(&self, _: Event) {}
}

pub(super) fn rehearse(
    body: &Body,
    endless: bool,
    cues: impl Iterator<Item = Taken> + 'static,
) -> Ending {
    Context::new(Arc::default(), Rc::new(Offstage), false).enter(|| {
        let cues = Cues { left: Box::new(cues), given: 0, ending: None };
        let local = Local::begin(Role::Rehearsal(cues.into()), endless);
        let has_returned = catch(|| (body.code)()).is_ok();
        let Role::Rehearsal(cues) = &local.role else { unreachable!("it began as one") };
        let mut cues = cues.borrow_mut();
        let is_whole = has_returned && cues.left.next().is_none();
        cues.ending.unwrap_or(if is_whole { Ending::Returned } else { Ending::Strayed(cues.given) })
    })
}
