//! The corogate protocol as plain sequential Rust.
//!
//! A [`Spec`] is one registry of gates, one table of waits and one scheduler. Each method is one
//! call of the protocol, and happens all at once. There are no atomics here, and nothing is shared
//! with `corogate-core`: this is the second opinion that the core is compared with.
//!
//! Read the files in this order: `terms`, `slots` (handles and generations), `gates`, `waits`,
//! `tasks`, `timers`, `actions`, `driver`, and `steps`, which splits the driver's calls into atomic
//! parts. Every call checks first and changes afterwards, so a [`Refusal`] changes nothing.
//!
//! ```
//! use corogate_spec::{Config, Request, Resumed, Spec, Step};
//!
//! let mut spec = Spec::new(Config::default());
//! let executor = spec.register()?;
//! spec.bind(executor)?;
//! let task = spec.spawn(0x10)?;
//! let wait = spec.wait_open()?;
//!
//! let check = spec.next_task()?.expect("a task is ready");
//! let resume = spec.checked(check, false)?;
//! assert_eq!(spec.resumed(resume, Resumed::Park(wait))?, Step::Park(task));
//! assert!(spec.prepare_sleep()?);
//! assert_eq!(spec.notify(wait, 7, executor).1, Some(Request::IdleWake));
//! # Ok::<(), corogate_spec::Refusal>(())
//! ```
#![forbid(unsafe_code)]

mod actions;
mod driver;
mod gates;
mod slots;
mod steps;
mod tasks;
mod terms;
mod timers;
mod waits;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;

pub use actions::{Action, ActionKind, Resumed, Step};
pub use gates::{Gate, Request};
pub use slots::{Handle, Life};
pub use steps::{DriverCall, Steps};
pub use tasks::{Task, TaskState};
pub use terms::{End, Frame, Phase, TaskId};
pub use timers::Timeout;
pub use waits::{Outcome, Post, Progress, Wait, WaitClose};

use slots::Slots;

/// The sizes of a [`Spec`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Config {
    /// Slots in the registry.
    pub executors: u32,
    /// Slots in the wait table.
    pub waits: u32,
    /// Slots for tasks.
    pub tasks: u32,
    /// Frames that await a child, over all tasks.
    pub awaits: u32,
    /// A slot is worn out once it has used generation `2^generation_bits - 1`. From 1 to 44.
    pub generation_bits: u32,
    /// [`Spec::pin`] is refused when a gate has this many pins.
    pub max_pins: u32,
}

impl Config {
    /// The pin limit of a core with 32-bit words.
    pub const MAX_PINS_32: u32 = 512;
    /// The pin limit of a core with 64-bit words.
    pub const MAX_PINS_64: u32 = 262_144;
}

impl Default for Config {
    fn default() -> Self {
        Self {
            executors: 8,
            waits: 64,
            tasks: 1_000_000,
            awaits: 1_000_000,
            generation_bits: 44,
            max_pins: Self::MAX_PINS_64,
        }
    }
}

/// Why a call was refused. A refused call changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Refusal(pub &'static str);

impl Refusal {
    const NO_SLOT: &str = "no slot is free";
    const NO_AWAIT: &str = "no room for another awaiting frame";

    /// Whether a refusal's text says that a table is full.
    pub fn is_about_capacity(reason: &str) -> bool {
        [Self::NO_SLOT, Self::NO_AWAIT].contains(&reason)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Refusal {}

fn require(condition: bool, otherwise: &'static str) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(Refusal(otherwise)) }
}

/// The whole state of the protocol.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spec {
    config: Config,
    gates: Slots<Gate>,
    /// The gate that the driver holds.
    bound: Option<Handle>,
    phase: Phase,
    /// See [`Spec::skip_next_poll`].
    skips_poll: bool,
    keeps_alive: bool,
    /// The owner knows of a stop.
    stopping: bool,

    waits: Slots<Wait>,
    waits_opened: u64,
    /// Waits that are not quiesced yet, by the order in which they were opened.
    unquiesced: BTreeMap<u64, Handle>,
    /// Posts and wakes that are claimed and not yet published.
    claims: u32,
    /// Posts that no poll has drained, oldest first.
    posted: VecDeque<Handle>,
    /// Abandoned waits whose posts have been drained since. The last is taken first.
    late: Vec<Handle>,

    tasks: BTreeMap<TaskId, Task>,
    tasks_spawned: u64,
    task_slots: Slots<TaskId>,
    /// Task slots whose wake handle is open.
    wakeable: BTreeSet<u32>,
    /// Task slots that a wake has claimed, until a poll rearms them. A slot may get a new task meanwhile.
    claimed: BTreeSet<u32>,
    /// The handles of those claims that are not yet published.
    unpublished: BTreeSet<Handle>,
    /// The slots of those that are, and that no poll has taken, oldest first.
    woken: VecDeque<u32>,
    /// By claimed slot: its present task, if that was woken.
    wakes: BTreeMap<u32, TaskId>,
    /// While a poll rearms the slots that it took: how many are left, and whom it will wake.
    rearming: (usize, Vec<TaskId>),
    /// Tasks with a timer whose deadline is ahead, and with one whose deadline has passed.
    timers: Vec<TaskId>,
    expired: Vec<TaskId>,
    ready: VecDeque<TaskId>,
    /// Parked tasks that the next poll readies with no help from a producer.
    due: VecDeque<TaskId>,
    suspended: BTreeSet<TaskId>,
    awaits: u32,

    /// The action that the adapter has yet to answer.
    action: Option<Action>,
    actions_issued: u64,
}

impl Spec {
    /// An empty registry, an empty wait table and an unbound scheduler.
    pub fn new(config: Config) -> Self {
        Self {
            config,
            gates: Slots::new(config.executors, config.generation_bits),
            bound: None,
            phase: Phase::Unbound,
            skips_poll: false,
            keeps_alive: false,
            stopping: false,
            waits: Slots::new(config.waits, config.generation_bits),
            waits_opened: 0,
            unquiesced: BTreeMap::new(),
            claims: 0,
            posted: VecDeque::new(),
            late: Vec::new(),
            tasks: BTreeMap::new(),
            tasks_spawned: 0,
            task_slots: Slots::new(config.tasks, config.generation_bits),
            wakeable: BTreeSet::new(),
            claimed: BTreeSet::new(),
            unpublished: BTreeSet::new(),
            woken: VecDeque::new(),
            wakes: BTreeMap::new(),
            rearming: (0, Vec::new()),
            timers: Vec::new(),
            expired: Vec::new(),
            ready: VecDeque::new(),
            due: VecDeque::new(),
            suspended: BTreeSet::new(),
            awaits: 0,
            action: None,
            actions_issued: 0,
        }
    }

    /// The sizes that this spec was made with.
    pub fn config(&self) -> Config {
        self.config
    }
}
