//! The interrupts of one processor.

use corogate_core::backend::InterruptCalls;

use super::{block, look, sleep};
use crate::Ordering::{AcqRel, Acquire};
use crate::{AtomicU32, Field};

const MASKED: u32 = 1;
const RAISED: Field = Field::number("raised", 1, 15);
const HANDLED: Field = Field::number("handled", 16, 16);

/// The interrupt mask and the WFI instruction of one processor.
///
/// No handler runs while interrupts are masked. At other times the search lets a handler overlap
/// with other code, which includes all that a real processor can do, and more.
#[derive(Clone, Copy, Debug)]
pub struct Interrupts(AtomicU32);

/// Whether no interrupt is pending or being handled.
fn is_quiet(state: u32) -> bool {
    RAISED.of(state.into()) == HANDLED.of(state.into())
}

impl Interrupts {
    /// Unmasked, with none pending.
    #[expect(clippy::new_without_default, reason = "it works only in a check's setup")]
    pub fn new() -> Self {
        let fields = [Field::flag("Masked", MASKED.into()), RAISED, HANDLED];
        Self(AtomicU32::with_fields("interrupts", 0, &fields))
    }

    /// Raises an interrupt, and runs `handler` for it once interrupts are not masked.
    #[track_caller]
    pub fn raise(&self, handler: impl FnOnce()) {
        let mut state = self.0.fetch_add(1 << RAISED.shift, AcqRel) + (1 << RAISED.shift);
        while state & MASKED != 0 && !std::thread::panicking() {
            block("the interrupt mask", self.0, state);
            state = look(self.0);
        }
        handler();
        self.0.fetch_add(1 << HANDLED.shift, AcqRel);
    }

    /// Waits until interrupts are masked or each handler has returned, and gives the state then.
    #[track_caller]
    fn let_handlers_run(&self, mut state: u32) -> u32 {
        while state & MASKED == 0 && !is_quiet(state) && !std::thread::panicking() {
            block("an interrupt handler", self.0, state);
            state = look(self.0);
        }
        state
    }
}

impl InterruptCalls for Interrupts {
    #[track_caller]
    fn mask(&self) {
        let mut state = look(self.0);
        loop {
            state = self.let_handlers_run(state);
            match self.0.compare_exchange(state, state | MASKED, AcqRel, Acquire) {
                Ok(_) => return,
                Err(newer) => state = newer,
            }
        }
    }

    #[track_caller]
    fn wait_for_interrupt(&self) {
        let mut state = look(self.0);
        if is_quiet(state) && sleep("an interrupt", self.0, state) {
            state = look(self.0);
        }
        self.let_handlers_run(state);
    }

    #[track_caller]
    fn unmask(&self) {
        self.let_handlers_run(self.0.fetch_and(!MASKED, AcqRel) & !MASKED);
    }
}
