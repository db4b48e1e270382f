//! The owner's half: one gate, the durable sources and one scheduler, bound together.
//!
//! ```text
//!                        prepare_sleep
//! Unbound --bind--> Running <=========> Asleep
//!    ^                |  |      wake
//!    |   last destroy |  | begin_close, begin_teardown
//!    |                v  v
//!    +-- TerminalClosing Closing --confirm_close--> Closed --begin_shutdown--> ShuttingDown
//!    |  confirm_terminal                                                            |
//!    +-------------------------------------------------------- finish_shutdown -----+
//! ```

mod close;
mod driver;
mod inspect;
mod scheduler;
mod wait_calls;

use core::fmt::{self, Debug};
use core::hash::{Hash, Hasher};
use core::ops::Deref;

use crate::action::{ActionKind, End, Ending};
use crate::atomics::Atomics;
use crate::error::{Call, Cause, Error};
use crate::gate::Gate;
use crate::handle::ExecutorHandle;
use crate::inbox::Inbox;
use crate::profile::{Fixed, Profile, value_traits};
use crate::registry::Registry;
use crate::source::Source;
use crate::tasks::Tasks;
use crate::waits::Waits;
use crate::wakes::Wakes;

pub use driver::Sleep;
pub(crate) use scheduler::Suspension;

/// How an executor reaches the tables that it shares with producers. A pair of references, `Arc`s
/// or other pointers to a [`Registry`] and an [`Inbox`] is one.
///
/// Both methods must return the same table every time.
pub trait Home {
    /// The tables' profile.
    type Profile: Profile;

    /// The registry that holds the executor's gate. Several executors may share it.
    fn registry(&self) -> &Registry<Self::Profile>;

    /// The inbox, which serves one executor at a time.
    fn inbox(&self) -> &Inbox<Self::Profile>;
}

impl<P, R, I> Home for (R, I)
where
    P: Profile,
    R: Deref<Target = Registry<P>>,
    I: Deref<Target = Inbox<P>>,
{
    type Profile = P;

    #[inline]
    fn registry(&self) -> &Registry<P> {
        &self.0
    }

    #[inline]
    fn inbox(&self) -> &Inbox<P> {
        &self.1
    }
}

/// Where an executor is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// It has no gate and runs no task.
    Unbound,
    /// It is bound and awake.
    Running,
    /// It has committed to sleep.
    Asleep,
    /// Its last task has ended and the gate is sealed.
    TerminalClosing,
    /// `begin_close` or `begin_teardown` has sealed the gate.
    Closing,
    /// That close is confirmed. It can bind again, or shut down.
    Closed,
    /// It is cancelling its remaining tasks.
    ShuttingDown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Control {
    phase: Phase,
    /// The bound gate, or zero.
    gate: ExecutorHandle,
    owns_inbox: bool,
    /// It neither closes nor stays awake for having no task.
    keeps_alive: bool,
    /// The owner has asked for a stop, or has learnt of a producer's.
    is_stopping: bool,
    /// The action that waits for its answer. It is for the running task's deepest frame.
    pending: Option<ActionKind>,
    /// The slot of that task, or 0.
    running: u32,
    /// How the running task will end once its frames are destroyed.
    ending: Ending,
    /// All that a terminal close remembers of the last task.
    last: Option<End>,
    wakes: Wakes,
}

const NEW: Control = Control {
    phase: Phase::Unbound,
    gate: ExecutorHandle { slot: 0, generation: 0 },
    owns_inbox: false,
    keeps_alive: false,
    is_stopping: false,
    pending: None,
    running: 0,
    ending: Ending::Complete,
    last: None,
    wakes: Wakes::NONE,
};

struct Owned<P: Profile> {
    control: Control,
    tasks: Tasks<P>,
    waits: Waits<P>,
}

value_traits!(Owned<P: Profile> { control, tasks, waits });

/// Runs tasks by handing out [`Action`](crate::Action)s, sleeps without losing a wake, and closes
/// without leaving a producer behind. A refused call changes nothing.
///
/// `Clone`, `Eq` and `Hash` are for model checkers and tests. They cover the owner's state, but
/// not the shared tables, and `Eq` and `Hash` leave out the count of actions so that a cycle can
/// close. Drive only one clone against one inbox.
pub struct Executor<H: Home, S: Source = ()> {
    home: H,
    source: S,
    /// The id of the newest action. At one action a nanosecond it lasts 584 years.
    actions: u64,
    owned: Owned<H::Profile>,
}

impl<H, S, A, const E: usize, const T: usize, const W: usize, const C: usize> Executor<H, S>
where
    H: Home<Profile = Fixed<E, T, W, C, A>>,
    S: Source,
    A: Atomics,
{
    /// An unbound executor that also drains `source`; pass `()` for none.
    pub const fn new(home: H, source: S) -> Self {
        let owned = Owned { control: NEW, tasks: Tasks::fixed(), waits: Waits::fixed() };
        Self { home, source, actions: 0, owned }
    }
}

#[cfg(feature = "alloc")]
impl<H: Home<Profile = crate::Heap<A>>, S: Source, A: Atomics> Executor<H, S> {
    /// An unbound executor with the inbox's capacities, and room for `awaits` frames that wait for
    /// a child frame. It also drains `source`; pass `()` for none.
    #[inline]
    pub fn with_capacity(home: H, source: S, awaits: usize) -> Result<Self, Error> {
        let tasks = Tasks::boxed(home.inbox().wakes.len(), awaits)?;
        let waits = Waits::boxed(home.inbox().waits.len())?;
        Ok(Self { home, source, actions: 0, owned: Owned { control: NEW, tasks, waits } })
    }

    /// Makes room for `tasks` tasks in all. The inbox cannot grow, so one that gets a slot beyond
    /// its capacity has no wake handle: wake it through a [`Source`].
    pub fn grow(&mut self, tasks: usize) -> Result<(), Error> {
        self.owned.tasks.pool.grow(tasks)
    }
}

impl<H: Home, S: Source> Executor<H, S> {
    /// The shared tables.
    #[inline]
    pub fn home(&self) -> &H {
        &self.home
    }

    /// The user's source.
    #[inline]
    pub fn source(&self) -> &S {
        &self.source
    }

    /// The user's source.
    #[inline]
    pub fn source_mut(&mut self) -> &mut S {
        &mut self.source
    }

    /// The bound gate. Nobody else can make the owner's calls on it, so they are never misuse.
    #[inline]
    fn gate(&self) -> Gate<'_, <H::Profile as Profile>::Atomics> {
        self.home.registry().issued(self.owned.control.gate).bound()
    }

    #[inline]
    fn expect_phase(&self, call: Call, phase: Phase) -> Result<(), Error> {
        let Control { phase: current, pending, .. } = &self.owned.control;
        if *current != phase {
            return Err(call.refuse(Cause::Phase(*current)));
        }
        match pending {
            Some(pending) => Err(call.refuse(Cause::ActionPending(*pending))),
            None => Ok(()),
        }
    }

    /// Nothing new may begin once a close has counted what is open.
    #[inline]
    fn expect_not_closing(&self, call: Call) -> Result<(), Error> {
        match self.owned.control.phase {
            Phase::Unbound | Phase::Closed if self.owned.tasks.is_closing => {
                Err(call.refuse(Cause::Phase(Phase::Closing)))
            }
            Phase::Unbound | Phase::Running | Phase::Asleep | Phase::Closed => Ok(()),
            closing => Err(call.refuse(Cause::Phase(closing))),
        }
    }

    /// A dispatcher's close goes on after the confirm, and nothing new may begin until it is over.
    pub(crate) fn set_closing(&mut self, is_closing: bool) {
        self.owned.tasks.is_closing = is_closing;
    }

    #[inline]
    fn claim_inbox(&mut self) -> Result<(), Cause> {
        if !self.owned.control.owns_inbox && !self.home.inbox().claim() {
            return Err(Cause::InboxInUse);
        }
        self.owned.control.owns_inbox = true;
        Ok(())
    }

    /// Tells other threads whether this executor is bound, and gives up an inbox it no longer uses.
    fn publish_mode(&mut self) {
        let bound = self.bound_to().is_some();
        self.owned.control.owns_inbox = bound || self.owned.waits.len() != 0;
        self.home.inbox().publish_mode(self.owned.control.owns_inbox, bound);
    }
}

impl<H: Home + Clone, S: Source + Clone> Clone for Executor<H, S> {
    fn clone(&self) -> Self {
        let Self { home, source, actions, owned } = self;
        Self { home: home.clone(), source: source.clone(), actions: *actions, owned: owned.clone() }
    }
}

impl<H: Home, S: Source + PartialEq> PartialEq for Executor<H, S> {
    fn eq(&self, other: &Self) -> bool {
        self.owned == other.owned && self.source == other.source
    }
}

impl<H: Home, S: Source + Eq> Eq for Executor<H, S> {}

impl<H: Home, S: Source + Hash> Hash for Executor<H, S> {
    fn hash<Into: Hasher>(&self, state: &mut Into) {
        self.owned.hash(state);
        self.source.hash(state);
    }
}

impl<H: Home, S: Source> Debug for Executor<H, S> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = out.debug_struct("Executor");
        fields.field("actions", &self.actions).field("owned", &self.owned).finish_non_exhaustive()
    }
}
