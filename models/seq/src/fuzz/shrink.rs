//! The shrinker: delta debugging on the lines of a parsed file, whether it has threads or not.

use std::ops::Range;

use corogate_engine::budget::Budget;

use crate::lang::{ActionRef, Call, How, ProducerCall};

/// A failing test case. Each `try_` method makes an edit and runs the result. If that still fails
/// in the same way, it keeps the edit and returns true.
pub trait Shrinkable {
    /// How many lines it has now.
    fn lines(&self) -> usize;

    /// The call on a line, if the line is one.
    fn call(&self, line: usize) -> Option<Call>;

    /// Removes lines, and those that use a name which they create.
    fn try_remove(&mut self, lines: Range<usize>) -> bool;

    /// Puts another call on a line.
    fn try_replace(&mut self, line: usize, call: Call) -> bool;

    /// Tries the edits that only this kind of case has, until one is kept.
    fn try_other_edits(&mut self) -> bool;
}

/// Edits `case` until no edit keeps its failure, or until `budget` stops.
pub fn minimize(case: &mut impl Shrinkable, budget: &Budget) {
    while budget.stopped().is_none()
        && (remove_chunks(case, budget) || simplify_calls(case, budget) || case.try_other_edits())
    {
    }
}

/// Tries halves, then quarters, and so on down to single lines. Returns whether any went.
pub(super) fn remove_chunks(case: &mut impl Shrinkable, budget: &Budget) -> bool {
    let before = case.lines();
    let mut size = before.next_power_of_two();
    while size > 1 {
        size /= 2;
        let mut start = 0;
        while start < case.lines() && budget.stopped().is_none() {
            if !case.try_remove(start..case.lines().min(start + size)) {
                start += size;
            }
        }
    }
    case.lines() < before
}

fn simplify_calls(case: &mut impl Shrinkable, budget: &Budget) -> bool {
    for line in 0..case.lines() {
        for call in case.call(line).into_iter().flat_map(simpler) {
            if budget.stopped().is_none() && case.try_replace(line, call) {
                return true;
            }
        }
    }
    false
}

/// The same call with a part left out or made smaller.
fn simpler(call: Call) -> impl Iterator<Item = Call> {
    use ProducerCall::{Notify, NotifyWake, Post, PostWake, Request};
    let latest = |action| ActionRef { nth: None, ..action };
    let producers = |calls: &[ProducerCall]| calls.iter().copied().map(Call::Producer).collect();
    let resumes =
        |action, ways: &[How]| ways.iter().map(|how| Call::Resumed(action, *how)).collect();
    // Value 1 is for failures that a value of 0 would hide.
    let options = match call {
        Call::Spawn(_) => vec![Call::Spawn(None)],
        Call::Producer(Post(wait, value)) => producers(&[Post(wait, 0), Post(wait, value.min(1))]),
        Call::Producer(Notify(wait, gate, value)) => {
            producers(&[Request(gate), Post(wait, value), Notify(wait, gate, 0)])
        }
        Call::Producer(NotifyWake(waker, gate)) => producers(&[Request(gate), PostWake(waker)]),
        Call::Checked(action, done) => vec![Call::Checked(latest(action), done)],
        Call::Destroyed(action) => vec![Call::Destroyed(latest(action))],
        Call::Resumed(action, how) if action.nth.is_some() => resumes(latest(action), &[how]),
        Call::Resumed(action, How::Await(_)) => resumes(action, &[How::Await(None)]),
        Call::Resumed(action, How::Park(_)) => resumes(action, &[How::Suspend]),
        Call::Resumed(action, How::Panic(value)) => {
            resumes(action, &[How::Return, How::Panic(0), How::Panic(value.min(1))])
        }
        _ => Vec::new(),
    };
    options.into_iter().filter(move |option| *option != call)
}
