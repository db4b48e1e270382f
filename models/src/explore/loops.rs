//! Makes loops end.
//!
//! A search tells threads apart by what they have seen, so each round of a loop is a new state. A
//! round is *folded* when the thread is put back to where the round began. If the round changed
//! nothing, the thread first blocks until another changes a word that it used.

use std::hash::{Hash, Hasher};
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::local::{Body, Local, Role, Surprise, Taken, line};
use super::rehearsal::{Course, Ending, rehearse};
use crate::model::{self, Block, Effect, Halt, Op, WordId};

/// What a trace says that a spinning thread is blocked on.
pub(super) const SPIN: &str = "a spin loop";
/// The most operations in one round of a bare loop.
const MAX_ROUND: usize = 64;
/// How many operations a loop is followed for: as many as a thread may take, and once much further.
const NEAR: usize = 1000;
const FAR: usize = 200_000;

/// Spins until `condition` is true, and promises that a failed attempt leaves nothing behind in the
/// thread.
///
/// A bare `while` loop works too, but the search then has to assume this, and says
/// [`Bounded`](crate::Verdict::Bounded) instead of [`Holds`](crate::Verdict::Holds). The `Fn + Sync`
/// bound rules out most ways to break the promise, and an audit looks for the others.
///
/// ```
/// use corogate::{AtomicBool, Check, Ordering::*, Verdict, spin_until};
///
/// let check = Check::new("handshake", |setup| {
///     let ready = AtomicBool::new("ready", false);
///     setup.thread("setter", move || ready.store(true, Release));
///     setup.thread("waiter", move || spin_until(|| ready.load(Acquire)));
/// });
/// assert_eq!(check.run().verdict(), Verdict::Holds);
/// ```
#[track_caller]
pub fn spin_until(condition: impl Fn() -> bool + Sync) {
    retry(|| (std::thread::panicking() || condition()).then_some(()));
}

/// Calls `attempt` until it gives a value, with the promise of [`spin_until`].
#[track_caller]
pub fn retry<T>(attempt: impl Fn() -> Option<T> + Sync) -> T {
    let (local, place) = (Local::current(), Location::caller());
    loop {
        local.attempts.borrow_mut().push(local.log.borrow().len());
        let noted = local.diary.as_ref().map_or(0, |diary| diary.borrow().0.len());
        let value = attempt();
        let start = local.attempts.borrow_mut().pop().expect("it was pushed above");
        match value {
            Some(value) => return value,
            None if std::thread::panicking() => {}
            None => local.fold_attempt(start, noted, place),
        }
    }
}

/// The words that these steps depend on, with their values, if taking the steps again would change
/// nothing while the words keep those values.
pub(crate) fn watch_list(steps: &[Taken]) -> Option<Vec<(WordId, u64)>> {
    let mut list = Vec::new();
    for step @ (op, result) in steps {
        let value = match op.effect {
            Effect::Store(value) => value,
            Effect::Choose(_) if Surprise::in_step(step) == Some(false) => continue,
            Effect::Choose(_) | Effect::Block(_) => return None,
            _ if op.changed(*result) => return None,
            _ => *result,
        };
        let Some(word) = op.word else { continue };
        if list.iter().any(|&(other, held)| other == word && held != value) {
            return None;
        }
        list.push((word, value));
    }
    Some(list)
}

impl Local {
    /// For a failed attempt that began at these places in the log and the diary.
    fn fold_attempt(&self, start: usize, noted: usize, place: &'static Location<'static>) {
        let attempt = self.log.borrow()[start..].to_vec();
        if attempt.is_empty() {
            refuse(format!("the loop at {} waits for nothing that is modelled", line(place)));
        }
        // An engine that runs each execution to its end must remember that the surprise is spent.
        if !self.endless && attempt.iter().any(|step| Surprise::in_step(step) == Some(true)) {
            return;
        }
        if let Role::Thread(body) = &self.role
            && self.course(body, start, place) != Course::Endless
        {
            refuse(broken_promise(place));
        }
        if let Some(diary) = &self.diary {
            let (steps, failed) = &mut *diary.borrow_mut();
            failed.push(noted..steps.len());
        }
        self.fold(start, place);
    }

    /// Folds the last round, if the thread is about to go a third time round a loop that would
    /// never end on the results it gets. The first round stays, as it often differs from the rest.
    pub(super) fn fold_bare_loop(&self, body: &Body, next: &Op) {
        let log = self.log.borrow();
        let end = log.len();
        let repeats = |&round: &usize| {
            log[end - round].0 == *next && log[end - round..] == log[end - 2 * round..end - round]
        };
        let rounds: Vec<usize> = (1..=MAX_ROUND.min(end / 2)).filter(repeats).collect();
        drop(log);
        for round in rounds {
            match self.course(body, end - round, next.location) {
                Course::Ends => {}
                Course::EndsTooLate => refuse(format!(
                    "the loop at {} gives up only after more than {NEAR} atomic steps, which is \
                     too long to search. Give it a smaller bound for the check",
                    line(next.location)
                )),
                Course::Endless => {
                    self.assume(next.location);
                    let mut attempts = self.attempts.borrow_mut();
                    attempts.iter_mut().filter(|at| **at > end - round).for_each(|at| *at -= round);
                    drop(attempts);
                    return self.fold(end - round, next.location);
                }
            }
        }
    }

    fn fold(&self, start: usize, place: &'static Location<'static>) {
        let unchanged = watch_list(&self.log.borrow()[start..]);
        let mut count = self.log.borrow().len() - start;
        if !matches!(self.role, Role::Rehearsal(_)) {
            if let Some(unchanged) = unchanged {
                let effect = Effect::Block(Arc::new(Block { unchanged, stuck: None }));
                self.wait(Op { location: place, ..Op::new(effect, None, SPIN, Ordering::Relaxed) });
                count += 1;
            }
            model::forget(count);
        }
        self.log.borrow_mut().truncate(start);
        self.surprised_at.update(|at| at.filter(|at| *at < start));
    }

    /// What the thread does if the steps from `start` on come round again and again.
    fn course(&self, body: &Body, start: usize, place: &'static Location<'static>) -> Course {
        const POISON: &str = "nothing panics under this lock";
        let log = self.log.borrow();
        let mut hasher = std::hash::DefaultHasher::new();
        (body.number, start).hash(&mut hasher);
        log.iter().for_each(|(_, result)| result.hash(&mut hasher));
        let (key, notes) = (hasher.finish(), &body.notes);
        if let Some(course) = notes.courses.lock().expect(POISON).get(&key) {
            return *course;
        }
        let reach = if notes.followed.lock().expect(POISON).contains(place) { NEAR } else { FAR };
        let again = Vec::from(&log[start..]).into_iter().cycle().take(reach);
        let course = match rehearse(body, self.endless, log.clone().into_iter().chain(again)) {
            Ending::WentOn => Course::Endless,
            Ending::Strayed(taken) if taken > log.len() + NEAR => Course::EndsTooLate,
            Ending::Strayed(_) | Ending::Returned => Course::Ends,
        };
        if course == Course::Endless {
            notes.followed.lock().expect(POISON).insert(place);
        }
        notes.courses.lock().expect(POISON).insert(key, course);
        course
    }
}

pub(super) fn broken_promise(place: &Location<'_>) -> String {
    format!(
        "the loop at {} breaks the promise of `spin_until` and `retry`: what the thread does \
         depends on how many attempts have failed. Write it as a plain loop",
        line(place)
    )
}

pub(super) fn refuse(why: String) -> ! {
    model::halt(Halt::Unsearchable(why))
}
