//! Searches executions under loom's model of weak memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use loom::sync::atomic::{AtomicU64, fence};
use loom::thread;

use super::hosted::{self, Host, Turn};
use super::{Control, Searched};
use crate::model::{Abandoned, Effect, Model, Op};

/// loom's own limit.
pub(crate) const MAX_THREADS: usize = 5;

/// Explores every execution that loom can tell apart, with at most `preemptions` forced switches.
///
/// loom remembers only the last access to each atomic, so it misses interleavings in which a load
/// comes first and is followed by another thread's load and write. Starting the threads in both
/// orders finds many of those. `one_order` leaves that out, as a plain loom test would.
pub(crate) fn search(
    model: &Arc<Model>,
    preemptions: Option<usize>,
    one_order: bool,
    control: &Arc<Control>,
) -> Searched {
    if model.threads.len() > MAX_THREADS {
        let why = format!("loom's limit of {MAX_THREADS} threads");
        return Searched { cut_short: Some(why), ..Searched::default() };
    }
    let forward: Vec<usize> = (0..model.threads.len()).collect();
    let backward: Vec<usize> = forward.iter().rev().copied().collect();
    let orders =
        if one_order || forward == backward { vec![forward] } else { vec![forward, backward] };
    for order in orders {
        let mut untried = vec![Choices::default()];
        while let Some(choices) = untried.pop() {
            let choices = Arc::new(Mutex::new(choices));
            if !explore(model, &order, preemptions, &choices, control) {
                break;
            }
            untried.extend(choices.lock().expect("nothing panics under this lock").alternatives());
        }
    }
    Searched { cut_short: control.stopped().map(str::to_owned), ..hosted::finish() }
}

/// As [`search`], with the highest bound up to `preemptions` that takes at most `max_executions`.
/// With no preemption at all, it takes as many as it needs.
pub(crate) fn search_within(
    model: &Arc<Model>,
    preemptions: usize,
    max_executions: u64,
    control: &Arc<Control>,
) -> Searched {
    let limit = if preemptions == 0 { u64::MAX } else { max_executions };
    let searched = search(model, Some(preemptions), false, &Arc::new(control.part(limit)));
    let is_too_large = searched.size > limit && searched.finding.is_none();
    if !is_too_large || control.stopped().is_some() {
        return searched;
    }
    let lower = search_within(model, preemptions - 1, max_executions, control);
    Searched { lowered_bound: lower.lowered_bound.or(Some(preemptions - 1)), ..lower }
}

/// loom cannot branch on data, so each combination of choices is a search of its own.
#[derive(Default)]
struct Choices {
    /// By thread, how many choices it made before, and how many alternatives there are.
    fixed: BTreeMap<(usize, usize, u32), u32>,
    /// Those that this search met for the first time, and answered with 0.
    met: Vec<(usize, usize, u32)>,
}

impl Choices {
    fn answer(&mut self, choice: (usize, usize, u32)) -> u32 {
        if !self.fixed.contains_key(&choice) && !self.met.contains(&choice) {
            self.met.push(choice);
        }
        self.fixed.get(&choice).copied().unwrap_or(0)
    }

    fn alternatives(&self) -> Vec<Self> {
        let (mut fixed, mut others) = (self.fixed.clone(), Vec::new());
        for &choice in &self.met {
            for answer in (0..choice.2).rev() {
                fixed.insert(choice, answer);
                others.extend((answer > 0).then(|| Self { fixed: fixed.clone(), met: Vec::new() }));
            }
        }
        others
    }
}

/// Returns whether loom got to its end.
fn explore(
    model: &Arc<Model>,
    order: &[usize],
    preemptions: Option<usize>,
    choices: &Arc<Mutex<Choices>>,
    control: &Arc<Control>,
) -> bool {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = preemptions;
    builder.max_branches = 4 * hosted::MAX_STEPS;
    // The environment can set these, and loom reports running into one as success.
    (builder.max_duration, builder.max_permutations, builder.checkpoint_file) = (None, None, None);
    let (model, order, choices, control) =
        (model.clone(), order.to_vec(), choices.clone(), control.clone());
    let execute = move || {
        // The only way out of loom is to unwind, which is safe before any thread has started.
        if hosted::conclude() || control.stopped().is_some() {
            Abandoned::unwind();
        }
        control.count(1);
        hosted::begin(&model, model.initial.clone().told());
        let host = Rc::new(Words::new(&model, choices.clone()));
        for &index in order.iter().skip(1) {
            let host = host.clone();
            thread::spawn(move || host.drive(index));
        }
        order.iter().take(1).for_each(|&index| host.drive(index));
    };
    match panic::catch_unwind(AssertUnwindSafe(|| builder.check(execute))) {
        Ok(()) => true,
        Err(payload) if payload.is::<Abandoned>() => false,
        Err(payload) => panic::resume_unwind(payload),
    }
}

struct Words {
    /// Each with how far its value is shifted up, so that a narrow word wraps as it should.
    words: Vec<(AtomicU64, u32)>,
    /// Each thread's handle, and how many choices it has made.
    threads: RefCell<Vec<Option<(thread::Thread, usize)>>>,
    choices: Arc<Mutex<Choices>>,
}

impl Words {
    fn new(model: &Model, choices: Arc<Mutex<Choices>>) -> Self {
        let initial = model.initial.values().iter().zip(&model.words);
        let shifted = initial.map(|(value, info)| (value, info.mask.leading_zeros()));
        let words = shifted.map(|(value, shift)| (AtomicU64::new(value << shift), shift)).collect();
        Self { words, threads: RefCell::new(vec![None; model.threads.len()]), choices }
    }

    fn drive(&self, index: usize) {
        self.threads.borrow_mut()[index] = Some((thread::current(), 0));
        hosted::drive(index, self);
    }

    fn choose(&self, thread: usize, count: u32) -> u64 {
        let mut threads = self.threads.borrow_mut();
        let (_, made) = threads[thread].as_mut().expect("the thread has started");
        *made += 1;
        self.choices
            .lock()
            .expect("nothing panics under this lock")
            .answer((thread, *made, count))
            .into()
    }
}

impl Host for Words {
    fn take_turn(&self, thread: usize, op: &Op) -> Turn {
        let Some((word, shift)) = op.word.map(|word| &self.words[word.index()]) else {
            match op.effect {
                Effect::Choose(count) => return Turn::Go(Some(self.choose(thread, count))),
                Effect::Fence => fence(op.order),
                // After a yield loom does not show a thread the same old value again.
                _ => thread::yield_now(),
            }
            return Turn::Go(None);
        };
        let found = match op.effect {
            Effect::Store(value) => {
                word.store(value << shift, op.order);
                return Turn::Go(None);
            }
            Effect::Swap(value) => word.swap(value << shift, op.order),
            Effect::Or(bits) => word.fetch_or(bits << shift, op.order),
            Effect::And(bits) => word.fetch_and(bits << shift, op.order),
            Effect::Add(amount) => word.fetch_add(amount << shift, op.order),
            Effect::Sub(amount) => word.fetch_sub(amount << shift, op.order),
            Effect::Exchange { current, new, failure } => {
                let (Ok(old) | Err(old)) =
                    word.compare_exchange(current << shift, new << shift, op.order, failure);
                old
            }
            _ => return Turn::Go(Some(word.load(op.order) >> shift)),
        };
        Turn::Found(found >> shift)
    }

    fn park(&self) {
        thread::park();
    }

    fn unpark(&self, thread: usize) {
        let handle = self.threads.borrow()[thread].clone();
        handle.expect("a parked thread has started").0.unpark();
    }
}
