//! Finds the successors of a state, with a cache for each worker.
//!
//! Many states differ only in where the other threads are, so a thread's macro steps are mostly
//! known. Most lead to a state that the worker has just met. Turning those away here spares building
//! the state, and spares the shared table a cache miss and a lock, for which the workers would fight.

use rustc_hash::{FxHashMap, FxHashSet};

use super::macro_step::{Footprints, MacroSteps, Reduction};
use super::state::State;

/// Both tables should fit in a core's own cache.
const RECENT_STATES: usize = 1 << 15;
const MACRO_STEPS: usize = 3500;

/// All that one thread's macro steps depend on, if the memory has no views.
#[derive(PartialEq, Eq, Hash)]
struct SuccessorKey {
    memory: u64,
    thread: u64,
    is_first_to_publish: bool,
}

/// The default one turns no state away.
#[derive(Default)]
pub(super) struct Cache {
    recent: RecentStates,
    macro_steps: FxHashMap<SuccessorKey, MacroSteps>,
}

impl Cache {
    /// One that turns away states which it has lately let through.
    pub fn filtering() -> Self {
        Self { recent: RecentStates(vec![0; RECENT_STATES]), ..Self::default() }
    }
}

#[derive(Default)]
struct RecentStates(Vec<u64>);

impl RecentStates {
    /// Returns `false` only if the fingerprint was added before.
    #[inline]
    fn add(&mut self, fingerprint: u64) -> bool {
        let Some(slot) = self.0.get_mut(fingerprint as usize % RECENT_STATES) else { return true };
        std::mem::replace(slot, fingerprint) != fingerprint || fingerprint == 0
    }
}

impl Reduction<'_> {
    /// Offers each successor with the thread that leads there, or `None` in its place if the cache
    /// turns it away. `Err` has places that race and are no switch points yet.
    #[inline]
    pub fn expand(
        self,
        state: &State,
        cache: &mut Cache,
        mut offer: impl FnMut(usize, Option<State>),
    ) -> Result<(), FxHashSet<u64>> {
        let (space, mut others) = (self.space, Footprints::default());
        for thread in self.due_threads(state) {
            let mut check = |own: Footprints| {
                let has_equal = || state.nodes[thread + 1..].contains(&state.nodes[thread]);
                if own.conflict_with(others) || own.conflict_with(own) && has_equal() {
                    let places = self.refine(state);
                    // A thread at the same node with other views may take other steps.
                    if !places.is_empty() {
                        return Err(places);
                    }
                }
                others.add(own);
                Ok(())
            };
            if state.memory.has_views() {
                let MacroSteps { footprints, deltas } = self.macro_steps(state, thread, None);
                check(footprints)?;
                for delta in deltas {
                    let next = space.apply(state, thread, delta);
                    let is_new = next.halt.is_some() || cache.recent.add(next.fingerprint());
                    offer(thread, is_new.then_some(next));
                }
                continue;
            }
            if cache.macro_steps.len() == MACRO_STEPS {
                cache.macro_steps.clear();
            }
            let entry = cache.macro_steps.entry(self.key(state, thread));
            let known = entry.or_insert_with(|| self.macro_steps(state, thread, None));
            check(known.footprints)?;
            for delta in &known.deltas {
                let is_new = delta.halt.is_some()
                    || cache.recent.add(space.next_fingerprint(state, thread, delta));
                offer(thread, is_new.then(|| space.apply(state, thread, delta.clone())));
            }
        }
        Ok(())
    }

    #[inline]
    fn key(self, state: &State, thread: usize) -> SuccessorKey {
        let keys = &self.space.keys;
        SuccessorKey {
            memory: state.memory.digest(),
            thread: keys.key(thread, state.nodes[thread], state.published),
            is_first_to_publish: keys.turns_ahead(thread, state.published) == Some(0),
        }
    }
}
