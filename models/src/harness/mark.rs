//! Stand-ins for plain memory, which only the core's own orderings can order.

use corogate_core::atomics::Atomic;
use corogate_core::atomics::Ordering::Relaxed;

use crate::model::{Builder, Word, WordId, call, ensure, event};

/// A word that one thread writes once. Both the write and the reads are Relaxed.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    word: Word,
    name: &'static str,
}

impl Mark {
    pub fn new(name: &'static str) -> Self {
        Self { word: Word::new(name, 0, &[], 32, 0), name }
    }

    pub fn write(self) {
        let write = || self.word.store("mark.write", 1, Relaxed);
        call(format_args!("write {}", self.name), write, |()| "".into());
    }

    pub fn is_seen(self) -> bool {
        let read = || self.word.load("mark.read", Relaxed);
        call(format_args!("read {}", self.name), read, u64::to_string) == 1
    }

    /// Breaks `property` if the write has happened, and nothing orders it before this read.
    pub fn expect_ordered(self, property: &'static str, message: &'static str) {
        let (word, seen) = (self.word.0, u64::from(self.is_seen()));
        event(move |ghost| ensure(ghost.get(word) == seen, property, message));
    }
}

/// Two things that threads report, of which only one may happen in an execution.
#[derive(Clone, Copy)]
pub(crate) struct Conflict {
    reports: WordId,
    property: &'static str,
    message: &'static str,
}

impl Conflict {
    pub fn new(builder: &Builder, property: &'static str, message: &'static str) -> Self {
        Self { reports: builder.ghost("conflict"), property, message }
    }

    pub fn report_if(self, has_happened: bool) {
        if has_happened {
            event(move |ghost| {
                ghost.add(self.reports, 1);
                ensure(ghost.get(self.reports) < 2, self.property, self.message)
            });
        }
    }
}
