//! The properties of a gate: what a producer may hear, and what the owner may do to the word.

use std::sync::Arc;

use corogate_core::Request;
use corogate_engine::model::{Access, Checked, Ghost, ensure};
use corogate_engine::op::{LocationId, Op};
use corogate_engine::runtime::{Builder, FORGOTTEN, earlier_ops, event, fail, reach};

use crate::layout::{Layout, number};
use crate::property::{
    CLOSE_IS_EXACT, NO_FALSE_REFUSAL, ONE_DOORBELL, PIN_HOLDS_CLOSE, STALE_IS_HARMLESS, UNBIND_LAST,
};
use crate::{Gate, outcome};

#[derive(Clone, Copy)]
struct Bits {
    requested: u64,
    stopped: u64,
    armed: u64,
    shut: u64,
    closed: u64,
    /// Quiesced or retired.
    released: u64,
    bound: u64,
    generation: u64,
    pins: u64,
}

/// One registry slot.
#[derive(Clone, Copy)]
struct Slot {
    bits: Bits,
    gate: LocationId,
    admission: LocationId,
    /// Ghost words: the slot's current life, the pins that callers were granted, and whether
    /// somebody has heard idle-wake since the arming.
    life: LocationId,
    pinned: LocationId,
    woken: LocationId,
}

#[derive(Clone)]
pub(crate) struct GateChecks(Arc<[Slot]>);

impl GateChecks {
    pub fn new(builder: &Builder, layout: &Layout) -> Self {
        let flag = |name| layout.mask("gate", name);
        let bits = Bits {
            requested: flag("Requested"),
            stopped: flag("Stopped"),
            armed: flag("IdleArmed"),
            shut: flag("Shut"),
            closed: flag("Closed"),
            released: flag("Quiesced") | flag("Free"),
            bound: flag("Bound"),
            generation: flag("gen"),
            pins: layout.mask("admission", "pins"),
        };
        let words = layout.all("gate").into_iter().zip(layout.all("admission"));
        let slots = words.map(|(gate, admission)| {
            let [life, pinned, woken] = ["life", "pinned", "woken"].map(|name| builder.ghost(name));
            let slot = Slot { bits, gate, admission, life, pinned, woken };
            builder.watch([gate], move |access, ghost| slot.watch(access, ghost));
            slot
        });
        let checks = Self(slots.collect());

        let (slots, bound) = (checks.0.clone(), layout.mask("mode", "Bound"));
        builder.watch([layout.word("mode")], move |access, ghost| {
            let unbinds = access.before & !access.after & bound != 0;
            let is_held = |slot: &Slot| ghost.get(slot.gate) & bits.bound != 0;
            let message = "\"unbound\" is published before the gate is retired";
            ensure(!unbinds || !slots.iter().any(is_held), UNBIND_LAST, message)
        });
        checks
    }

    pub fn is_requested(&self, ghost: &Ghost<'_>) -> bool {
        self.0.iter().any(|slot| ghost.get(slot.gate) & slot.bits.requested != 0)
    }

    pub fn is_stopped(&self, ghost: &Ghost<'_>) -> bool {
        self.0.iter().any(|slot| ghost.get(slot.gate) & slot.bits.stopped != 0)
    }

    /// A made-up handle has no books.
    fn slot(&self, gate: Gate) -> Option<Slot> {
        let index = (gate.handle.split().0 as usize).wrapping_sub(1);
        self.0.get(index).copied().filter(|_| gate.life != 0)
    }

    /// Runs `check` at once with the caller's last operation.
    fn check(
        &self,
        gate: Gate,
        check: impl Fn(Slot, &mut Ghost<'_>) -> Checked + Send + Sync + 'static,
    ) {
        if let Some(slot) = self.slot(gate) {
            event(move |ghost| check(slot, ghost));
        }
    }

    pub fn registered(&self, gate: Gate) {
        self.check(gate, move |slot, ghost| {
            ghost.set(slot.life, gate.life.into());
            Ok(())
        });
    }

    /// For a pin that was granted (1) or given back (-1).
    pub fn pinned(&self, gate: Gate, change: i64) {
        self.check(gate, move |slot, ghost| {
            slot.ensure_live(gate, ghost, "pin")?;
            ghost.add(slot.pinned, change);
            let is_released = ghost.get(slot.gate) & slot.bits.released != 0;
            ensure(!is_released, PIN_HOLDS_CLOSE, "a producer is admitted to a quiesced gate")
        });
    }

    pub fn refused_pin(&self, gate: Gate) {
        self.check(gate, move |slot, ghost| {
            ensure(!slot.is_open(gate, ghost), NO_FALSE_REFUSAL, "a pin of an open gate is refused")
        });
    }

    fn won(&self, gate: Gate) {
        self.check(gate, move |slot, ghost| slot.ensure_live(gate, ghost, "request"));
        self.slot(gate).into_iter().for_each(Slot::judge_winner);
    }

    pub fn heard_idle_wake(&self, gate: Gate) {
        reach(outcome::IDLE_WAKE);
        self.won(gate);
        self.check(gate, move |slot, ghost| {
            let is_armed = ghost.get(slot.gate) & slot.bits.armed != 0;
            ensure(is_armed, ONE_DOORBELL, "a producer hears idle-wake while idle is not armed")?;
            let is_first = ghost.get(slot.woken) == 0;
            ensure(is_first, ONE_DOORBELL, "two producers hear idle-wake for one arming")?;
            ghost.set(slot.woken, 1);
            Ok(())
        });
    }

    /// Judges what a request heard. An idle-wake was judged before its ring.
    pub fn heard(&self, gate: Gate, heard: Request) {
        match heard {
            Request::IdleWake => reach(outcome::REQUEST_WON),
            Request::Published | Request::Coalesced => {
                reach(if heard == Request::Published {
                    outcome::REQUEST_WON
                } else {
                    outcome::COALESCED
                });
                self.won(gate);
            }
            Request::Closed | Request::Stale | Request::Invalid => {
                reach(if heard == Request::Closed {
                    outcome::CLOSE_WON
                } else {
                    outcome::STALE_REQUEST
                });
                self.check(gate, move |slot, ghost| slot.turned_away(gate, heard, ghost));
            }
        }
    }

    /// For a seal, arm, commit, bind or begin-close that lost.
    pub fn lost_to_request(&self, gate: Gate) {
        self.check(gate, |slot, ghost| {
            let is_requested = ghost.get(slot.gate) & slot.bits.requested != 0;
            ensure(
                is_requested,
                NO_FALSE_REFUSAL,
                "the call loses although no request is published",
            )
        });
    }
}

impl Slot {
    fn watch(self, access: &Access, ghost: &mut Ghost<'_>) -> Checked {
        let (bits, rising) = (self.bits, access.after & !access.before);
        if access.after & bits.armed == 0 {
            ghost.set(self.woken, 0);
        }
        let loses_request = rising & bits.closed != 0 && access.before & bits.requested != 0;
        let message = "the gate is sealed over a request that was never acknowledged";
        ensure(!loses_request, CLOSE_IS_EXACT, message)?;
        let is_late =
            rising & bits.requested != 0 && access.before & (bits.shut | bits.closed) != 0;
        ensure(!is_late, CLOSE_IS_EXACT, "a gate that is shut or sealed takes a request")?;
        if rising & bits.released == 0 {
            return Ok(());
        }
        let is_empty = ghost.get(self.pinned) == 0 && ghost.get(self.admission) & bits.pins == 0;
        ensure(
            is_empty,
            PIN_HOLDS_CLOSE,
            "the gate is quiesced while an admitted producer is inside",
        )
    }

    fn ensure_live(self, gate: Gate, ghost: &Ghost<'_>, call: &str) -> Checked {
        let life = ghost.get(self.life);
        let message = format_args!("a {call} with the old handle {gate} takes effect on e{life}");
        ensure(life == u64::from(gate.life), STALE_IS_HARMLESS, message)
    }

    fn has_generation(self, gate: Gate, ghost: &Ghost<'_>) -> bool {
        number(ghost.get(self.gate), self.bits.generation) == gate.handle.split().1
    }

    fn is_open(self, gate: Gate, ghost: &Ghost<'_>) -> bool {
        let is_shut = ghost.get(self.gate) & (self.bits.shut | self.bits.closed) != 0;
        self.has_generation(gate, ghost) && !is_shut
    }

    /// Judges a request that won by its own last step on the gate, which may be some steps back.
    fn judge_winner(self) {
        let on_gate = |(op, _): &&(Op, u64)| op.location == Some(self.gate) || op.site == FORGOTTEN;
        let last = earlier_ops(|ops| ops.iter().rfind(on_gate).cloned());
        let Some((op, found)) = last else { fail(CLOSE_IS_EXACT, "a request wins without a step") };
        if op.site == FORGOTTEN {
            // `watch` has judged the step, and a missing mark shows as a lost wake.
            return;
        }
        let left = op.written(found).unwrap_or(found);
        if left & (self.bits.shut | self.bits.closed) != 0 {
            fail(CLOSE_IS_EXACT, "a gate that is shut or sealed takes a request");
        }
        if left & self.bits.requested == 0 {
            fail(CLOSE_IS_EXACT, "a request wins and leaves no mark");
        }
    }

    fn turned_away(self, gate: Gate, heard: Request, ghost: &Ghost<'_>) -> Checked {
        let is_true = match heard {
            Request::Closed => !self.is_open(gate, ghost),
            // Admission moves on to the next generation one step before the gate does.
            Request::Stale => {
                let is_released = ghost.get(self.gate) & self.bits.released != 0;
                is_released || !self.has_generation(gate, ghost)
            }
            _ => false,
        };
        let heard = crate::reply::request(heard);
        ensure(
            is_true,
            CLOSE_IS_EXACT,
            format_args!("a request to the live gate {gate} hears {heard}"),
        )
    }
}
