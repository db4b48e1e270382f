//! For scenarios in which a thread must not miss a Relaxed write, because of the core's orderings.

use corogate_core::atomics::Atomic;
use corogate_core::atomics::Ordering::Relaxed;
use corogate_engine::model::ensure;
use corogate_engine::op::LocationId;
use corogate_engine::runtime::{Builder, call, event};
use corogate_harness::Word;

/// An atomic flag that one thread sets, and that another may read at any time. Neither orders.
#[derive(Clone, Copy)]
pub(super) struct Flag {
    word: Word,
    name: &'static str,
}

impl Flag {
    pub fn new(name: &'static str) -> Self {
        Self { word: Word::new(name, &[], 0), name }
    }

    pub fn set(self) {
        let set = || self.word.store("flag.set", 1, Relaxed);
        call(format_args!("set {}", self.name), set, |()| "".into());
    }

    pub fn is_seen(self) -> bool {
        let read = || self.word.load("flag.read", Relaxed);
        call(format_args!("read {}", self.name), read, u64::to_string) == 1
    }
}

/// Two things that threads report, of which only one may happen in an execution.
#[derive(Clone, Copy)]
pub(super) struct Conflict {
    reports: LocationId,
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
