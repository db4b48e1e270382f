//! Checks that gate and wait calls are linearizable against the reference spec.
//!
//! A call lasts from its first atomic step to its last. The check keeps every [`Guess`] at the
//! spec's state that explains the results so far, and fails when a result leaves none. A set of
//! guesses is kept in a table, and a ghost word holds its digest, so every engine can follow it.

mod guess;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use corogate_seq::lang::{Call, InputError, Reply};
use corogate_seq::play::SpecSide;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Builder, Checked, Ghost, WordId, ensure, event};
use guess::Guess;

const LINEARIZABLE: &str = "linearizable";
/// The guesses grow with the factorial of the calls that overlap.
const MAX_THREADS: usize = 6;
/// In place of a digest: no guesses are kept any more, or no call is about to begin.
const NOTHING: u64 = 0;

#[derive(Default)]
struct Tables {
    sets: FxHashMap<u64, Arc<[Guess]>>,
    calls: FxHashMap<u64, Call>,
}

#[derive(Clone)]
pub(super) struct Linearizer {
    tables: Arc<Mutex<Tables>>,
    /// Ghost words with digests: the guesses, and each thread's call until its first step.
    guesses: WordId,
    announced: Arc<[WordId]>,
}

fn digest(value: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

pub(super) fn check_size(threads: usize) -> Result<(), InputError> {
    let message = format!("`linearizable` takes at most {MAX_THREADS} threads, not {threads}");
    (threads <= MAX_THREADS).then_some(()).ok_or(InputError::new(message))
}

impl Linearizer {
    /// For after the setup, which left the spec as `spec`.
    pub fn new(builder: &Builder, spec: SpecSide, threads: usize) -> Result<Self, InputError> {
        check_size(threads)?;
        let words = builder.words();
        let linearizer = Self {
            tables: Arc::default(),
            guesses: builder.ghost("guesses"),
            announced: (0..threads).map(|_| builder.ghost("announced")).collect(),
        };
        let (first, word) = (linearizer.keep(vec![Guess::new(spec, threads)]), linearizer.guesses);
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

    /// Runs `make`, which makes `call` or else gives None.
    pub fn around(
        &self,
        thread: usize,
        call: Call,
        make: &mut dyn FnMut() -> Option<Reply>,
    ) -> Option<Reply> {
        let (word, key) = (self.announced[thread], digest(&call) | 1);
        self.tables().calls.insert(key, call);
        event(move |ghost| {
            ghost.set(word, key);
            Ok(())
        });
        let (reply, this) = (make(), self.clone());
        event(move |ghost| match reply {
            Some(reply) => this.end(thread, (call, reply), ghost),
            None => {
                ghost.set(word, NOTHING);
                Ok(())
            }
        });
        reply
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, guesses: Vec<Guess>) -> u64 {
        let key = guesses.iter().map(digest).fold(0, u64::wrapping_add) | 1;
        self.tables().sets.entry(key).or_insert_with(|| guesses.into());
        key
    }

    fn current(&self, ghost: &Ghost<'_>) -> Option<Arc<[Guess]>> {
        self.tables().sets.get(&ghost.get(self.guesses)).cloned()
    }

    fn begin(&self, thread: usize, ghost: &mut Ghost<'_>) {
        let key = ghost.get(self.announced[thread]);
        if key == NOTHING {
            return;
        }
        ghost.set(self.announced[thread], NOTHING);
        let call = self.tables().calls[&key];
        // Under weak memory there is no one order of steps to hold the results against.
        let kept = self.current(ghost).filter(|_| guess::follows(call) && ghost.is_sequential());
        let begun = kept.map(|all| all.iter().map(|guess| guess.begun(thread, call)).collect());
        ghost.set(self.guesses, begun.map_or(NOTHING, |begun| self.keep(begun)));
    }

    fn end(&self, thread: usize, (call, reply): (Call, Reply), ghost: &mut Ghost<'_>) -> Checked {
        // A call that has no atomic step begins only now.
        self.begin(thread, ghost);
        let Some(guesses) = self.current(ghost) else { return Ok(()) };
        let (mut open, mut seen) = (guesses.to_vec(), FxHashSet::default());
        let (mut left, mut allowed) = (FxHashSet::default(), Vec::new());
        while let Some(guess) = open.pop() {
            match guess.result(thread) {
                // What other calls do after this one has ended can be guessed when they end.
                Some(result) if result.admits(reply) => _ = left.insert(guess.ended(thread)),
                Some(result) => allowed.push(format!("`{}`", result.reply)),
                None => open.extend(guess.successors().filter(|next| seen.insert(digest(next)))),
            }
        }
        allowed.sort();
        allowed.dedup();
        let allowed = allowed.join(" or ");
        let message = format_args!(
            "`{call}` gives `{reply}`, but in every order of the calls the spec gives {allowed}"
        );
        ensure(!left.is_empty(), LINEARIZABLE, message)?;
        ghost.set(self.guesses, self.keep(left.into_iter().collect()));
        Ok(())
    }
}
