//! The table of gates that producers reach by handle.

use core::fmt;

use crate::admission::Admission;
use crate::atomics::Ordering::{Acquire, Relaxed, Release};
use crate::atomics::{Atomic, Atomics, ConstAtomics, low_bits};
use crate::error::{Call, Cause, Error, Race, Resource};
use crate::gate::{Gate, GateSlot, GateView, Request};
use crate::handle::{ExecutorHandle, last_generation, lookup};
use crate::profile::{Fixed, Profile, Table};

type Word<P> = <<P as Profile>::Atomics as Atomics>::Word;

/// In `usage`, above the count of live slots: some slot has used its last generation.
const WORN: u64 = 1 << 31;

/// A fixed number of gates at a stable address. Any thread may use any method.
///
/// Producers call [`request`](Self::request). An [`Executor`](crate::Executor) makes the owner's
/// calls for the gate it is bound to; they are public for runtimes that bring their own driver.
pub struct Registry<P: Profile> {
    /// The top of a stack of free slots: `last generation | index`. A slot is pushed once in each
    /// generation and generations never wrap, so the word cannot come back to an old value once
    /// its slot was taken. The index one past the end means empty.
    free: Word<P>,
    usage: Word<P>,
    slots: Table<P::Executors, Slot<P::Atomics>>,
}

struct Slot<A: Atomics> {
    gate: GateSlot<A>,
    /// The entry below this one in the stack, XOR this slot's number. Zero then means "the next
    /// slot, never used", so a new registry is all zeroes.
    below: A::Word,
}

impl<const E: usize, const T: usize, const W: usize, const C: usize, A: ConstAtomics>
    Registry<Fixed<E, T, W, C, A>>
{
    /// An empty registry.
    #[expect(clippy::new_without_default, reason = "meant for a `static`, not for the stack")]
    pub const fn new() -> Self {
        let slots = [const { Slot { gate: GateSlot::zeroed(), below: A::ZERO } }; E];
        Self { free: A::ZERO, usage: A::ZERO, slots: Table::fixed(slots) }
    }
}

#[cfg(feature = "alloc")]
impl<A: Atomics> Registry<crate::Heap<A>> {
    /// An empty registry with room for `executors` gates.
    #[inline]
    pub fn with_capacity(executors: usize) -> Result<Self, Error> {
        use crate::atomics::{Field, WordName};
        let bits = index_bits(executors);
        let slots = Table::boxed(executors, |slot| Slot {
            gate: GateSlot::named(slot),
            below: A::word(WordName { name: "registry.below", slot, fields: &[] }),
        })?;
        let free = &[Field::number("index", 0, bits), Field::number("gen", bits, 64 - bits)];
        let usage = &[Field::flag("Worn", WORN), Field::number("live", 0, WORN.ilog2())];
        Ok(Self {
            free: A::word(WordName { name: "registry.free", slot: 0, fields: free }),
            usage: A::word(WordName { name: "registry.usage", slot: 0, fields: usage }),
            slots,
        })
    }
}

/// The bits needed to count from 0 to `capacity`.
fn index_bits(capacity: usize) -> u32 {
    usize::BITS - capacity.leading_zeros()
}

/// The producer's calls. None blocks or allocates, and all are safe in a signal handler.
impl<P: Profile> Registry<P> {
    /// Asks the owner to poll. Post to a durable source first.
    ///
    /// `ring` is called if, and only if, the result is [`Request::IdleWake`]. The producer stays
    /// admitted until it returns, so the owner cannot finish its close and free the doorbell.
    #[inline]
    pub fn request(&self, executor: ExecutorHandle, ring: impl FnOnce()) -> Request {
        match self.find(executor) {
            Some(gate) => gate.request(ring),
            None => Request::Invalid,
        }
    }

    /// A [`request`](Self::request) that also asks the run to end, with the same results. A bound
    /// executor learns of it in its next poll; see [`Executor::is_stopping`](crate::Executor::is_stopping).
    pub fn stop(&self, executor: ExecutorHandle, ring: impl FnOnce()) -> Request {
        match self.find(executor) {
            Some(gate) => gate.stop(ring),
            None => Request::Invalid,
        }
    }

    /// Admits a producer and keeps it inside, which holds off a quiesce or confirm. Pins nest, up
    /// to 512 on 32-bit words and 262,144 on 64-bit words.
    pub fn pin(&self, executor: ExecutorHandle) -> Result<(), Error> {
        self.with_gate(Call::Pin, executor, Gate::pin)
    }

    /// Gives up one pin that the caller holds.
    pub fn unpin(&self, executor: ExecutorHandle) -> Result<(), Error> {
        self.with_gate(Call::Unpin, executor, Gate::unpin)
    }

    /// Whether a request is published. One load; it never acknowledges.
    #[inline]
    pub fn observe(&self, executor: ExecutorHandle) -> bool {
        self.find(executor).is_some_and(|gate| gate.observe())
    }

    /// A snapshot of a gate that is registered and not yet retired.
    pub fn inspect(&self, executor: ExecutorHandle) -> Option<GateView> {
        self.find(executor)?.view()
    }

    /// Whether no gate is registered.
    ///
    /// A producer that has started but is not admitted cannot be seen here. Free a registry only
    /// after the platform has joined every caller.
    pub fn is_unused(&self) -> bool {
        // Acquire pairs with `release`: every retire is complete.
        self.usage.load("registry.is-unused", Acquire) & !WORN == 0
    }
}

/// The owner's calls. All but `register` are refused while an executor is bound to the gate.
impl<P: Profile> Registry<P> {
    /// Opens a new generation in a free slot.
    pub fn register(&self) -> Result<ExecutorHandle, Error> {
        let index_bits = index_bits(self.slots.len());
        let slot_in = |top| (top & low_bits(index_bits)) as u32 + 1;
        // Acquire pairs with `release`, for `below` and for the slot's last life.
        let popped = self.free.update("registry.pop", Acquire, Acquire, |top| {
            let slot = slot_in(top);
            let below = &self.slots.get(slot as usize - 1)?.below;
            Some(below.load("registry.read-below", Relaxed) ^ u64::from(slot))
        });
        let Ok(top) = popped else {
            let worn = self.usage.load("registry.is-worn", Relaxed) & WORN != 0;
            let cause = if worn { Cause::WornOut } else { Cause::Full };
            return Err(Call::Register.refuse(cause(Resource::Executors)));
        };
        // Only a count: the matching decrement publishes.
        self.usage.fetch_add("registry.count", 1, Relaxed);
        let executor = ExecutorHandle::join(slot_in(top), (top >> index_bits) + 1);
        self.issued(executor).open();
        Ok(executor)
    }

    /// Clears the request, and returns whether there was one. Drain every source afterwards.
    pub fn acknowledge(&self, executor: ExecutorHandle) -> Result<bool, Error> {
        self.with_gate(Call::Acknowledge, executor, Gate::acknowledge)
    }

    /// Announces that the owner is about to sleep. Loses to a published request.
    pub fn arm_idle(&self, executor: ExecutorHandle) -> Result<Race, Error> {
        self.with_gate(Call::ArmIdle, executor, Gate::arm_idle)
    }

    /// The last step before blocking on the doorbell. Loses to a request since the arming.
    pub fn commit_sleep(&self, executor: ExecutorHandle) -> Result<Race, Error> {
        self.with_gate(Call::CommitSleep, executor, Gate::commit_sleep)
    }

    /// Disarms, keeping any request, and returns whether idle was armed.
    pub fn leave_idle(&self, executor: ExecutorHandle) -> Result<bool, Error> {
        self.with_gate(Call::LeaveIdle, executor, Gate::leave_idle)
    }

    /// Closes the gate and shuts admission. Loses to a published request.
    pub fn seal(&self, executor: ExecutorHandle) -> Result<Race, Error> {
        self.with_gate(Call::Seal, executor, Gate::seal)
    }

    /// Records that every admitted producer has left. Loses while one is inside.
    pub fn quiesce(&self, executor: ExecutorHandle) -> Result<Race, Error> {
        self.with_gate(Call::Quiesce, executor, Gate::quiesce)
    }

    /// Frees the slot of a quiesced gate.
    pub fn retire(&self, executor: ExecutorHandle) -> Result<(), Error> {
        self.with_gate(Call::Retire, executor, Gate::retire)?;
        self.release(executor);
        Ok(())
    }

    /// How many generations each slot has.
    pub fn generations(&self) -> u64 {
        let beside_index = P::Atomics::word_bits() - index_bits(self.slots.len());
        last_generation::<P::Atomics>(Admission::<P::Atomics>::generation_room().min(beside_index))
    }
}

impl<P: Profile> Registry<P> {
    #[inline]
    pub(crate) fn find(&self, executor: ExecutorHandle) -> Option<Gate<'_, P::Atomics>> {
        let (slot, generation) = executor.split();
        Some(Gate::unbound(&lookup(&self.slots, (slot, generation))?.gate, generation))
    }

    /// The gate of a handle that this registry gave out.
    #[inline]
    pub(crate) fn issued(&self, executor: ExecutorHandle) -> Gate<'_, P::Atomics> {
        let (slot, generation) = executor.split();
        Gate::unbound(&self.slots.at(slot).gate, generation)
    }

    #[inline]
    pub(crate) fn with_gate<'a, T>(
        &'a self,
        call: Call,
        executor: ExecutorHandle,
        step: impl FnOnce(&Gate<'a, P::Atomics>) -> Result<T, Cause>,
    ) -> Result<T, Error> {
        let gate = self.find(executor).ok_or_else(|| call.refuse(Cause::InvalidHandle))?;
        // A larger generation would lose its top bits in a 32-bit word, and might then match.
        if executor.split().1 > self.generations() {
            return Err(call.refuse(Cause::StaleHandle));
        }
        step(&gate).map_err(|cause| call.refuse(cause))
    }

    /// Gives back the slot of a gate that was just retired.
    pub(crate) fn release(&self, executor: ExecutorHandle) {
        let (slot, generation) = executor.split();
        if generation == self.generations() {
            // Only picks the error of a later `register`.
            self.usage.fetch_or("registry.wear", WORN, Relaxed);
        } else {
            let entry = generation << index_bits(self.slots.len()) | u64::from(slot - 1);
            let below = &self.slots.at(slot).below;
            // Release pairs with the pop in `register`.
            let _ = self.free.update("registry.push", Release, Relaxed, |top| {
                below.store("registry.write-below", top ^ u64::from(slot), Relaxed);
                Some(entry)
            });
        }
        // Release pairs with `is_unused`.
        self.usage.fetch_sub("registry.uncount", 1, Release);
    }
}

impl<P: Profile> fmt::Debug for Registry<P> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Registry").field("capacity", &self.slots.len()).finish_non_exhaustive()
    }
}
