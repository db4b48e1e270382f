//! What the library keeps for one thread. Every operation of a user's code passes through here.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::Location;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::rehearsal::{Course, Cues};
use crate::model::{self, Block, Effect, Event, Op, Sightings, Violation, project_path, scramble};

/// An operation and its result.
pub(super) type Taken = (Op, u64);

pub(super) type Code = Arc<dyn Fn() + Send + Sync>;

/// All of a thread's operations, and which of them were failed attempts.
type Diary = (Vec<Taken>, Vec<Range<usize>>);

/// What all threads of one search share.
#[derive(Default)]
pub(super) struct Notes {
    /// The places whose loops were cut by an assumption.
    pub assumed: Mutex<BTreeSet<String>>,
    /// How each loop goes on, by a hash of what led there.
    pub courses: Mutex<FxHashMap<u64, Course>>,
    /// The loops that were followed a long way once.
    pub followed: Mutex<BTreeSet<&'static Location<'static>>>,
    /// Each thread is to be audited as it ends.
    pub auditing: AtomicBool,
}

/// A user's closure, which can be run again at any time.
#[derive(Clone)]
pub(super) struct Body {
    pub code: Code,
    /// Tells it from the model's other closures.
    pub number: usize,
    pub notes: Arc<Notes>,
}

#[derive(Default)]
pub(super) enum Role {
    /// A setup, or one step of a backend.
    #[default]
    Plain,
    Thread(Body),
    /// A second run of a thread, on results that are given.
    Rehearsal(RefCell<Cues>),
    /// An invariant or an end check, and the outcomes that it reached.
    Onlooker(RefCell<Vec<String>>),
}

/// Something that a platform may do for no reason that the code can see.
#[derive(Clone, Copy)]
pub(crate) enum Surprise {
    Wake,
    Signal,
    Failure,
}

impl Surprise {
    const SITES: [&'static str; 3] =
        ["to return for no reason", "to be interrupted (EINTR)", "to fail spuriously"];

    pub(super) fn site(self) -> &'static str {
        Self::SITES[self as usize]
    }

    /// Whether this step was the choice of a surprise, and if so whether it happened.
    pub(super) fn in_step((op, result): &Taken) -> Option<bool> {
        let is_one = matches!(op.effect, Effect::Choose(_)) && Self::SITES.contains(&op.site);
        is_one.then_some(*result == 1)
    }
}

#[derive(Default)]
pub(crate) struct Local {
    pub(super) role: Role,
    /// Whether the engine can follow a thread that runs for ever.
    pub(super) endless: bool,
    may_surprise: bool,
    /// The operations that the search remembers.
    pub(super) log: RefCell<Vec<Taken>>,
    /// Where in `log` each attempt of a `retry` that is under way began.
    pub(super) attempts: RefCell<Vec<usize>>,
    /// Kept only for an audit.
    pub(super) diary: Option<RefCell<Diary>>,
    /// What is broken if the thread blocks now.
    ban: RefCell<Option<Violation>>,
    /// Where in `log` the platform surprised the thread.
    pub(super) surprised_at: Cell<Option<usize>>,
    made_up: Cell<u64>,
}

impl Local {
    /// Starts one step of a thread that calls a backend.
    pub fn begin_step(endless: bool, may_surprise: bool) -> Rc<Self> {
        Self { endless, may_surprise, ..Self::default() }.attach()
    }

    pub(super) fn begin(role: Role, endless: bool) -> Rc<Self> {
        let is_audited =
            matches!(&role, Role::Thread(body) if body.notes.auditing.load(Ordering::Relaxed));
        let may_surprise = !matches!(role, Role::Onlooker(_));
        let diary = is_audited.then(RefCell::default);
        Self { role, endless, may_surprise, diary, ..Self::default() }.attach()
    }

    fn attach(self) -> Rc<Self> {
        let local = Rc::new(self);
        model::attach(local.clone());
        local
    }

    pub fn current() -> Rc<Self> {
        model::attached().unwrap_or_default()
    }

    /// Performs `op`. `initial` is what its word was created with.
    pub fn issue(&self, op: Op, initial: u64) -> u64 {
        let result = match &self.role {
            _ if std::thread::panicking() => self.make_up(&op, initial),
            Role::Rehearsal(cues) => Cues::answer(cues, &op),
            Role::Thread(body) => {
                self.fold_bare_loop(body, &op);
                model::issue(op.clone())
            }
            _ if matches!(op.effect, Effect::Block(_)) => self.wait(op.clone()),
            _ => model::issue(op.clone()),
        };
        if let Some(diary) = &self.diary {
            diary.borrow_mut().0.push((op.clone(), result));
        }
        self.log.borrow_mut().push((op, result));
        result
    }

    /// A result for a destructor of a thread that is being unwound. No engine listens any more, so
    /// the thread goes on as if alone, and after a while gets any value that may end a spin.
    fn make_up(&self, op: &Op, initial: u64) -> u64 {
        const PATIENCE: u64 = 100;
        let count = self.made_up.replace(self.made_up.get() + 1);
        let mut log = self.log.borrow_mut();
        if count > PATIENCE {
            log.pop();
            return match op.effect {
                Effect::Exchange { current, .. } => current,
                Effect::Choose(_) => 0,
                _ => (1_u64 << (scramble(count) % 64)) % (count - PATIENCE),
            };
        }
        let last = log.iter().rfind(|(earlier, _)| op.word.is_some() && earlier.word == op.word);
        last.map_or(initial, |(earlier, result)| earlier.written(*result).unwrap_or(*result))
    }

    /// Performs a block, unless that is banned.
    pub(super) fn wait(&self, op: Op) -> u64 {
        if let Some(ban) = self.ban.take() {
            model::fail(ban.property, format_args!("{} on {}", ban.message, op.site));
        }
        model::perform(op)
    }

    /// Blocks on `what` while each word holds its value.
    #[track_caller]
    pub fn block(&self, what: &'static str, block: Block) {
        self.issue(Op::new(Effect::Block(Arc::new(block)), None, what, Ordering::Relaxed), 0);
    }

    /// Breaks `property` if `code` blocks. `message` is completed by "on …".
    pub fn without_blocking<T>(
        &self,
        property: &'static str,
        message: &str,
        code: impl FnOnce() -> T,
    ) -> T {
        let outer = self.ban.replace(Some(Violation { property, message: message.to_owned() }));
        let result = code();
        self.ban.replace(outer);
        result
    }

    /// Whether the platform surprises the thread now. It does so once at most.
    #[track_caller]
    pub fn is_surprised_by(&self, surprise: Surprise) -> bool {
        let happens = !self.was_surprised() && self.offer(surprise);
        if happens {
            self.surprised_at.set(Some(self.log.borrow().len() - 1));
        }
        happens
    }

    pub fn was_surprised(&self) -> bool {
        self.surprised_at.get().is_some()
    }

    /// Whether a weak compare-exchange fails although it need not. A retry never does, or no bare
    /// loop around one would end.
    #[track_caller]
    pub(super) fn fails_spuriously(&self) -> bool {
        let place = Location::caller();
        let last = self.log.borrow().iter().rfind(|(op, _)| op.location == place).cloned();
        if last.is_some_and(|(op, result)| op.written(result).is_none()) {
            self.assume(place);
            return false;
        }
        self.offer(Surprise::Failure)
    }

    #[track_caller]
    fn offer(&self, surprise: Surprise) -> bool {
        let choice = Op::new(Effect::Choose(2), None, surprise.site(), Ordering::Relaxed);
        self.may_surprise && !std::thread::panicking() && self.issue(choice, 0) == 1
    }

    /// The search skips some behaviour of the loop at `place`, and so cannot say "holds".
    pub(super) fn assume(&self, place: &Location<'_>) {
        if let Role::Thread(body) = &self.role {
            body.notes.assumed.lock().expect("nothing panics under this lock").insert(line(place));
        }
        model::emit(Event::Seen(Sightings::PRUNED));
    }
}

/// Such as `src/lock.rs:12`.
pub(super) fn line(place: &Location<'_>) -> String {
    format!("{}:{}", project_path(place.file()), place.line())
}
