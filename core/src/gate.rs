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
//! A producer only sets flags: `Requested`, and with a stop also `Stopped`, which stays until the
//! seal. So each of the owner's steps retries at most twice, however many producers there are.

mod transitions;

use crate::admission::Admission;
use crate::atomics::Ordering::{AcqRel, Relaxed};
use crate::atomics::{Atomic, Atomics, ConstAtomics};
use crate::error::Cause;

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

/// The top bit, which no generation reaches: somebody has asked the run to end.
#[inline(always)]
fn stopped<A: Atomics>() -> u64 {
    1 << (A::word_bits() - 1)
}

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
    /// A stop has come, and the gate is not yet sealed.
    pub stopped: bool,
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
            Field::flag("Stopped", stopped::<A>()),
            Field::number("gen", GENERATION_SHIFT, A::word_bits() - GENERATION_SHIFT - 1),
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
        (word & !stopped::<A>()) >> GENERATION_SHIFT == self.generation
    }

    #[inline]
    fn is_open(&self, word: u64) -> bool {
        self.is_current(word) && word & (SHUT | CLOSED) == 0
    }

    #[inline(always)]
    pub(crate) fn request(&self, ring: impl FnOnce()) -> Request {
        self.raise(REQUESTED, ring)
    }

    pub(crate) fn stop(&self, ring: impl FnOnce()) -> Request {
        self.raise(REQUESTED | stopped::<A>(), ring)
    }

    /// Only a request that will ring needs admission: any other is over with its one write.
    #[inline(always)]
    fn raise(&self, flags: u64, ring: impl FnOnce()) -> Request {
        match self.publish(flags, false) {
            Request::IdleWake => self.request_admitted(flags, ring),
            heard => heard,
        }
    }

    #[cold]
    fn request_admitted(&self, flags: u64, ring: impl FnOnce()) -> Request {
        loop {
            match self.slot.admission.enter(self.generation, Admission::<A>::ring_limit()) {
                Ok(()) => break,
                Err(Cause::StaleHandle) => return Request::Stale,
                Err(Cause::GateClosed) => return Request::Closed,
                // Hundreds of producers are here for the same reason. One of them will ring.
                Err(_) => match self.publish(flags, false) {
                    Request::IdleWake => core::hint::spin_loop(),
                    heard => return heard,
                },
            }
        }
        let _inside = Inside(self);
        let heard = self.publish(flags, true);
        if heard == Request::IdleWake {
            ring();
        }
        heard
    }

    /// Sets `flags`, except that a caller who is not admitted is only told of an idle-wake.
    #[inline(always)]
    fn publish(&self, flags: u64, admitted: bool) -> Request {
        let wakes = |word| word & (IDLE_ARMED | REQUESTED) == IDLE_ARMED;
        let change =
            |word| (self.is_open(word) && (admitted || !wakes(word))).then_some(word | flags);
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

    /// `observe` for a bound executor, which knows that its generation is current.
    #[inline(always)]
    pub(crate) fn is_requested(&self) -> bool {
        // Only a hint to poll. A request that it misses stays, and stops `arm_idle` and `seal`.
        self.slot.word.load("gate.glance", Relaxed) & REQUESTED != 0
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
            stopped: word & stopped::<A>() != 0,
            idle_armed: word & IDLE_ARMED != 0,
            closed: word & CLOSED != 0,
            quiesced: word & QUIESCED != 0,
            bound: word & BOUND != 0,
            pins: self.slot.admission.pins(),
        })
    }
}
