//! The owner's half of the gate.

use super::{BOUND, CLOSED, FREE, GENERATION_SHIFT, IDLE_ARMED, QUIESCED, REQUESTED, SHUT};
use super::{Gate, stopped};
use crate::atomics::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::atomics::{Atomic, Atomics};
use crate::error::{Cause, Race};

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

    /// Makes an exact exchange from `expected`, and again with `Stopped` if only that was in its
    /// way. `exchange` is given the flag to add.
    #[inline]
    fn despite_stop(expected: u64, exchange: impl Fn(u64) -> Result<u64, u64>) -> Result<u64, u64> {
        let mut stop = 0;
        loop {
            match exchange(stop) {
                Err(word) if stop == 0 && word == expected | stopped::<A>() => {
                    stop = stopped::<A>()
                }
                exchanged => return exchanged,
            }
        }
    }

    /// Judges an exact exchange from `expected`: only a request may have beaten it.
    #[inline]
    fn race(&self, expected: u64, exchanged: Result<u64, u64>) -> Result<Race, Cause> {
        match exchanged {
            Ok(_) => Ok(Race::Won(())),
            Err(word) if word & !stopped::<A>() == expected | REQUESTED => Ok(Race::Lost),
            Err(word) => Err(self.explain(word)),
        }
    }

    pub(crate) fn open(&self) {
        self.slot.admission.open(self.generation);
        // Whoever passes the new handle to a producer orders this store.
        self.slot.word.store("gate.open", self.plain, Relaxed);
    }

    /// If it wins, tells whether a stop has come.
    pub(crate) fn bind(&self) -> Result<Race<bool>, Cause> {
        let (from, to) = (self.plain, self.plain | BOUND);
        let bound = Self::despite_stop(from, |stop| {
            // Publishes nothing: the flag only keeps other owners out.
            self.slot.word.compare_exchange("gate.bind", from | stop, to | stop, Relaxed, Relaxed)
        });
        Ok(match self.race(from, bound)? {
            Race::Won(()) => Race::Won(bound != Ok(from)),
            Race::Lost => Race::Lost,
        })
    }

    /// Takes back a `bind` whose executor could not follow through.
    pub(crate) fn abandon_bind(&self) {
        self.slot.word.fetch_and("gate.abandon-bind", !BOUND, Relaxed);
    }

    /// Returns whether there was a request to clear.
    #[inline(always)]
    pub(crate) fn acknowledge(&self) -> Result<bool, Cause> {
        let is_awake = |word| word & !(REQUESTED | SHUT | stopped::<A>()) == self.plain;
        match self.clear_request(is_awake) {
            Ok(_) => Ok(true),
            Err(word) if is_awake(word) => Ok(false),
            Err(word) => Err(self.explain(word)),
        }
    }

    /// `acknowledge` for a bound executor, which knows that its gate is awake. Returns whether it
    /// cleared a request and found a stop.
    #[inline(always)]
    pub(crate) fn acknowledge_awake(&self) -> bool {
        self.clear_request(|_| true).is_ok_and(|word| word & stopped::<A>() != 0)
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
        let armed = Self::despite_stop(from, |stop| {
            let (from, to) = (from | stop, to | stop);
            // Release pairs with the idle-wake: its ring comes after the owner reset the doorbell.
            self.slot.word.compare_exchange("gate.arm-idle", from, to, Release, Relaxed)
        });
        self.race(from, armed)
    }

    pub(crate) fn commit_sleep(&self) -> Result<Race, Cause> {
        let armed = self.plain | IDLE_ARMED;
        let same = Self::despite_stop(armed, |stop| {
            let armed = armed | stop;
            // Writes what it read, so that it cannot read an old value. SeqCst also keeps it ordered
            // with whatever a backend does next, and keeps the optimiser from making it a load.
            self.slot.word.compare_exchange("gate.commit-sleep", armed, armed, SeqCst, SeqCst)
        });
        self.race(armed, same)
    }

    /// Returns whether idle was armed.
    pub(crate) fn leave_idle(&self) -> Result<bool, Cause> {
        let is_active = |word| word & !(REQUESTED | IDLE_ARMED | stopped::<A>()) == self.plain;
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
        let sealed = Self::despite_stop(from, |stop| {
            // Exact: every request before it was acknowledged, and that did the ordering.
            self.slot.word.compare_exchange("gate.seal", from | stop, to, Relaxed, Relaxed)
        });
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
