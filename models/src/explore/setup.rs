//! How a user declares threads and properties.

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;

use super::local::{Body, Code, Local, Notes, Role, line};
use super::loops::{SPIN, refuse};
use crate::harness::Stage;
use crate::model::{
    Builder, Checked, Context, Effect, Event, Ghost, Op, Port, Script, Violation, WordId, catch,
    ensure,
};

const NO_DEADLOCK: &str = "no-deadlock";
/// Keeps end checks from passing because nothing ever ends.
const THE_END: &str = "an end of all threads";

/// The most threads in a check.
const MAX_THREADS: usize = 64;

type Condition = (&'static str, Box<dyn Fn() -> bool + Send + Sync>);

/// Collects the threads and properties of a [`Check`](crate::Check).
///
/// Two properties need no asking: `no-panic`, which also covers each `assert!` in a thread, and
/// `no-deadlock`.
pub struct Setup {
    threads: Vec<(Vec<String>, Code)>,
    invariants: Vec<Condition>,
    end_checks: Vec<Condition>,
    outcomes: Vec<String>,
}

impl Setup {
    /// Adds a thread. All threads start together, after the setup.
    ///
    /// The search runs `body` many times, and often stops it half way by unwinding. It must share
    /// nothing that changes except modelled atomics, and its destructors must not panic.
    pub fn thread(&mut self, name: impl Display, body: impl Fn() + Send + Sync + 'static) {
        self.threads.push((vec![name.to_string()], Arc::new(body)));
    }

    /// Adds `count` threads that are interchangeable, called `name 1`, `name 2` and so on.
    ///
    /// States that differ only in which of them is where count as one, which makes a search far
    /// smaller. A thread that tells itself from the others by anything but modelled atomics is
    /// reported as not deterministic.
    pub fn identical_threads(
        &mut self,
        name: impl Display,
        count: usize,
        body: impl Fn() + Send + Sync + 'static,
    ) {
        let names = (1..=count.min(MAX_THREADS + 1)).map(|number| format!("{name} {number}"));
        self.threads.push((names.collect(), Arc::new(body)));
    }

    /// Adds a property that must be true in every state.
    ///
    /// `condition` may only load. It sees the latest value of every word at one instant, whatever
    /// ordering it names, and orders nothing.
    pub fn invariant(
        &mut self,
        property: &'static str,
        condition: impl Fn() -> bool + Send + Sync + 'static,
    ) {
        self.invariants.push((property, Box::new(condition)));
    }

    /// Adds a property that must be true once all threads have returned. `condition` is as for
    /// [`invariant`](Self::invariant).
    pub fn at_end(
        &mut self,
        property: &'static str,
        condition: impl Fn() -> bool + Send + Sync + 'static,
    ) {
        self.end_checks.push((property, Box::new(condition)));
    }

    /// Names an outcome that some execution must [`reach`](crate::reach), or else an exhaustive
    /// search says [`Vacuous`](crate::Verdict::Vacuous). A check can name up to 62.
    pub fn must_reach(&mut self, outcome: impl Display) {
        self.outcomes.push(outcome.to_string());
    }

    pub(super) fn build(stage: &Stage<'_>, notes: &Arc<Notes>, declare: &dyn Fn(&mut Self)) {
        let (threads, invariants, end_checks, outcomes) = Default::default();
        let mut setup = Self { threads, invariants, end_checks, outcomes };
        declare(&mut setup);
        let (builder, endless) = (stage.builder, stage.endless);
        builder.number_namesakes();
        let names: Vec<String> =
            setup.threads.iter().flat_map(|(names, _)| names.clone()).collect();
        if !(1..=MAX_THREADS).contains(&names.len()) {
            refuse(format!("a check needs from 1 to {MAX_THREADS} threads"));
        }
        for (number, (names, code)) in setup.threads.into_iter().enumerate() {
            let body = Body { code, number, notes: notes.clone() };
            let script = Script::new().then(move |()| {
                let local = Local::begin(Role::Thread(body.clone()), endless);
                (body.code)();
                local.audit(&body);
            });
            names.into_iter().for_each(|name| _ = builder.thread(name, script.start(())));
        }
        forbid_deadlock(builder, names);

        let words = builder.words().len();
        setup.outcomes.into_iter().for_each(|outcome| builder.must_reach(outcome));
        for condition in setup.invariants {
            builder.invariant(move |ghost| look(&condition, words, ghost));
        }
        for condition in setup.end_checks {
            builder.must_reach(THE_END);
            builder.at_end(move |ghost, _| {
                ghost.reach(THE_END);
                look(&condition, words, ghost)
            });
        }
    }
}

impl std::fmt::Debug for Setup {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Setup").finish_non_exhaustive()
    }
}

fn forbid_deadlock(builder: &Builder, names: Vec<String>) {
    builder.at_end(move |_, blocked| {
        let describe = |&(thread, op): &(usize, &Op)| match op.site {
            SPIN => format!("{} spins for ever at {}", names[thread], line(op.location)),
            what => format!("{} stays blocked on {what} for ever", names[thread]),
        };
        let stuck: Vec<String> = blocked.iter().map(describe).collect();
        ensure(stuck.is_empty(), NO_DEADLOCK, stuck.join(", and "))
    });
}

/// The latest value of each word.
struct Snapshot(Vec<u64>);

impl Port for Snapshot {
    fn perform(&self, op: Op) -> u64 {
        match (op.word, &op.effect) {
            (Some(word), Effect::Load) => self.0[word.index()],
            _ => panic!("it may only load, and calls `{}` at {}", op.method(), line(op.location)),
        }
    }

    fn event(&self, _: Event) {}
}

/// Evaluates a condition on the first `words` words.
fn look((property, condition): &Condition, words: usize, ghost: &mut Ghost<'_>) -> Checked {
    let snapshot = Snapshot((0..words as u32).map(|word| ghost.get(WordId(word))).collect());
    let (local, answer) = Context::new(Arc::default(), Rc::new(snapshot), false)
        .enter(|| (Local::begin(Role::Onlooker(RefCell::default()), false), catch(condition)));
    if let Role::Onlooker(reached) = &local.role {
        reached.borrow().iter().for_each(|outcome| ghost.reach(outcome));
    }
    let message = match answer {
        Ok(true) => return Ok(()),
        Ok(false) => {
            let log = local.log.borrow();
            let read: Vec<_> =
                log.iter().map(|(op, value)| format!("{} = {value}", op.site)).collect();
            let with = if read.is_empty() { "" } else { " with " };
            format!("the condition is false{with}{}", read.join(", "))
        }
        Err(Some(panic)) => format!("the condition {}", panic.message),
        Err(None) => "the condition never returns".to_owned(),
    };
    Err(Violation { property, message })
}
