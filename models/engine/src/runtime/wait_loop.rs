//! Makes loops end.
//!
//! A search tells threads apart by what they have seen, so each round of a loop would be a new
//! state. A round is *folded* when the thread is put back to where the round began. If the round
//! had no effect, the thread first blocks until another changes a location that it read.
//!
//! That loses nothing under weak memory either. An execution with such a round stays consistent
//! without it, and has no more synchronisation then. So the first round stands for all of them,
//! and may read any write. Later rounds matter only for deadlock, which needs the last writes.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::context::{Arrival, Context, MAX_OPS_IN_A_STEP, Mode, Taken};
use super::coroutine::{Replayed, replay_step};
use super::refuse;
use crate::model::{Bound, Checked, Course, Coverage, Event, Ghost, Halt, Program};
use crate::op::{Block, Effect, Op, Retry, Source, Watch, line};

/// What a trace says that a spinning thread is blocked on.
pub const SPIN: &str = "a spin loop";
/// The most operations in one round of a bare loop.
const MAX_ROUND: usize = 64;
/// A loop is followed for as many operations as a step may take, and once for this many.
const FAR: usize = 200_000;

/// A loop whose failed attempts leave nothing behind in the thread.
#[derive(Clone, Copy, Debug)]
pub struct WaitLoop {
    /// What the thread waits on.
    pub what: &'static str,
    /// As in [`Block`].
    pub stuck: Option<&'static str>,
}

impl WaitLoop {
    /// A spin that the model's end checks judge.
    pub const SPIN: Self = Self { what: SPIN, stuck: None };

    /// Calls `attempt` until it gives a value. The search treats each attempt as the first.
    #[track_caller]
    pub fn retry<T>(self, mut attempt: impl FnMut() -> Option<T>) -> T {
        let (context, source) = (Context::current(), Location::caller());
        loop {
            context.attempts.borrow_mut().push(context.position());
            let (depth, logged) =
                (context.attempts.borrow().len(), context.full_log.borrow().ops.len());
            let value = attempt();
            // A panic that the attempt caught may have left inner loops here.
            context.attempts.borrow_mut().truncate(depth);
            let start = context.attempts.borrow_mut().pop().expect("it was pushed above");
            match value {
                Some(value) => return value,
                None => context.fold_attempt(self, source, start, logged),
            }
        }
    }

    /// Spins until `condition` is true.
    #[track_caller]
    pub fn until(self, condition: impl Fn() -> bool) {
        self.retry(|| condition().then_some(()));
    }
}

/// What these operations read, if making them again would have no effect while those values stay.
/// A store always has one: another thread can write in between.
pub fn wait_set(ops: &[Taken]) -> Option<Vec<Watch>> {
    let has_effect = |(op, result): &Taken| op.changed(*result);
    if ops.iter().any(has_effect) { None } else { inputs(ops) }
}

/// The values that decided these operations, unless a choice or a block took part.
fn inputs(ops: &[Taken]) -> Option<Vec<Watch>> {
    let (mut inputs, mut written) = (Vec::new(), Vec::new());
    for (op, result) in ops {
        match (&op.effect, op.location) {
            (Effect::Spurious, _) if *result == 0 => {}
            (Effect::Spurious | Effect::Choose(_) | Effect::Block(_), _) => return None,
            (_, Some(location)) => {
                if op.reads() && !written.contains(&location) {
                    inputs.push(Watch::new(location, *result));
                }
                if op.changed(*result) {
                    written.push(location);
                }
            }
            (_, None) => {}
        }
    }
    Some(inputs)
}

type JudgeWait = dyn Fn(&Ghost<'_>, &str) -> Checked + Send + Sync;

/// A rule that some code must not wait.
#[derive(Clone)]
pub struct Ban {
    /// What [`ban_in_force`] knows it by.
    pub name: &'static str,
    /// Judges a wait that would last until another thread acts. It is told what is waited on.
    pub judge: Arc<JudgeWait>,
}

/// Runs `code` under a ban.
pub fn banning_waits<T>(ban: Ban, code: impl FnOnce() -> T) -> T {
    struct Lift<'a>(&'a Context);
    impl Drop for Lift<'_> {
        fn drop(&mut self) {
            self.0.bans.borrow_mut().pop();
        }
    }
    let context = Context::current();
    context.bans.borrow_mut().push(ban);
    let _lift = Lift(context);
    code()
}

/// Whether the running code is under the ban of this name.
pub fn ban_in_force(name: &str) -> bool {
    Context::current().bans.borrow().iter().any(|ban| ban.name == name)
}

impl Context {
    /// For a thread that is about to wait for one of `unchanged` to change.
    pub fn apply_bans(&self, what: &'static str, unchanged: &[Watch]) {
        for ban in self.bans.borrow().iter().rev() {
            let (judge, unchanged) = (ban.judge.clone(), unchanged.to_vec());
            self.emit(Event::Ghost(Arc::new(move |ghost| {
                let goes_on = unchanged.iter().any(|it| it.differs_from(ghost.get(it.location)));
                if goes_on { Ok(()) } else { judge(ghost, what) }
            })));
        }
    }

    /// For a failed attempt that began at these places in the log and in the full log.
    fn fold_attempt(&self, wait: WaitLoop, source: Source, start: usize, logged: usize) {
        if start == self.position() {
            refuse(format!("the loop at {} waits for nothing that is modelled", line(source)));
        }
        if let Some(program) = self.start.as_deref()
            && self.course(program, start, source) != Course::Endless
        {
            self.halt(broken_promise(source));
        }
        if self.is(Mode::Auditing) {
            let mut full_log = self.full_log.borrow_mut();
            let attempt = logged..full_log.ops.len();
            full_log.failed_attempts.push(attempt);
        }
        self.fold(wait, source, start);
    }

    /// Folds the last round, if the thread is about to go a third time round a loop that would
    /// never end on the results it gets. The first round stays, as it often differs from the rest.
    pub fn fold_bare_loop(&self, next: &Op) {
        let Some(program) = self.start.as_deref() else { return };
        if matches!(next.retry, Retry::Nested | Retry::Commit) {
            return;
        }
        let end = self.position();
        for length in 1..=MAX_ROUND.min(end / 2) {
            let start = end - length;
            let repeats = {
                let log = self.log.borrow();
                log[start].0 == *next && log[start..] == log[start - length..start]
            };
            if !repeats {
                continue;
            }
            match self.course(program, start, next.source) {
                Course::Ends => {}
                Course::EndsTooLate => refuse(format!(
                    "the loop at {} gives up only after more than {MAX_OPS_IN_A_STEP} atomic \
                     steps, which is too long to search. Give it a smaller bound for the check",
                    line(next.source)
                )),
                Course::Endless => {
                    self.note_bound(Bound::Rounds(next.source));
                    for attempt in self.attempts.borrow_mut().iter_mut().filter(|at| **at > start) {
                        *attempt -= length;
                    }
                    return self.fold(WaitLoop::SPIN, next.source, start);
                }
            }
        }
    }

    /// Puts the thread back to where its log was `start` long.
    fn fold(&self, WaitLoop { what, stuck }: WaitLoop, source: Source, start: usize) {
        if !self.is(Mode::Replaying) {
            let unchanged = wait_set(&self.log.borrow()[start..]);
            if let Some(unchanged) = unchanged {
                let effect = Effect::Block(Arc::new(Block { unchanged, stuck }));
                self.take(&Op { source, ..Op::new(effect, None, what, Ordering::Relaxed) });
            } else if let Some(inputs) = inputs(&self.log.borrow()[start..]) {
                self.apply_bans(what, &inputs);
            }
        }
        self.log.borrow_mut().truncate(start);
        self.spurious.borrow_mut().retain(|(at, _)| *at < start);
        self.arrival.set(Arrival::Again { index: start });
    }

    /// What the thread does if its operations from `start` on come round again and again.
    fn course(&self, program: &dyn Program, start: usize, source: Source) -> Course {
        let log = self.log.borrow();
        let results: Vec<u64> = log.iter().map(|(_, result)| *result).collect();
        let key =
            BuildHasherDefault::<DefaultHasher>::default().hash_one((program, start, results));
        let (known, was_followed) = {
            let loops = self.settings.loops();
            (loops.courses.get(&key).copied(), loops.followed.contains(source))
        };
        if let Some(course) = known {
            return course;
        }
        let distance = if was_followed { MAX_OPS_IN_A_STEP } else { FAR };
        let script = log.iter().chain(log[start..].iter().cycle().take(distance));
        let course = match replay_step(&self.settings, program, script) {
            Replayed::WentOn(_) => Course::Endless,
            Replayed::Strayed(made) if made > log.len() + MAX_OPS_IN_A_STEP => Course::EndsTooLate,
            Replayed::Strayed(_) | Replayed::Returned => Course::Ends,
        };
        let mut loops = self.settings.loops();
        if course == Course::Endless {
            loops.followed.insert(source);
        }
        loops.courses.insert(key, course);
        course
    }

    /// The search skips some behaviour here, and so cannot say "holds".
    pub fn note_bound(&self, bound: Bound) {
        if !self.is(Mode::Replaying) {
            self.settings.loops().bounds.insert(bound);
            self.emit(Event::Covered(Coverage::BOUNDED));
        }
    }
}

pub(super) fn broken_promise(source: Source) -> Halt {
    Halt::Unsearchable(format!(
        "the loop at {} breaks the promise of `spin_until` and `retry`: what the thread does \
         depends on how many attempts have failed. Write it as a plain loop",
        line(source)
    ))
}
