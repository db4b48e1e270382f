//! Searches the executions that loom picks under its model of weak memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard};

use corogate_engine::budget::Budget;
use corogate_engine::memory::MemoryModel;
use corogate_engine::model::Model;
use corogate_engine::op::{Effect, Op};
use corogate_engine::result::SearchResult;
use loom::sync::atomic::{AtomicUsize, fence};
use loom::thread;

use crate::hosted::{self, Decision, Host};

/// loom's own limit.
pub const MAX_THREADS: usize = 5;

/// Explores every execution that loom can tell apart, with at most `preemptions` forced switches.
pub fn search(
    model: &Arc<Model>,
    preemptions: Option<usize>,
    budget: &Arc<Budget>,
) -> SearchResult {
    let refused =
        |why: String| SearchResult { cut_short: Some(why.into()), ..SearchResult::default() };
    if model.threads.len() > MAX_THREADS {
        return refused(format!("loom's limit of {MAX_THREADS} threads"));
    }
    let Ok(mut builder) = panic::catch_unwind(loom::model::Builder::new) else {
        return refused("a LOOM_* variable that loom cannot read".into());
    };
    builder.preemption_bound = preemptions;
    builder.max_branches = 4 * hosted::MAX_STEPS;
    // The environment can set these, and loom reports running into one as success.
    (builder.max_duration, builder.max_permutations, builder.checkpoint_file) = (None, None, None);
    builder.checkpoint_interval = usize::MAX;

    let mut untried = vec![Choices::default()];
    while let Some(choices) = untried.pop() {
        let choices = SharedChoices(Arc::new(Mutex::new(choices)));
        if !explore(&builder, model, &choices, budget) {
            break;
        }
        untried.extend(choices.lock().alternatives());
    }
    hosted::end_search(budget)
}

/// Tells a choice from the others of an execution.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ChoiceKey {
    thread: usize,
    /// How many the thread has made before.
    number: usize,
    alternatives: u32,
    is_spurious: bool,
}

/// loom cannot branch on data, so each combination of choices is a search of its own.
#[derive(Default)]
struct Choices {
    fixed: BTreeMap<ChoiceKey, u32>,
    /// Those that this search met for the first time, and answered with 0.
    met: Vec<ChoiceKey>,
}

#[derive(Clone)]
struct SharedChoices(Arc<Mutex<Choices>>);

impl SharedChoices {
    fn lock(&self) -> MutexGuard<'_, Choices> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

impl Choices {
    fn answer(&mut self, choice: ChoiceKey) -> u32 {
        // One spurious return is all that a search gets, or no loop around one would end.
        let is_spent = choice.is_spurious
            && self.fixed.iter().any(|(other, answer)| other.is_spurious && *answer == 1);
        if !is_spent && !self.fixed.contains_key(&choice) && !self.met.contains(&choice) {
            self.met.push(choice);
        }
        self.fixed.get(&choice).copied().unwrap_or(0)
    }

    fn alternatives(&self) -> Vec<Self> {
        let (mut fixed, mut others) = (self.fixed.clone(), Vec::new());
        for &choice in &self.met {
            for answer in (1..choice.alternatives).rev() {
                fixed.insert(choice, answer);
                others.push(Self { fixed: fixed.clone(), met: Vec::new() });
            }
            fixed.insert(choice, 0);
        }
        others
    }
}

/// What the search unwinds with, which is the only way out of loom.
struct Leave;

/// Returns whether loom got to its end.
fn explore(
    builder: &loom::model::Builder,
    model: &Arc<Model>,
    choices: &SharedChoices,
    budget: &Arc<Budget>,
) -> bool {
    let (model, choices, budget) = (model.clone(), choices.clone(), budget.clone());
    let execute = move || {
        // Unwinding is safe before any thread has started.
        if hosted::end_execution() || budget.stopped().is_some() {
            panic::resume_unwind(Box::new(Leave));
        }
        budget.spend(1);
        hosted::begin_execution(&model, MemoryModel::Rc11);
        let host = Rc::new(LoomHost::new(&model, choices.clone()));
        for index in 1..model.threads.len() {
            let host = host.clone();
            thread::spawn(move || host.drive(index));
        }
        if !model.threads.is_empty() {
            host.drive(0);
        }
    };
    match panic::catch_unwind(AssertUnwindSafe(|| builder.check(execute))) {
        Ok(()) => true,
        Err(payload) if payload.is::<Leave>() => false,
        Err(payload) => panic::resume_unwind(payload),
    }
}

struct LoomThread {
    handle: thread::Thread,
    choices_made: usize,
}

struct LoomHost {
    /// For each location. It holds an index into `values`, since loom knows only some operations.
    atomics: Vec<AtomicUsize>,
    values: RefCell<Vec<u64>>,
    threads: RefCell<Vec<Option<LoomThread>>>,
    /// The index of the write that was decided last.
    pending: RefCell<Option<usize>>,
    choices: SharedChoices,
}

impl LoomHost {
    fn new(model: &Model, choices: SharedChoices) -> Self {
        let values = model.initial_values().to_vec();
        Self {
            atomics: (0..values.len()).map(AtomicUsize::new).collect(),
            values: values.into(),
            threads: RefCell::new(model.threads.iter().map(|_| None).collect()),
            pending: None.into(),
            choices,
        }
    }

    fn drive(&self, index: usize) {
        let started = LoomThread { handle: thread::current(), choices_made: 0 };
        self.threads.borrow_mut()[index] = Some(started);
        hosted::drive(index, self);
    }

    fn choose(&self, index: usize, op: &Op, count: u32) -> u32 {
        let mut threads = self.threads.borrow_mut();
        let thread = threads[index].as_mut().expect("the thread has started");
        let (number, is_spurious) = (thread.choices_made, op.effect == Effect::Spurious);
        thread.choices_made += 1;
        self.choices.lock().answer(ChoiceKey {
            thread: index,
            number,
            alternatives: count,
            is_spurious,
        })
    }

    fn new_index(&self) -> usize {
        let mut values = self.values.borrow_mut();
        values.push(0);
        values.len() - 1
    }
}

impl Host for LoomHost {
    fn decide(&self, thread: usize, op: &Op) -> Decision {
        if let Some(count) = op.alternatives() {
            return Decision::Alternative(self.choose(thread, op, count));
        }
        let Some(atomic) = op.location.map(|location| &self.atomics[location.index()]) else {
            if op.effect == Effect::Fence {
                fence(op.order);
            }
            return Decision::Latest;
        };
        let index = match op.effect {
            Effect::Load | Effect::KernelLoad => {
                let index = atomic.load(op.order);
                return Decision::Value(self.values.borrow()[index]);
            }
            _ => self.new_index(),
        };
        match op.effect {
            Effect::Store(_) => atomic.store(index, op.order),
            _ => _ = atomic.swap(index, op.order),
        }
        self.pending.replace(Some(index));
        Decision::Latest
    }

    fn performed(&self, latest: u64) {
        if let Some(index) = self.pending.take() {
            self.values.borrow_mut()[index] = latest;
        }
    }

    fn yield_now(&self) {
        thread::yield_now();
    }

    fn park(&self) {
        thread::park();
    }

    fn unpark(&self, thread: usize) {
        let handle = self.threads.borrow()[thread].as_ref().map(|it| it.handle.clone());
        handle.expect("a parked thread has started").unpark();
    }
}
