//! Runs a thread's real code again on the results it has seen, to learn what it does next.
//!
//! Stopping the code in the middle takes an unwind, which is slow. So a probe goes on to the end
//! of the step as if the thread ran alone, and learns those edges too. Any result makes a true
//! edge; the memory only predicts which ones will be needed.

use std::cell::RefCell;
use std::mem;
use std::rc::Rc;

use crate::model::{
    Abandoned, Context, Effect, Event, Flow, Halt, Memory, Model, Op, Port, Program, Retry, WordId,
    project_path,
};

/// How far a probe runs beyond the edge that was asked for.
const MAX_LOOKAHEAD: usize = 128;

pub(super) enum Arrival {
    Op(Op),
    /// At an operation, with nothing but this verdict left of what began at the one with this index.
    Told(usize, u64, Op),
    /// Back at the step's operation with this index, which must be this one.
    Again(usize, Op),
    Boundary(Box<dyn Program>),
    Done,
}

/// What a thread forgets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Folding {
    Nothing,
    Retries,
    /// Also the words behind a verdict.
    Verdicts,
}

/// One new edge.
pub(super) struct Stride {
    pub events: Vec<Event>,
    pub arrival: Arrival,
    /// The result with which the next stride leaves.
    pub then: u64,
}

struct Probe {
    history: Vec<(Op, u64)>,
    /// How many operations the code has made.
    made: usize,
    memory: Memory,
    writes: Vec<(WordId, u64)>,
    folding: Folding,
    rewound_to: Option<usize>,
    told: Option<(usize, u64)>,
    events: Vec<Event>,
    strides: Vec<Stride>,
    /// The code was told to stop, and whatever it still does is ignored.
    stopped: bool,
    /// The operation that the code should have made, and did not.
    missed: Option<Op>,
}

impl Probe {
    fn is_replaying(&self) -> bool {
        self.made < self.history.len()
    }

    fn arrive(&mut self, arrival: Arrival, then: u64) {
        self.strides.push(Stride { events: mem::take(&mut self.events), arrival, then });
    }

    /// The result of `op`, or None to stop the code.
    fn answer(&mut self, op: Op) -> Option<u64> {
        let told = self.told.take();
        if let Some((expected, result)) = self.history.get(self.made) {
            self.made += 1;
            self.missed = (*expected != op).then(|| expected.clone());
            return self.missed.is_none().then_some(*result);
        }
        if let Some(mark) = self.rewound_to.take() {
            self.arrive(Arrival::Again(mark, op), 0);
            return None;
        }
        self.made += 1;
        let result = self.predict(&op).filter(|_| self.strides.len() < MAX_LOOKAHEAD);
        let arrival = match told {
            Some((mark, verdict)) => Arrival::Told(mark, verdict, op),
            None => Arrival::Op(op),
        };
        self.arrive(arrival, result.unwrap_or(0));
        result
    }

    fn predict(&mut self, op: &Op) -> Option<u64> {
        let Some(word) = op.word else {
            // Raw histories keep every attempt of a spin, so looking past a block would not end.
            let folds = self.folding != Folding::Nothing;
            return (folds || !matches!(op.effect, Effect::Block(_))).then_some(0);
        };
        let own = self.writes.iter().rev().find(|(written, _)| *written == word);
        let old = match op.effect {
            // The graph has no edge for a failed commit.
            Effect::Exchange { current, .. } if op.retry == Retry::Commit => current,
            _ => own.map_or_else(|| self.memory.get(word), |(_, value)| *value),
        };
        self.writes.extend(op.written(old).map(|new| (word, new)));
        Some(if matches!(op.effect, Effect::Store(_)) { 0 } else { old })
    }
}

impl Port for RefCell<Probe> {
    fn perform(&self, op: Op) -> u64 {
        let mut probe = self.borrow_mut();
        let result = if probe.stopped { None } else { probe.answer(op) };
        probe.stopped = result.is_none();
        drop(probe);
        result.unwrap_or_else(|| Abandoned::unwind())
    }

    fn event(&self, event: Event) {
        let mut probe = self.borrow_mut();
        if !probe.is_replaying() {
            probe.events.push(event);
        }
    }

    fn mark(&self) -> usize {
        self.borrow().made
    }

    fn rewind(&self, mark: usize) {
        let mut probe = self.borrow_mut();
        probe.rewound_to = (probe.folding != Folding::Nothing).then_some(mark);
    }

    fn remember_only(&self, mark: usize, verdict: u64) -> bool {
        let mut probe = self.borrow_mut();
        let forgets = probe.folding == Folding::Verdicts && mark < probe.made;
        probe.told = forgets.then_some((mark, verdict));
        forgets
    }
}

/// Runs one step of `program` through `history` and on from there.
pub(super) fn run(
    model: &Model,
    program: &dyn Program,
    history: &[(Op, u64)],
    memory: &Memory,
    folding: Folding,
) -> Result<Vec<Stride>, Halt> {
    let port = Rc::new(RefCell::new(Probe {
        history: history.to_vec(),
        made: 0,
        memory: memory.clone(),
        writes: Vec::new(),
        folding,
        rewound_to: None,
        told: None,
        events: Vec::new(),
        strides: Vec::new(),
        stopped: false,
        missed: None,
    }));
    let mut program = program.duplicate();
    let context = Context::new(model.settings.clone(), port.clone(), false);
    let flow = context.enter(|| context.step(program.as_mut()));

    let mut probe = port.borrow_mut();
    if let Some(op) = probe.missed.as_ref().or(history.get(probe.made).map(|(op, _)| op)) {
        return Err(not_deterministic(Some(op)));
    }
    if !probe.stopped {
        if probe.rewound_to.is_some() && flow.is_some() {
            return Err(not_deterministic(None));
        }
        let continues = flow == Some(Flow::Continue);
        probe.arrive(if continues { Arrival::Boundary(program) } else { Arrival::Done }, 0);
    }
    Ok(mem::take(&mut probe.strides))
}

/// Fails unless two probes of the same edge agree.
pub(super) fn compare(first: &[Stride], second: &[Stride]) -> Result<(), Halt> {
    for (first, second) in first.iter().zip(second) {
        let same_arrival = match (&first.arrival, &second.arrival) {
            (Arrival::Op(a), Arrival::Op(b)) | (Arrival::Again(_, a), Arrival::Again(_, b)) => {
                a == b
            }
            (Arrival::Told(_, told, a), Arrival::Told(_, again, b)) => told == again && a == b,
            (Arrival::Boundary(a), Arrival::Boundary(b)) => a.equals(b.as_ref()),
            (a, b) => matches!((a, b), (Arrival::Done, Arrival::Done)),
        };
        let same_events = first.events.len() == second.events.len()
            && first.events.iter().zip(&second.events).all(|pair| match pair {
                (Event::Seen(a), Event::Seen(b)) => a == b,
                (a, b) => mem::discriminant(a) == mem::discriminant(b),
            });
        if !same_arrival || !same_events {
            let op = if let Arrival::Op(op) = &first.arrival { Some(op) } else { None };
            return Err(not_deterministic(op));
        }
    }
    Ok(())
}

pub(super) fn not_deterministic(near: Option<&Op>) -> Halt {
    let place = near.map_or_else(String::new, |op| {
        format!(" near {}:{}", project_path(op.location.file()), op.location.line())
    });
    Halt::Unsearchable(format!(
        "the code is not deterministic: given the same results from its atomics, a thread did \
         something else{place}. It may use a clock, a random number, or state outside the model"
    ))
}
