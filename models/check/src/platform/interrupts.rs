//! The interrupts of one processor.

use std::sync::Arc;
use std::sync::atomic::Ordering::AcqRel;

use corogate_core::atomics::Field;
use corogate_core::backend::InterruptCalls;
use corogate_engine::model::{Ghost, NO_DEADLOCK, ensure};
use corogate_engine::op::{Effect, Op, Transition};
use corogate_engine::runtime::{self, Ban, WaitLoop};

use super::{KernelState, LOOK};

const MASKED: u64 = 1;
/// A handler has masked, so no other starts or gets into a masked section of its own.
const MASKED_IN_HANDLER: u64 = 2;
const ANY_MASK: u64 = MASKED | MASKED_IN_HANDLER;
/// The interrupts that have been raised, and whose handlers have not returned.
const ACTIVE: Field = Field::number("active", 2, 14);
const HANDLED: Field = Field::number("handled", 16, 16);
const FIELDS: [Field; 4] = [
    Field::flag("Masked", MASKED),
    Field::flag("MaskedInHandler", MASKED_IN_HANDLER),
    ACTIVE,
    HANDLED,
];

const IN_HANDLER: &str = "an interrupt handler";

static RAISE: Transition =
    Transition { name: "raise", apply: |state, _| state + (1 << ACTIVE.shift) };
static RETURN: Transition = Transition {
    name: "return",
    apply: |state, _| state - (1 << ACTIVE.shift) + (1 << HANDLED.shift),
};
/// Its argument is the mask's bit. It does nothing while [`may_mask`] says no.
static MASK: Transition = Transition {
    name: "mask",
    apply: |state, bit| if may_mask(state, bit) { state | bit } else { state },
};
static UNMASK: Transition = Transition { name: "unmask", apply: |state, bit| state & !bit };

/// Whether the interrupted code can run: no handler is under way, or about to start.
fn is_resumed(state: u64) -> bool {
    state & MASKED != 0 || ACTIVE.of(state) == 0
}

fn may_mask(state: u64, bit: u64) -> bool {
    if bit == MASKED { is_resumed(state) } else { state & MASKED_IN_HANDLER == 0 }
}

/// The interrupt mask and the WFI instruction of one processor.
///
/// No handler starts while interrupts are masked. At other times the search lets a handler overlap
/// with other code, which includes all that a real processor can do, and more. But the code that it
/// interrupted cannot run until it returns, so a handler that has to wait breaks `no-deadlock`.
#[derive(Clone, Copy, Debug)]
pub struct Interrupts(KernelState);

impl Interrupts {
    /// Unmasked, with none pending.
    #[expect(clippy::new_without_default, reason = "it works only in a check's setup")]
    #[track_caller]
    pub fn new() -> Self {
        Self(KernelState::new("interrupts", &FIELDS))
    }

    /// Raises an interrupt, and runs `handler` for it once interrupts are not masked.
    #[track_caller]
    pub fn raise(&self, handler: impl FnOnce()) {
        if self.0.apply(&RAISE, 0, AcqRel) & ANY_MASK != 0 {
            self.repeat("the interrupt mask", &LOOK, 0, |state| state & ANY_MASK == 0);
        }
        let location = self.0.0.id;
        let judge = move |ghost: &Ghost<'_>, what: &str| {
            // It may be waiting for another handler, which a real processor would have finished.
            let is_alone = ACTIVE.of(ghost.get(location)) == 1;
            let message = format_args!(
                "an interrupt handler waits on {what}, and the code that it interrupted cannot run"
            );
            ensure(!is_alone, NO_DEADLOCK, message)
        };
        runtime::banning_waits(Ban { name: IN_HANDLER, judge: Arc::new(judge) }, handler);
        self.0.apply(&RETURN, 0, AcqRel);
    }

    /// Waits until the interrupted code can run.
    #[track_caller]
    fn let_handlers_run(&self, state: u64) {
        if !is_resumed(state) {
            self.repeat(IN_HANDLER, &LOOK, 0, is_resumed);
        }
    }

    /// Waits on `what`, by repeating a transition until it finds a state that `is_ready`.
    #[track_caller]
    fn repeat(
        &self,
        what: &'static str,
        transition: &'static Transition,
        argument: u64,
        is_ready: impl Fn(u64) -> bool,
    ) {
        let location = self.0.0;
        location.expect_own_model();
        let op =
            Op::new(Effect::Apply(transition, argument), Some(location.id), location.name, AcqRel);
        WaitLoop { what, stuck: None }.until(|| is_ready(runtime::issue(op.clone())));
    }
}

fn mask_bit() -> u64 {
    if runtime::ban_in_force(IN_HANDLER) { MASKED_IN_HANDLER } else { MASKED }
}

impl InterruptCalls for Interrupts {
    #[track_caller]
    fn mask(&self) {
        let bit = mask_bit();
        self.repeat(IN_HANDLER, &MASK, bit, |state| may_mask(state, bit));
    }

    #[track_caller]
    fn wait_for_interrupt(&self) {
        let mut state = self.0.look(AcqRel);
        if ACTIVE.of(state) == 0 && !self.0.returns_early() {
            self.0.block("an interrupt", u64::MAX, state);
            state = self.0.look(AcqRel);
        }
        self.let_handlers_run(state);
    }

    #[track_caller]
    fn unmask(&self) {
        let bit = mask_bit();
        let state = self.0.apply(&UNMASK, bit, AcqRel) & !bit;
        if bit == MASKED {
            self.let_handlers_run(state);
        }
    }
}
