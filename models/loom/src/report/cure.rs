//! Searches for stronger orderings under which the test passes.

use std::fmt;
use std::mem::discriminant;
use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use corogate_engine::cure::{self, Change, Cure, Kind, Place};
use corogate_trace::{self as trace, Origin, Strengthening, Trace};

use super::Body;
use crate::rt::{
    self, Execution, Failure, Learned, Limit, Op, Role, Searched, Settings, Strengthened,
};

const TIME_LIMIT: Duration = Duration::from_secs(3);

/// Each trial that fails leaks the stacks of its threads.
const MAX_TRIALS: usize = 500;

/// What there is to say when the trace gets no cure.
pub enum Remark {
    /// The execution hangs when it is run again.
    HoldsALock,
    DidNotEnd,
    /// These changes mend only what is within the bound on preemptions.
    WithinBound(Vec<Strengthening>),
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HoldsALock => f.write_str(
                "It seems to hold a lock of std's, which stays locked, so other tests may hang.",
            ),
            Self::DidNotEnd => {
                f.write_str("The search for stronger orderings that would mend it did not end.")
            }
            Self::WithinBound(changes) => {
                let say = |it: &Strengthening| {
                    format!("the {} at {} is {}", it.operation, it.location, it.to)
                };
                let changes: Vec<String> = changes.iter().map(say).collect();
                write!(
                    f,
                    "Within the bound on preemptions, it passes if {}.",
                    changes.join(" and ")
                )
            }
        }
    }
}

/// Adds the cure to the trace of a data race or a stale read, or gives a remark on why not.
pub fn add(trace: &mut Trace, execution: &Execution, body: &Body) -> Option<Remark> {
    let failure = execution.failure.as_ref()?;
    let may_be_cured = match failure {
        Failure::Race { .. } => true,
        Failure::Diverged { .. } | Failure::TooLong => false,
        _ => shows_weak_memory(trace),
    };
    // A replay runs the closure only once.
    if !may_be_cured || execution.path.is_scripted() || execution.is_stuck_in_hook {
        return None;
    }
    let mut trials = Trials {
        settings: Settings { is_quiet: true, ..execution.settings.clone() },
        body: body.clone(),
        learned: Learned::default(),
        deadline: Instant::now() + TIME_LIMIT,
        count: 0,
        is_bounded: false,
    };
    let (script, kind) = (execution.path.script(), discriminant(failure));
    let ((sender, receiver), (replaying, has_replayed)) = (mpsc::channel(), mpsc::channel::<()>());
    // The failed execution may hold a real lock for ever, so the trials get a thread that can hang.
    thread::spawn(move || {
        let settings = Settings { script: Some(script), ..trials.settings.clone() };
        let again = trials.run(settings, |it| it.last.failure.as_ref().map(discriminant));
        drop(replaying);
        let found = if again == Some(kind) { trials.search() } else { None };
        // The receiver is gone if it has waited too long.
        let _ = sender.send(found.map(|found| (found, trials.is_bounded)));
    });
    match receiver.recv_timeout(TIME_LIMIT + Duration::from_secs(1)).ok().flatten() {
        None if has_replayed.try_recv() == Err(TryRecvError::Empty) => Some(Remark::HoldsALock),
        None => Some(Remark::DidNotEnd),
        Some((trace::Cure::Strengthen(changes), true)) => Some(Remark::WithinBound(changes)),
        Some((found, _)) => {
            trace.cure = Some(found);
            None
        }
    }
}

/// Whether a read is stale, or a store lands before an earlier one.
fn shows_weak_memory(trace: &Trace) -> bool {
    let mut last = vec![Origin::Initial; trace.words.len()];
    trace.steps.iter().enumerate().any(|(index, step)| match step.word.zip(step.follows) {
        Some((word, follows)) => std::mem::replace(&mut last[word], Origin::Step(index)) != follows,
        None => step.missed.is_some(),
    })
}

/// One of the orderings of an operation.
#[derive(Clone, Copy)]
struct Slot {
    /// The index of the operation.
    op: usize,
    /// Whether it is the ordering of a failed exchange.
    is_failure: bool,
}

struct Trials {
    settings: Settings,
    body: Body,
    learned: Learned,
    deadline: Instant,
    count: usize,
    is_bounded: bool,
}

impl Trials {
    /// `None` if it did not end.
    fn search(&mut self) -> Option<trace::Cure> {
        let (holds, met) = self.holds(Strengthened { places: Vec::new(), is_total: true })?;
        if !holds {
            return Some(trace::Cure::NoneFound);
        }
        let mut ops = met;
        // A trial may reach code that no earlier one did. Then there are more places to try.
        loop {
            let known = ops.len();
            let found = self.search_among(&mut ops);
            if ops.len() == known {
                return found;
            }
        }
    }

    fn search_among(&mut self, ops: &mut Vec<Op>) -> Option<trace::Cure> {
        let slots_of = |(op, written): (usize, &Op)| {
            let failure = (written.role == Role::Exchange).then_some(Slot { op, is_failure: true });
            [Slot { op, is_failure: false }].into_iter().chain(failure)
        };
        let slots: Vec<Slot> = ops.iter().enumerate().flat_map(slots_of).collect();
        let places: Vec<Place> = slots.iter().map(|&slot| place(&ops[slot.op], slot)).collect();
        let found = cure::smallest(&places, |changes| {
            let (holds, met) = self.holds(strengthen(ops, &slots, changes))?;
            let is_complete = met.len() == ops.len();
            *ops = met;
            is_complete.then_some(holds)
        });
        if let Cure::Found(changes) = &found {
            // Only the probes of the cured test itself show whether it fails after a long wait.
            self.learned = Learned::default();
            self.holds(strengthen(ops, &slots, changes)).filter(|&(holds, _)| holds)?;
        }
        let describe = |(index, to): Change| {
            let op = ops[slots[index].op];
            let failed = if slots[index].is_failure { "failed " } else { "" };
            Strengthening {
                location: op.site.into(),
                operation: format!("{failed}{}", op.name),
                from: places[index].order.into(),
                to: to.into(),
            }
        };
        match found {
            Cure::Found(changes) => {
                Some(trace::Cure::Strengthen(changes.into_iter().map(describe).collect()))
            }
            Cure::None => Some(trace::Cure::NoneFound),
            Cure::Unknown => None,
        }
    }

    /// Whether the test passes, and all operations that have been met.
    fn holds(&mut self, strengthened: Strengthened) -> Option<(bool, Vec<Op>)> {
        self.count += 1;
        if self.count > MAX_TRIALS || Instant::now() >= self.deadline {
            return None;
        }
        let settings = Settings { strengthened: Some(strengthened), ..self.settings.clone() };
        let (holds, is_bounded, met) = self.run(settings, |searched| {
            let (holds, is_bounded) = match (&searched.last.failure, searched.limit) {
                (Some(Failure::Diverged { .. }), _) => return None,
                (Some(_), _) => (false, false),
                (None, None) => (true, false),
                (None, Some(Limit::Preemptions(_))) => (true, true),
                (None, Some(limit)) if limit.is_bound() => (true, false),
                (None, Some(_)) => return None,
            };
            let met = &searched.last.settings.strengthened.as_ref()?.places;
            Some((holds, is_bounded, met.iter().map(|&(written, _)| written).collect()))
        })?;
        self.is_bounded |= is_bounded;
        Some((holds, met))
    }

    /// Each search gets a new thread, since one that fails may leave std's thread-locals borrowed.
    fn run<T: Send>(&mut self, settings: Settings, read: fn(Searched) -> T) -> T {
        let Self { body, learned, deadline, .. } = self;
        let body = body.clone();
        let in_time = |_: &Searched| match Instant::now() < *deadline {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break("time is up"),
        };
        let search = || read(rt::search(settings, learned, Rc::new(move || body()), in_time));
        thread::scope(|scope| scope.spawn(search).join()).unwrap_or_else(|it| resume_unwind(it))
    }
}

fn place(op: &Op, slot: Slot) -> Place {
    match op.role {
        _ if slot.is_failure => Place { kind: Kind::Load, order: op.failure },
        Role::Load => Place { kind: Kind::Load, order: op.order },
        Role::Store => Place { kind: Kind::Store, order: op.order },
        _ => Place { kind: Kind::Update, order: op.order },
    }
}

fn strengthen(ops: &[Op], slots: &[Slot], changes: &[(usize, Ordering)]) -> Strengthened {
    let mut places: Vec<(Op, Op)> = ops.iter().map(|&op| (op, op)).collect();
    for &(index, order) in changes {
        let Slot { op, is_failure } = slots[index];
        let run = &mut places[op].1;
        if !is_failure {
            run.order = order;
        }
        if is_failure || run.role != Role::Exchange {
            run.failure = order;
        }
    }
    Strengthened { places, is_total: false }
}
