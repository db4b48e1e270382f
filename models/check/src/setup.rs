//! How a user declares threads and properties.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use corogate_engine::model::{
    Checked, Ghost, Halt, Model, NO_DEADLOCK, NO_PANIC, Script, Settings, Violation, ensure,
};
use corogate_engine::op::{Op, line};
use corogate_engine::runtime::{self, Builder, SPIN, refuse};

/// The most threads in a check.
const MAX_THREADS: usize = 64;

type Code = Arc<dyn Fn() + Send + Sync>;
type Condition = (&'static str, Box<dyn Fn() -> bool + Send + Sync>);

/// A check's setup.
pub type Declare = Arc<dyn Fn(&mut Setup) + Send + Sync>;

/// Collects the threads and properties of a check.
///
/// Four properties need no asking: `no-panic`, which also covers each `assert!` in a thread,
/// `no-data-race`, `no-deadlock` and `no-livelock`.
pub struct Setup {
    threads: Vec<(Vec<String>, Code)>,
    invariants: Vec<Condition>,
    end_checks: Vec<Condition>,
    outcomes: Vec<String>,
}

impl Setup {
    /// Adds a thread. All threads start together, after the setup.
    ///
    /// The search runs `body` many times, and often stops it half way for good. It must share
    /// nothing that changes except modelled atomics and cells.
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
    /// `condition` may only read. It sees the last write of every word at one instant, whatever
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
    /// search says `vacuous`. A check can name up to 63.
    pub fn must_reach(&mut self, outcome: impl Display) {
        self.outcomes.push(outcome.to_string());
    }

    fn declared_by(declare: &Declare) -> Self {
        let (threads, invariants, end_checks, outcomes) = Default::default();
        let mut setup = Self { threads, invariants, end_checks, outcomes };
        declare(&mut setup);
        setup
    }

    fn add_to(self, builder: &Builder) {
        let names: Vec<String> = self.threads.iter().flat_map(|(names, _)| names.clone()).collect();
        if !(1..=MAX_THREADS).contains(&names.len()) {
            refuse(format!("a check needs from 1 to {MAX_THREADS} threads"));
        }
        for (names, code) in self.threads {
            let script = Script::new().then(move |()| code());
            for name in names {
                builder.thread(name, script.start(()));
            }
        }
        forbid_deadlock(builder, names);
        for outcome in self.outcomes {
            builder.must_reach(outcome);
        }
        for condition in self.invariants {
            builder.invariant(move |ghost| judge(&condition, ghost));
        }
        for condition in self.end_checks {
            builder.at_end(move |ghost, _| judge(&condition, ghost));
        }
    }
}

impl std::fmt::Debug for Setup {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Setup").finish_non_exhaustive()
    }
}

/// Runs a check's setup.
pub fn build_model(settings: Settings, declare: &Declare) -> Model {
    Model::build(settings, |builder| {
        builder.has_user_code();
        Setup::declared_by(declare).add_to(builder);
        builder.index_namesakes();
        run_destructors_at_end(builder, declare.clone());
    })
}

fn forbid_deadlock(builder: &Builder, names: Vec<String>) {
    builder.at_end(move |_, blocked| {
        let describe = |&(thread, op): &(usize, &Op)| match op.site {
            SPIN => format!("{} spins for ever at {}", names[thread], line(op.source)),
            what => format!("{} stays blocked on {what} for ever", names[thread]),
        };
        let stuck: Vec<String> = blocked.iter().map(describe).collect();
        ensure(stuck.is_empty(), NO_DEADLOCK, stuck.join(", and "))
    });
}

/// What the threads share is dropped after they end, and its destructor may use modelled atomics.
/// So each end runs the setup again, and drops what it has made on that end's values.
fn run_destructors_at_end(builder: &Builder, declare: Declare) {
    let is_needed = AtomicBool::new(true);
    builder.at_end(move |ghost, _| {
        if !is_needed.load(Relaxed) {
            return Ok(());
        }
        let mut first_op = None;
        let dropped = Model::build(Settings::default(), |builder| {
            let setup = Setup::declared_by(&declare);
            builder.restore(ghost.values());
            first_op = Some(runtime::position());
            drop(setup);
            is_needed.store(first_op != Some(runtime::position()), Relaxed);
        });
        match (&dropped.setup_failure, first_op) {
            (Some(Halt::Violation(Violation { message, .. })), Some(_)) => {
                let message = format!("after the threads have ended, a destructor {message}");
                Err(Violation { property: NO_PANIC, message })
            }
            _ => Ok(()),
        }
    });
}

fn judge((property, condition): &Condition, ghost: &mut Ghost<'_>) -> Checked {
    let message = match runtime::observe(ghost, condition) {
        Ok((true, _)) => return Ok(()),
        Ok((false, loads)) => {
            let read: Vec<_> =
                loads.iter().map(|(op, value)| format!("{} = {value}", op.site)).collect();
            let with = if read.is_empty() { "" } else { " with " };
            format!("the condition is false{with}{}", read.join(", "))
        }
        Err(failure) => format!("the condition {failure}"),
    };
    Err(Violation { property, message })
}
