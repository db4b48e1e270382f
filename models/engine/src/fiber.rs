//! The coroutine in which a modelled thread runs.

use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};

pub use corosensei::Yielder;
use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult};

/// As much as std gives a thread. Only the pages that are touched take memory.
const STACK_BYTES: usize = 2 << 20;

thread_local! {
    /// Mapping a stack costs more than most executions do.
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// A coroutine that is resumed with an `In` and suspends itself with an `Out`.
///
/// Dropping one that has finished, or has not started, keeps its stack for the next. Dropping one
/// that is suspended leaks its stack and all on it, and runs none of its code. To free those,
/// first resume it until it ends.
pub struct Fiber<In: 'static, Out: 'static> {
    coroutine: ManuallyDrop<Coroutine<In, Out, (), DefaultStack>>,
}

impl<In, Out> Fiber<In, Out> {
    /// The body starts at the first `resume`, and is given its input.
    pub fn new(body: impl FnOnce(&Yielder<In, Out>, In) + 'static) -> Self {
        Self::with_stack_size(STACK_BYTES, body)
    }

    /// Like `new`, with a stack of at least this many bytes.
    pub fn with_stack_size(
        bytes: usize,
        body: impl FnOnce(&Yielder<In, Out>, In) + 'static,
    ) -> Self {
        let stack = take_stack(bytes.max(STACK_BYTES));
        Self { coroutine: ManuallyDrop::new(Coroutine::with_stack(stack, body)) }
    }

    /// Runs the body until it suspends itself, or gives `None` if it returns. A panic in the body
    /// goes on in the caller.
    #[inline]
    pub fn resume(&mut self, input: In) -> Option<Out> {
        match self.coroutine.resume(input) {
            CoroutineResult::Yield(output) => Some(output),
            CoroutineResult::Return(()) => None,
        }
    }

    /// Whether the body has started and has not ended.
    pub fn is_suspended(&self) -> bool {
        self.coroutine.started() && !self.coroutine.done()
    }

    /// Drops the fiber, and keeps its stack for the next one even if it is suspended. What the
    /// body owned is leaked.
    ///
    /// # Safety
    ///
    /// Nothing may use a pointer into the fiber's stack afterwards.
    pub unsafe fn discard(mut self) {
        if self.is_suspended() {
            // SAFETY: the caller promises that nothing needs the frames that are forgotten.
            unsafe { self.coroutine.force_reset() };
        }
    }
}

impl<In, Out> Drop for Fiber<In, Out> {
    fn drop(&mut self) {
        let is_suspended = self.is_suspended();
        // SAFETY: the field is not used again.
        let mut coroutine = unsafe { ManuallyDrop::take(&mut self.coroutine) };
        if is_suspended {
            return mem::forget(coroutine);
        }
        // This drops a body that never started.
        coroutine.force_unwind();
        let stack = coroutine.into_stack();
        // While the thread ends there is no pool, and the stack is unmapped.
        let _ = SPARE_STACKS.try_with(|spare| spare.borrow_mut().push(stack));
    }
}

fn take_stack(bytes: usize) -> DefaultStack {
    let spare = SPARE_STACKS.with_borrow_mut(|spare| {
        let fits = |stack: &DefaultStack| stack.base().get() - stack.limit().get() > bytes;
        spare.iter().rposition(fits).map(|at| spare.swap_remove(at))
    });
    spare.unwrap_or_else(|| DefaultStack::new(bytes).expect("memory for a thread's stack"))
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;

    #[test]
    fn values_pass_both_ways_and_the_stack_is_used_again() {
        for _ in 0..3 {
            let mut fiber = Fiber::new(|yielder, first: u32| {
                let second = yielder.suspend(first + 1);
                yielder.suspend(first + second);
            });
            assert_eq!([10, 5, 0].map(|input| fiber.resume(input)), [Some(11), Some(15), None]);
        }
        assert_eq!(SPARE_STACKS.with_borrow(Vec::len), 1);
    }

    #[test]
    fn dropping_frees_an_unstarted_body_and_never_unwinds_a_suspended_one() {
        let owned = Rc::new(());
        let fiber = |owned: Rc<()>| {
            Fiber::new(move |yielder, ()| {
                yielder.suspend(());
                drop(owned);
            })
        };
        drop(fiber(owned.clone()));
        assert_eq!(Rc::strong_count(&owned), 1);
        fiber(owned.clone()).resume(());
        assert_eq!(Rc::strong_count(&owned), 2);
    }
}
