//! The core, ready to be played against the spec, with or without a planted fault.

use std::fmt;
use std::rc::Rc;

use corogate_core::atomics::Atomics;
use corogate_core::{Executor, Heap, Inbox, Native, Native32, Registry};

use super::compare::{Compared, Sides};
use super::names::{Names, Unknown};
use super::owner_calls::owner_call;
use super::producer_calls::{Tables, producer_call};
use super::spec_side::SpecSide;
use super::timers::Timers;
use super::watched::{self, Watched};
use crate::lang::{Call, Reply, Settings, Word, WordBits};

/// Makes the core for one sequence. `&CoreSide::shipped` is the core as it ships; any other
/// function can plant a fault. It is called on the thread that then plays the sequence.
pub type MakeCore<'a> = &'a (dyn Fn(&Settings) -> CoreSide + Sync);

type Wrapper = Box<dyn FnMut(&mut CoreSide, &Call) -> Result<Reply, Unknown>>;

/// One registry, inbox and executor of the core, with their name table.
pub struct CoreSide {
    machine: Box<dyn Machine>,
    settings: Settings,
    wrapper: Option<Wrapper>,
}

impl CoreSide {
    /// The core on the processor's own atomics, of the width that the settings ask for. Where the
    /// target has no 64-bit atomics, the words have 32 bits.
    pub fn shipped(settings: &Settings) -> Self {
        match settings.word_bits {
            WordBits::W32 => Self::with_atomics::<Native32>(settings),
            WordBits::W64 => Self::with_atomics::<Native>(settings),
        }
    }

    /// The core on other atomics, whose word width overrides that of the settings.
    ///
    /// # Panics
    /// If a capacity is over [`corogate_core::MAX_SLOTS`], which no parsed file asks for.
    pub fn with_atomics<A: Atomics>(settings: &Settings) -> Self {
        const FITS: &str = "the capacities are within the core's limit";
        watched::set_generation_bits(settings.generation_bits);
        let registry = Registry::with_capacity(settings.executors as usize).expect(FITS);
        let inbox =
            Inbox::with_capacity(settings.tasks as usize, settings.waits as usize).expect(FITS);
        // The spec has one generation width, so every table gets that of the narrowest.
        let generation_bits = registry.generations().min(inbox.generations()).count_ones();
        let settings = Settings {
            generation_bits: generation_bits.min(settings.generation_bits),
            word_bits: if A::word_bits() == 32 { WordBits::W32 } else { WordBits::W64 },
            ..*settings
        };
        let home = (Rc::new(registry), Rc::new(inbox));
        let executor =
            Executor::with_capacity(home, Timers::default(), settings.awaits as usize).expect(FITS);
        let machine = Parts::<A> { executor, names: Names::default(), saved: None, misrang: false };
        Self { machine: Box::new(machine), settings, wrapper: None }
    }

    /// Puts a faulty adapter or producer in front of the core. The wrapper gets each call, and may
    /// make any calls on the side that it is given.
    #[must_use]
    pub fn wrapped(
        self,
        wrapper: impl FnMut(&mut Self, &Call) -> Result<Reply, Unknown> + 'static,
    ) -> Self {
        let mut inner = self.wrapper;
        let mut wrapper = wrapper;
        let both = move |side: &mut Self, call: &Call| {
            side.wrapper = inner.take();
            let reply = wrapper(side, call);
            inner = side.wrapper.take();
            reply
        };
        Self { wrapper: Some(Box::new(both)), ..self }
    }

    /// Makes one call.
    pub fn call(&mut self, call: &Call) -> Result<Reply, Unknown> {
        watched::set_generation_bits(self.settings.generation_bits);
        let Some(mut wrapper) = self.wrapper.take() else {
            return self.machine.call(call);
        };
        let reply = wrapper(self, call);
        self.wrapper = Some(wrapper);
        reply
    }

    /// The names created so far.
    pub fn names(&self) -> &Names {
        self.machine.names()
    }

    /// The settings in force, with the word and generation widths that the core really has.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(super) fn machine(&mut self) -> &mut dyn Machine {
        &mut *self.machine
    }
}

impl fmt::Debug for CoreSide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CoreSide").field("settings", &self.settings).finish_non_exhaustive()
    }
}

/// Hides the type of the atomics from the player and the fuzzer.
pub(super) trait Machine {
    fn call(&mut self, call: &Call) -> Result<Reply, Unknown>;
    fn names(&self) -> &Names;
    /// Copies the owner's state, which the next `compare` then requires to be unchanged.
    fn save_owner(&mut self);
    fn compare(&mut self, side: &SpecSide, reply: Reply, tables: bool) -> Compared;
}

type Shared<A> = (Rc<Registry<Heap<Watched<A>>>>, Rc<Inbox<Heap<Watched<A>>>>);

struct Parts<A: Atomics> {
    executor: Executor<Shared<A>, Timers>,
    names: Names,
    saved: Option<Executor<Shared<A>, Timers>>,
    misrang: bool,
}

impl<A: Atomics> Machine for Parts<A> {
    fn call(&mut self, call: &Call) -> Result<Reply, Unknown> {
        let Call::Producer(call) = call else {
            let answer = owner_call(&mut self.executor, &mut self.names, call)?;
            return Ok(answer.unwrap_or(Reply::REFUSED));
        };
        let (registry, inbox) = self.executor.home();
        let mut tables = Tables::new(registry, inbox);
        let reply = producer_call(&mut tables, &self.names, *call)?;
        self.misrang |= tables.has_rung != (reply.word() == Some(Word::IdleWake));
        Ok(reply)
    }

    fn names(&self) -> &Names {
        &self.names
    }

    fn save_owner(&mut self) {
        self.saved = Some(self.executor.clone());
    }

    fn compare(&mut self, side: &SpecSide, reply: Reply, tables: bool) -> Compared {
        let core = &self.executor;
        // An action's identity is left out of `Eq`.
        let changed = |saved: Executor<_, _>| {
            saved != *core || saved.pending_action() != core.pending_action()
        };
        if self.saved.take().is_some_and(changed) {
            return Err("refusal-is-pure: the call changed the owner's state".to_owned());
        }
        if self.misrang {
            return Err(
                "one-doorbell: a request must ring if, and only if, it hears idle-wake".to_owned()
            );
        }
        let sides = Sides { core, names: &self.names, side };
        if let Reply::Name(name) = reply {
            sides.new_handle(name)?;
        }
        sides.summary()?;
        if tables { sides.tables() } else { Ok(()) }
    }
}
