//! How a modelled thread talks to the engine that runs it.

mod services;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub(crate) use services::*;

use super::{
    Checked, Effect, Flow, Ghost, Halt, Op, Program, Retry, Sightings, WordId, WordInfo, catch,
};

/// Stands between the code and its atomics. It calls [`perform`] for whatever really happens, and
/// returns what the code is to see.
pub(crate) type Interceptor = Arc<dyn Fn(Op) -> u64 + Send + Sync>;

/// What every thread of a model shares.
#[derive(Clone)]
pub(crate) struct Settings {
    /// The width of the core's words.
    pub word_bits: u32,
    pub generation_bits: u32,
    pub interceptor: Option<Interceptor>,
    /// The outcomes that must be reached.
    pub outcomes: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { word_bits: 64, generation_bits: 44, interceptor: None, outcomes: Vec::new() }
    }
}

/// Something a thread reports between two operations. It happens at once with the earlier one.
#[derive(Clone)]
pub(crate) enum Event {
    Ghost(Arc<dyn Fn(&mut Ghost<'_>) -> Checked + Send + Sync>),
    Seen(Sightings),
    Halt(Halt),
    /// These three are for traces, and only sent while one is recorded.
    Enter(String),
    Leave(String),
    Note(Note),
}

/// A phrase for a trace.
#[derive(Clone, Debug)]
pub(crate) struct Note {
    pub text: String,
    /// A planted fault is its cause.
    pub is_planted: bool,
    pub location: Option<&'static std::panic::Location<'static>>,
}

/// An engine's end of the conversation.
pub(crate) trait Port {
    fn perform(&self, op: Op) -> u64;

    fn event(&self, event: Event);

    /// Names the place of the thread's next operation.
    fn mark(&self) -> usize {
        0
    }

    /// The thread is back at `mark`, and remembers nothing that happened since.
    fn rewind(&self, _mark: usize) {}

    /// Of all that happened since `mark`, the thread remembers only `verdict`. Returns whether the
    /// engine makes use of that.
    fn remember_only(&self, _mark: usize, _verdict: u64) -> bool {
        false
    }

    fn create(&self, _word: WordInfo, _initial: u64) -> WordId {
        panic!("shared words must be created in the setup, not in a thread")
    }
}

/// The most operations in one step of a script. A thread that needs more is taken never to end.
const MAX_OPS_IN_A_STEP: usize = 1000;

/// The site of an earlier operation that the thread no longer knows.
pub(crate) const FORGOTTEN: &str = "forgotten";

/// One thread's side of the conversation.
pub(crate) struct Context {
    settings: Arc<Settings>,
    port: Rc<dyn Port>,
    recording: bool,
    /// The operations of the current step, and their results.
    ops: RefCell<Vec<(Op, u64)>>,
    /// The length that `ops` must not pass, and the property that says so.
    limit: Cell<Option<(usize, &'static str)>>,
    /// The word of the `update` loop that the thread is in, and whether the loop has started.
    updating: Cell<Option<(WordId, bool)>>,
    /// From the next operation on, the checks too must forget `ops` from this index.
    forgotten: Cell<Option<usize>>,
    /// What a layer above keeps for this thread.
    attached: RefCell<Option<Rc<dyn Any>>>,
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<Context>>> = const { RefCell::new(None) };
}

impl Context {
    pub fn new(settings: Arc<Settings>, port: Rc<dyn Port>, recording: bool) -> Rc<Self> {
        let (ops, limit, updating, forgotten, attached) = Default::default();
        Rc::new(Self { settings, port, recording, ops, limit, updating, forgotten, attached })
    }

    /// Makes this the context of the code that `run` runs.
    pub fn enter<T>(self: &Rc<Self>, run: impl FnOnce() -> T) -> T {
        struct Restore(Option<Rc<Context>>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _outer = Restore(CURRENT.replace(Some(self.clone())));
        corogate_seq::pulse::inside_core(run)
    }

    /// Runs one step of a program, inside [`enter`](Self::enter). None if it did not return.
    pub fn step(&self, program: &mut dyn Program) -> Option<Flow> {
        self.ops.borrow_mut().clear();
        self.forgotten.set(None);
        catch(|| program.step())
            .map_err(|panic| panic.map(|violation| self.port.event(Event::Halt(violation.into()))))
            .ok()
    }

    /// The width of the core's words in the model that is running.
    pub fn word_bits() -> u32 {
        Self::current().settings.word_bits
    }

    pub fn is_active() -> bool {
        CURRENT.with_borrow(Option::is_some)
    }

    pub(super) fn current() -> Rc<Self> {
        CURRENT.with_borrow(Clone::clone).expect("modelled atomics work only inside a check")
    }

    pub(super) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(super) fn create(&self, word: WordInfo, initial: u64) -> WordId {
        self.port.create(word, initial)
    }

    /// Starts an `update` loop on `word`, and returns what `end_update` needs.
    pub(super) fn begin_update(&self, word: WordId) -> Option<(WordId, bool)> {
        self.updating.replace(Some((word, false)))
    }

    pub(super) fn end_update(&self, outer: Option<(WordId, bool)>) {
        self.updating.set(outer);
    }

    /// Where the next operation will be, for the engine and in `ops`.
    pub(super) fn position(&self) -> (usize, usize) {
        (self.port.mark(), self.ops.borrow().len())
    }

    /// See [`Port::remember_only`].
    pub(super) fn remember_only(&self, (mark, start): (usize, usize), verdict: &impl Hash) {
        let verdict = BuildHasherDefault::<DefaultHasher>::default().hash_one(verdict);
        if self.port.remember_only(mark, verdict) {
            self.forgotten.set(Some(start));
        }
    }

    /// An operation as the code asked for it, before any fault.
    pub(super) fn issue(&self, mut op: Op) -> u64 {
        if let Some((word, started)) = self.updating.get() {
            self.updating.set(Some((word, true)));
            op.retry = match op.effect {
                _ if !started => Retry::Start,
                Effect::Exchange { .. } if op.word == Some(word) => Retry::Commit,
                _ => Retry::Nested,
            };
        }
        match &self.settings.interceptor {
            Some(intercept) => intercept(op),
            None => self.perform(op),
        }
    }

    fn perform(&self, op: Op) -> u64 {
        // A destructor of a thread that has failed or was abandoned. It must just get done.
        if std::thread::panicking() {
            return if let Effect::Exchange { current, .. } = op.effect { current } else { 0 };
        }
        if let Some(start) = self.forgotten.take() {
            let blank = Op::new(Effect::Choose(1), None, FORGOTTEN, Ordering::Relaxed);
            self.ops.borrow_mut()[start..].fill((blank, 0));
        }
        self.check_length(&op);
        let result = self.port.perform(op.clone());
        self.ops.borrow_mut().push((op, result));
        result
    }

    fn check_length(&self, next: &Op) {
        let taken = self.ops.borrow().len();
        if let Some((limit, property)) = self.limit.get()
            && taken >= limit
        {
            fail(property, "the call takes more atomic steps than its bound allows");
        }
        if taken >= MAX_OPS_IN_A_STEP {
            let (file, line) = (super::project_path(next.location.file()), next.location.line());
            halt(Halt::Unsearchable(format!(
                "a thread's states never end: it took {MAX_OPS_IN_A_STEP} atomic steps without \
                 coming back to an earlier state, the last at {file}:{line}"
            )));
        }
    }
}
