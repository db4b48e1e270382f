//! Checks that all calls are linearizable against the reference spec.
//!
//! A call lasts from its first atomic step to its last. The check keeps every [`Linearization`]
//! that explains the results so far, and fails when a result leaves none. Each set of them is kept
//! in a table, and a ghost word holds its digest, so every engine can follow it.

mod linearization;
mod table;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use corogate_engine::model::{Checked, Ghost, Violation};
use corogate_engine::op::LocationId;
use corogate_engine::runtime::{Builder, event};
use corogate_harness::scripted::{Answer, Refusal};
use corogate_seq::lang::{Call, InputError, Reply};
use corogate_seq::play::SpecSide;
use linearization::Linearization;
use rustc_hash::FxHashMap;
use table::{Digest, Table, digest};

pub const LINEARIZABLE: &str = "linearizable";
/// The linearizations grow with the factorial of the calls that overlap.
const MAX_THREADS: usize = 6;
/// In place of a digest: no linearizations are kept any more, or no call is about to begin.
const NOTHING: u64 = 0;

#[derive(Default)]
struct Tables {
    linearizations: Table,
    calls: FxHashMap<Digest, Call>,
}

#[derive(Clone)]
pub(super) struct Linearizer {
    tables: Arc<Mutex<Tables>>,
    /// Ghost words with digests: the linearizations, and each thread's call until its first step.
    linearizations: LocationId,
    announced: Arc<[LocationId]>,
}

pub(super) fn check_size(threads: usize) -> Result<(), InputError> {
    let message = format!("`linearizable` takes at most {MAX_THREADS} threads, not {threads}");
    (threads <= MAX_THREADS).then_some(()).ok_or(InputError::new(message))
}

impl Linearizer {
    /// For after the setup, which left the spec as `spec`.
    pub fn new(builder: &Builder, spec: SpecSide, threads: usize) -> Result<Self, InputError> {
        check_size(threads)?;
        let words = builder.locations();
        let linearizer = Self {
            tables: Arc::default(),
            linearizations: builder.ghost("linearizations"),
            announced: (0..threads).map(|_| builder.ghost("announced")).collect(),
        };
        let first = linearizer.tables().linearizations.start(Linearization::new(spec, threads));
        let word = linearizer.linearizations;
        event(move |ghost| {
            ghost.set(word, first);
            Ok(())
        });
        let watcher = linearizer.clone();
        builder.watch(words.into_iter().map(|(word, _)| word), move |access, ghost| {
            watcher.begin(access.thread, ghost);
            Ok(())
        });
        Ok(linearizer)
    }

    /// Runs `make`, which makes `call`.
    pub fn around(&self, thread: usize, call: Call, make: &mut dyn FnMut() -> Answer) -> Answer {
        let (word, key) = (self.announced[thread], digest(&call));
        self.tables().calls.insert(key, call);
        event(move |ghost| {
            ghost.set(word, key);
            Ok(())
        });
        let (answer, this) = (make(), self.clone());
        event(move |ghost| {
            if matches!(answer, Err(Refusal::NotMade(_))) {
                ghost.set(word, NOTHING);
                return Ok(());
            }
            this.end(thread, (call, answer.unwrap_or(Reply::REFUSED)), ghost)
        });
        answer
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn begin(&self, thread: usize, ghost: &mut Ghost<'_>) {
        let key = ghost.get(self.announced[thread]);
        if key == NOTHING {
            return;
        }
        ghost.set(self.announced[thread], NOTHING);
        let set = ghost.get(self.linearizations);
        // Under weak memory there is no one order of steps to hold the results against.
        if set == NOTHING || !ghost.is_sequential() {
            ghost.set(self.linearizations, NOTHING);
            return;
        }
        let tables = &mut *self.tables();
        ghost
            .set(self.linearizations, tables.linearizations.begin(set, thread, tables.calls[&key]));
    }

    fn end(&self, thread: usize, (call, reply): (Call, Reply), ghost: &mut Ghost<'_>) -> Checked {
        // A call that has no atomic step begins only now.
        self.begin(thread, ghost);
        let set = ghost.get(self.linearizations);
        if set == NOTHING {
            return Ok(());
        }
        let left = self.tables().linearizations.end(set, thread, reply).map_err(|allowed| {
            let allowed: Vec<_> = allowed.iter().map(|reply| format!("`{reply}`")).collect();
            let message = format!(
                "`{call}` gives `{reply}`, but in every order of the calls the spec gives {}",
                allowed.join(" or ")
            );
            Violation { property: LINEARIZABLE, message }
        })?;
        ghost.set(self.linearizations, left);
        Ok(())
    }
}
