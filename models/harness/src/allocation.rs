//! Memory that the owner frees.

use corogate_engine::model::{Checked, Ghost, ensure};
use corogate_engine::op::LocationId;
use corogate_engine::runtime::{Builder, event, touch};

use crate::property::NO_TOUCH_AFTER_RELEASE;

/// Some words that are freed together. No access to one may come after that, and under weak memory
/// each must happen before it.
#[derive(Clone, Copy)]
pub(crate) struct Allocation {
    /// A ghost location.
    is_freed: LocationId,
    /// Each access reads it, and the free writes it.
    cell: LocationId,
    touched_late: &'static str,
}

impl Allocation {
    pub fn new(
        builder: &Builder,
        name: &str,
        words: Vec<LocationId>,
        touched_late: &'static str,
    ) -> Self {
        let unordered = format!("nothing orders a producer's use of {name} before the free");
        let allocation = Self {
            is_freed: builder.ghost("freed"),
            cell: builder.protected(name, NO_TOUCH_AFTER_RELEASE, &unordered),
            touched_late,
        };
        builder.watch(words.clone(), move |_, ghost| allocation.ensure_live(ghost));
        builder.allocate_in(allocation.cell, words);
        allocation
    }

    fn ensure_live(self, ghost: &Ghost<'_>) -> Checked {
        ensure(ghost.get(self.is_freed) == 0, NO_TOUCH_AFTER_RELEASE, self.touched_late)
    }

    /// For a use that may touch none of its words.
    pub fn expect_live(self) {
        event(move |ghost| self.ensure_live(ghost));
    }

    #[track_caller]
    pub fn free(self) {
        touch(self.cell, true);
        self.set_freed(true);
    }

    /// Starts its next life.
    pub fn renew(self) {
        self.set_freed(false);
    }

    fn set_freed(self, is_freed: bool) {
        event(move |ghost| {
            ghost.set(self.is_freed, is_freed.into());
            Ok(())
        });
    }
}
