//! The gate: the one word through which producers ask for the owner's attention.
//!
//! ```text
//!            request               arm_idle              request (idle-wake)
//! Requested <------- none ---------------> IdleArmed -------------------> IdleArmed+Requested
//!           -------> |    <---------------                                 | leave_idle
//!        acknowledge |       leave_idle                                    v
//!                    | seal                                            Requested
//!                    v
//!                  Closed --quiesce--> Closed+Quiesced --retire--> free
//! ```
//!
//! A producer changes the word in one way only: it sets `Requested`. So each of the owner's steps
//! is one exact compare-exchange, or a loop that retries once, however many producers there are.

use crate::admission::Admission;
use crate::atomics::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use crate::atomics::{Atomic, Atomics, ConstAtomics};
use crate::error::{Cause, Race};

const REQUESTED: u64 = 1;
const IDLE_ARMED: u64 = 1 << 1;
/// No new request is taken; one that is already published still has to be acknowledged.
const SHUT: u64 = 1 << 2;
const CLOSED: u64 = 1 << 3;
const QUIESCED: u64 = 1 << 4;
/// An executor drives the gate, so the registry's own owner calls are refused.
const BOUND: u64 = 1 << 5;
/// Retired. A slot that was never used is all zero, which no generation matches.
const FREE: u64 = 1 << 6;
const GENERATION_SHIFT: u32 = 7;

/// What a request found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    /// The running owner will see it.
    Published,
    /// The owner was idle, and the doorbell has been rung.
    IdleWake,
    /// An earlier request is not yet acknowledged, and stands for this one too.
    Coalesced,
    /// The executor is closing or has closed.
    Closed,
    /// The slot holds another generation.
    Stale,
    /// The handle names no slot.
    Invalid,
}

/// A snapshot of a registered gate, for tests and debugging.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct GateView {
    /// A request is published.
    pub requested: bool,
    /// Idle is armed.
    pub idle_armed: bool,
    /// The gate is sealed.
    pub closed: bool,
    /// The join is recorded.
    pub quiesced: bool,
    /// An executor drives the gate.
    pub bound: bool,
    /// How many admitted producers are inside.
    pub pins: u32,
}

/// The shared words of one executor.
pub(crate) struct GateSlot<A: Atomics> {
    word: A::Word,
    admission: Admission<A>,
}

impl<A: ConstAtomics> GateSlot<A> {
    pub(crate) const fn zeroed() -> Self {
        Self { word: A::ZERO, admission: Admission::zeroed() }
    }
}

impl<A: Atomics> GateSlot<A> {
    #[cfg(feature = "alloc")]
    pub(crate) fn named(slot: u32) -> Self {
        use crate::atomics::{Field, WordName};
        let fields = &[
            Field::flag("IdleArmed", IDLE_ARMED),
            Field::flag("Requested", REQUESTED),
            Field::flag("Shut", SHUT),
            Field::flag("Closed", CLOSED),
            Field::flag("Quiesced", QUIESCED),
            Field::flag("Bound", BOUND),
            Field::flag("Free", FREE),
            Field::number("gen", GENERATION_SHIFT, A::word_bits() - GENERATION_SHIFT),
        ];
        let word = A::word(WordName { name: "gate", slot, fields });
        Self { word, admission: Admission::named(slot) }
    }
}

/// One generation of a slot, as a caller believes it to be.
pub(crate) struct Gate<'a, A: Atomics> {
    slot: &'a GateSlot<A>,
    generation: u64,
    /// The word with no protocol flag set.
    plain: u64,
}

/// Leaves even if the ring unwinds, or the close would wait for ever.
struct Inside<'a, A: Atomics>(&'a Gate<'a, A>);

impl<A: Atomics> Drop for Inside<'_, A> {
    fn drop(&mut self) {
        // Fails only if a caller's surplus `unpin` has already taken this pin.
        let _ = self.0.unpin();
    }
}

/// The producer's half.
impl<'a, A: Atomics> Gate<'a, A> {
    #[inline]
    pub(crate) fn unbound(slot: &'a GateSlot<A>, generation: u64) -> Self {
        Self { slot, generation, plain: generation << GENERATION_SHIFT }
    }

    #[inline]
    pub(crate) fn bound(self) -> Self {
        Self { plain: self.plain | BOUND, ..self }
    }

    #[inline]
    fn is_current(&self, word: u64) -> bool {
        word >> GENERATION_SHIFT == self.generation
    }

    #[inline]
    fn is_open(&self, word: u64) -> bool {
        self.is_current(word) && word & (SHUT | CLOSED) == 0
    }

    /// Only a request that will ring needs admission: any other is over with its one write.
    #[inline(always)]
    pub(crate) fn request(&self, ring: impl FnOnce()) -> Request {
        match self.publish(false) {
            Request::IdleWake => self.request_admitted(ring),
            heard => heard,
        }
    }

    #[cold]
    fn request_admitted(&self, ring: impl FnOnce()) -> Request {
        loop {
            match self.slot.admission.enter(self.generation, Admission::<A>::ring_limit()) {
                Ok(()) => break,
                Err(Cause::StaleHandle) => return Request::Stale,
                Err(Cause::GateClosed) => return Request::Closed,
                // Hundreds of producers are here for the same reason. One of them will ring.
                Err(_) => match self.publish(false) {
                    Request::IdleWake => core::hint::spin_loop(),
                    heard => return heard,
                },
            }
        }
        let _inside = Inside(self);
        let heard = self.publish(true);
        if heard == Request::IdleWake {
            ring();
        }
        heard
    }

    /// Sets `Requested`, except that a caller who is not admitted is only told of an idle-wake.
    #[inline(always)]
    fn publish(&self, admitted: bool) -> Request {
        let wakes = |word| word & (IDLE_ARMED | REQUESTED) == IDLE_ARMED;
        let change =
            |word| (self.is_open(word) && (admitted || !wakes(word))).then_some(word | REQUESTED);
        // A request that coalesces writes too. Its Release pairs with `acknowledge`, so the drain
        // after that sees this producer's post. Acquire pairs with `arm_idle`.
        self.slot.word.update_and_judge(
            "gate.request",
            (AcqRel, Relaxed),
            change,
            |seen| match seen {
                Err(word) if !self.is_current(word) => Request::Stale,
                Err(word) if !self.is_open(word) => Request::Closed,
                Ok(word) if word & REQUESTED != 0 => Request::Coalesced,
                Ok(word) if !wakes(word) => Request::Published,
                Ok(_) | Err(_) => Request::IdleWake,
            },
        )
    }

    pub(crate) fn pin(&self) -> Result<(), Cause> {
        // A seal closes the gate before it shuts admission. Whoever could have heard "closed"
        // must not be admitted in between.
        let word = self.slot.word.load("gate.pin", Relaxed);
        if !self.is_open(word) {
            return Err(if self.is_current(word) { Cause::GateClosed } else { Cause::StaleHandle });
        }
        self.slot.admission.enter(self.generation, Admission::<A>::pin_limit())
    }

    pub(crate) fn unpin(&self) -> Result<(), Cause> {
        self.slot.admission.leave(self.generation)
    }

    #[inline]
    pub(crate) fn observe(&self) -> bool {
        // Only a hint to yield: the poll that follows does the ordering.
        let word = self.slot.word.load("gate.observe", Relaxed);
        word & REQUESTED != 0 && self.is_current(word)
    }

    /// What a request would hear, if this generation is retired or has not begun.
    #[inline]
    pub(crate) fn absence(&self) -> Option<Request> {
        // The caller has acquired the `open` of a slot, which orders any retire before it.
        let word = self.slot.word.load("gate.check-live", Relaxed);
        if !self.is_current(word) {
            return Some(Request::Stale);
        }
        (word & FREE != 0).then_some(Request::Closed)
    }

    pub(crate) fn view(&self) -> Option<GateView> {
        let word = self.slot.word.load("gate.inspect", Relaxed);
        (self.is_current(word) && word & FREE == 0).then(|| GateView {
            requested: word & REQUESTED != 0,
            idle_armed: word & IDLE_ARMED != 0,
            closed: word & CLOSED != 0,
            quiesced: word & QUIESCED != 0,
            bound: word & BOUND != 0,
            pins: self.slot.admission.pins(),
        })
    }
}

/// The owner's half.
impl<A: Atomics> Gate<'_, A> {
    /// Names the state of a word that a call did not expect.
    #[cold]
    fn explain(&self, word: u64) -> Cause {
        if !self.is_current(word) || word & FREE != 0 {
            Cause::StaleHandle
        } else if word & BOUND != self.plain & BOUND {
            Cause::GateBound
        } else if word & QUIESCED != 0 {
            Cause::GateQuiesced
        } else if word & CLOSED != 0 {
            Cause::GateClosed
        } else if word & IDLE_ARMED != 0 {
            Cause::GateArmed
        } else {
            Cause::GateOpen
        }
    }

    /// Judges an exact exchange from `expected`: only a request may have beaten it.
    #[inline]
    fn race(&self, expected: u64, exchanged: Result<u64, u64>) -> Result<Race, Cause> {
        match exchanged {
            Ok(_) => Ok(Race::Won(())),
            Err(word) if word == expected | REQUESTED => Ok(Race::Lost),
            Err(word) => Err(self.explain(word)),
        }
    }

    pub(crate) fn open(&self) {
        self.slot.admission.open(self.generation);
        // Whoever passes the new handle to a producer orders this store.
        self.slot.word.store("gate.open", self.plain, Relaxed);
    }

    pub(crate) fn bind(&self) -> Result<Race, Cause> {
        let (from, to) = (self.plain, self.plain | BOUND);
        // Publishes nothing: the flag only keeps other owners out.
        self.race(from, self.slot.word.compare_exchange("gate.bind", from, to, Relaxed, Relaxed))
    }

    /// Takes back a `bind` whose executor could not follow through.
    pub(crate) fn abandon_bind(&self) {
        self.slot.word.fetch_and("gate.abandon-bind", !BOUND, Relaxed);
    }

    /// Returns whether there was a request to clear.
    #[inline(always)]
    pub(crate) fn acknowledge(&self) -> Result<bool, Cause> {
        let is_awake = |word| word & !(REQUESTED | SHUT) == self.plain;
        match self.clear_request(is_awake) {
            Ok(_) => Ok(true),
            Err(word) if is_awake(word) => Ok(false),
            Err(word) => Err(self.explain(word)),
        }
    }

    /// `acknowledge` for a bound executor, which knows that its gate is awake.
    #[inline(always)]
    pub(crate) fn acknowledge_awake(&self) {
        let _ = self.clear_request(|_| true);
    }

    #[inline(always)]
    fn clear_request(&self, is_awake: impl Fn(u64) -> bool) -> Result<u64, u64> {
        // Acquire pairs with every request since the last acknowledge. A request that the first
        // load misses is not cleared, so it still stops `arm_idle` and `seal`.
        self.slot.word.update("gate.acknowledge", Acquire, Relaxed, |word| {
            (word & REQUESTED != 0 && is_awake(word)).then(|| {
                core::hint::cold_path();
                word & !REQUESTED
            })
        })
    }

    pub(crate) fn arm_idle(&self) -> Result<Race, Cause> {
        let (from, to) = (self.plain, self.plain | IDLE_ARMED);
        // Release pairs with the idle-wake: its ring comes after the owner reset the doorbell.
        let armed = self.slot.word.compare_exchange("gate.arm-idle", from, to, Release, Relaxed);
        self.race(from, armed)
    }

    pub(crate) fn commit_sleep(&self) -> Result<Race, Cause> {
        let armed = self.plain | IDLE_ARMED;
        // Writes what it read, so that it cannot read an old value. SeqCst also keeps it ordered
        // with whatever a backend does next, and keeps the optimiser from making it a load.
        let same =
            self.slot.word.compare_exchange("gate.commit-sleep", armed, armed, SeqCst, SeqCst);
        self.race(armed, same)
    }

    /// Returns whether idle was armed.
    pub(crate) fn leave_idle(&self) -> Result<bool, Cause> {
        let is_active = |word| word & !(REQUESTED | IDLE_ARMED) == self.plain;
        // The request stays, so the acknowledge that follows does the ordering.
        let seen = self.slot.word.update("gate.leave-idle", Relaxed, Relaxed, |word| {
            (word & IDLE_ARMED != 0 && is_active(word)).then_some(word & !IDLE_ARMED)
        });
        match seen {
            Ok(_) => Ok(true),
            Err(word) if is_active(word) => Ok(false),
            Err(word) => Err(self.explain(word)),
        }
    }

    /// Turns every later request away, so that the seal after the next acknowledge cannot lose.
    pub(crate) fn shut(&self) {
        // Unconditional, so that no stream of requests can hold it off.
        self.slot.word.fetch_or("gate.shut", SHUT, Relaxed);
    }

    pub(crate) fn seal(&self) -> Result<Race, Cause> {
        self.seal_from(self.plain)
    }

    pub(crate) fn seal_shut(&self) -> Result<Race, Cause> {
        self.seal_from(self.plain | SHUT)
    }

    fn seal_from(&self, from: u64) -> Result<Race, Cause> {
        let to = self.plain | CLOSED;
        // Exact: every request before it was acknowledged, and that did the ordering.
        let sealed = self.slot.word.compare_exchange("gate.seal", from, to, Relaxed, Relaxed);
        if sealed.is_ok() {
            self.slot.admission.shut();
        }
        self.race(from, sealed)
    }

    /// Whether every admitted producer has left the sealed gate.
    pub(crate) fn is_joined(&self) -> bool {
        self.slot.admission.is_empty()
    }

    pub(crate) fn quiesce(&self) -> Result<Race, Cause> {
        let word = self.slot.word.load("gate.check-sealed", Relaxed);
        if word != self.plain | CLOSED {
            return Err(self.explain(word));
        }
        if !self.is_joined() {
            return Ok(Race::Lost);
        }
        self.record_join().map(Race::Won)
    }

    /// The caller has seen `is_joined`, which did the ordering.
    pub(crate) fn record_join(&self) -> Result<(), Cause> {
        let from = self.plain | CLOSED;
        let to = from | QUIESCED;
        let recorded = self.slot.word.compare_exchange("gate.quiesce", from, to, Relaxed, Relaxed);
        recorded.map(drop).map_err(|word| self.explain(word))
    }

    pub(crate) fn retire(&self) -> Result<(), Cause> {
        let from = self.plain | CLOSED | QUIESCED;
        let to = self.generation << GENERATION_SHIFT | CLOSED | FREE;
        // The registry's free list orders this before the slot's next life.
        let retired = self.slot.word.compare_exchange("gate.retire", from, to, Relaxed, Relaxed);
        retired.map(drop).map_err(|word| self.explain(word))
    }
}
