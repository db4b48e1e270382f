//! The registry, and the gate through which producers ask for the owner's attention.

use crate::slots::Miss;
use crate::{Handle, Life, Refusal, Spec, require};

/// One executor's gate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gate {
    /// The `Closed` flag is set from [`Life::Closing`] on.
    pub life: Life,
    /// A request is published.
    pub requested: bool,
    /// A stop has come. It stays.
    pub stopped: bool,
    /// The owner is asleep, or about to be.
    pub idle_armed: bool,
    /// Producers that are inside.
    pub pins: u32,
}

impl Gate {
    /// Whether the gate is active with no flag set.
    pub fn is_quiet(&self) -> bool {
        self.life == Life::Active && !self.requested && !self.idle_armed
    }
}

/// What a producer hears from a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    /// The running owner will see it.
    Published,
    /// The owner sleeps, and this producer must ring the doorbell.
    IdleWake,
    /// An earlier request is still published.
    Coalesced,
    /// The gate is sealed, or retired and not reused.
    Closed,
    /// The slot is at another generation.
    Stale,
    /// There is no such slot, or the generation is 0.
    Invalid,
}

impl Spec {
    /// Opens a gate in a free slot.
    pub fn register(&mut self) -> Result<Handle, Refusal> {
        self.gates.open(Gate::default())
    }

    /// The gate of a handle, until it is retired.
    pub fn gate(&self, executor: Handle) -> Option<&Gate> {
        self.gates.get(executor).ok()
    }

    /// The gates that are not retired, by slot.
    pub fn gates(&self) -> impl Iterator<Item = (Handle, &Gate)> {
        self.gates.iter()
    }

    fn active_gate(&mut self, executor: Handle) -> Result<&mut Gate, Request> {
        match self.gates.get_mut(executor) {
            Ok(gate) if gate.life == Life::Active => Ok(gate),
            Ok(_) | Err(Miss::Retired) => Err(Request::Closed),
            Err(Miss::Stale) => Err(Request::Stale),
            Err(Miss::Invalid) => Err(Request::Invalid),
        }
    }

    /// Producer: asks for the owner's attention.
    pub fn request(&mut self, executor: Handle) -> Request {
        match self.active_gate(executor) {
            Err(heard) => heard,
            Ok(gate) if gate.requested => Request::Coalesced,
            Ok(gate) => {
                gate.requested = true;
                if gate.idle_armed { Request::IdleWake } else { Request::Published }
            }
        }
    }

    /// Producer: a request that also asks the run to end.
    pub fn stop(&mut self, executor: Handle) -> Request {
        if let Ok(gate) = self.active_gate(executor) {
            gate.stopped = true;
        }
        self.request(executor)
    }

    /// Whether a request would now be [`Request::IdleWake`]. Such a request has three parts, and
    /// other calls may come between them: [`admit`](Self::admit), [`request`](Self::request) and,
    /// after the ring, [`unpin`](Self::unpin). Any other request is one step.
    pub fn needs_admission(&self, executor: Handle) -> bool {
        self.gate(executor).is_some_and(|gate| gate.idle_armed && !gate.requested)
    }

    /// Producer: the pin that a request takes for itself. The error is that request's result.
    pub fn admit(&mut self, executor: Handle) -> Result<(), Request> {
        self.active_gate(executor)?.pins += 1;
        Ok(())
    }

    /// Producer: is admitted and stays inside. Pins nest.
    pub fn pin(&mut self, executor: Handle) -> Result<(), Refusal> {
        require(self.gates.get(executor)?.pins < self.config.max_pins, "too many pins")?;
        self.admit(executor).map_err(|_| Refusal("the gate is closed"))
    }

    /// Producer: leaves.
    pub fn unpin(&mut self, executor: Handle) -> Result<(), Refusal> {
        let gate = self.gates.get_mut(executor)?;
        require(gate.pins > 0, "no pin is held")?;
        gate.pins -= 1;
        Ok(())
    }

    /// Whether a request is published. It clears nothing.
    pub fn observe(&self, executor: Handle) -> bool {
        self.gate(executor).is_some_and(|gate| gate.requested)
    }

    /// A gate for the owner's raw calls, which must not go behind the driver's back.
    fn raw_gate(&mut self, executor: Handle, life: Life) -> Result<&mut Gate, Refusal> {
        let gate = self.gates.get_mut(executor)?;
        require(self.bound != Some(executor), "the gate is bound to the driver")?;
        let otherwise = match life {
            Life::Active => "the gate is closed",
            Life::Closing => "the gate is not sealed, or already quiesced",
            Life::Quiesced => "the gate is not quiesced",
        };
        require(gate.life == life, otherwise)?;
        Ok(gate)
    }

    /// Clears the request, and tells whether there was one.
    pub fn acknowledge(&mut self, executor: Handle) -> Result<bool, Refusal> {
        let gate = self.raw_gate(executor, Life::Active)?;
        require(!gate.idle_armed, "idle is armed")?;
        Ok(std::mem::take(&mut gate.requested))
    }

    /// Announces that the owner is about to sleep.
    pub fn arm_idle(&mut self, executor: Handle) -> Result<(), Refusal> {
        let gate = self.raw_gate(executor, Life::Active)?;
        require(gate.is_quiet(), "a request is published or idle is armed")?;
        gate.idle_armed = true;
        Ok(())
    }

    /// Confirms that no request came since idle was armed.
    pub fn commit_sleep(&mut self, executor: Handle) -> Result<(), Refusal> {
        let gate = self.raw_gate(executor, Life::Active)?;
        require(gate.idle_armed, "idle is not armed")?;
        require(!gate.requested, "a request is published")
    }

    /// Disarms idle, keeping a request, and tells whether it was armed.
    pub fn leave_idle(&mut self, executor: Handle) -> Result<bool, Refusal> {
        Ok(std::mem::take(&mut self.raw_gate(executor, Life::Active)?.idle_armed))
    }

    /// Closes the gate, unless a request got there first.
    pub fn seal(&mut self, executor: Handle) -> Result<(), Refusal> {
        let gate = self.raw_gate(executor, Life::Active)?;
        require(gate.is_quiet(), "a request is published or idle is armed")?;
        gate.life = Life::Closing;
        Ok(())
    }

    /// Records that every producer has left a sealed gate.
    pub fn quiesce(&mut self, executor: Handle) -> Result<(), Refusal> {
        let gate = self.raw_gate(executor, Life::Closing)?;
        require(gate.pins == 0, "a producer is inside")?;
        gate.life = Life::Quiesced;
        Ok(())
    }

    /// Frees a quiesced gate's slot.
    pub fn retire(&mut self, executor: Handle) -> Result<(), Refusal> {
        self.raw_gate(executor, Life::Quiesced)?;
        self.gates.vacate(executor.unpack().0);
        Ok(())
    }

    /// Whether every gate and every wait is retired.
    pub fn can_release(&self) -> bool {
        self.gates.occupied() == 0 && self.waits.occupied() == 0
    }
}
