//! Which checks a profile runs.

use std::sync::Arc;

use corogate_trace::Engine;

use super::{Case, Check, Method};
use crate::engines::loom::MAX_THREADS;
use crate::engines::stateright::{Granularity, Symmetry};
use crate::faults::Fault;
use crate::scenarios::{Scenario, Sizes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Profile {
    Quick,
    Ci,
    Deep,
}

impl Profile {
    fn of<T: Copy>(self, choices: [T; 3]) -> T {
        choices[self as usize]
    }
}

/// What the user asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub profile: Profile,
    /// One size in place of the profile's.
    pub producers: Option<usize>,
    /// The first seed. A profile with several counts up from it.
    pub seed: u64,
    pub fault: Option<&'static Fault>,
}

/// For a scenario that fixes its own threads.
const NO_PRODUCERS: Sizes = Sizes { unfused: [0; 3], fused: [0; 3], loom: [0; 3] };

impl Plan {
    /// The checks of one scenario on one engine. `Err` says why the engine cannot run it.
    pub fn checks(&self, scenario: &Arc<Scenario>, engine: Engine) -> Result<Vec<Check>, String> {
        let sizes = scenario.sizes.unwrap_or(NO_PRODUCERS);
        // What a file expects may be true only of the count that it gives.
        let written = scenario.text.as_ref().map(|_| sizes.unfused[0]);
        let shown_by = written.or(self.fault.map(|fault| fault.producers));
        let asked = scenario.sizes.and(self.producers.or(shown_by));
        let case = |producers, word_bits| Case {
            word_bits: scenario.word_bits.unwrap_or(word_bits),
            fault: self.fault,
            ..Case::new(scenario, producers)
        };
        let mut checks = match engine {
            Engine::Stateright => Ok(self.exhaustive(sizes, asked, case)),
            Engine::Loom => self.weak(sizes, asked, case),
            Engine::Shuttle => {
                let producers = scenario.sizes.map(|_| self.profile.of([6, 12, 24]));
                Ok(self.sampled(asked.or(producers).unwrap_or(0), case))
            }
            _ => Err(format!("{engine} does not run models of atomic steps")),
        }?;
        checks.dedup_by_key(|check| (check.method, check.case.producers, check.case.word_bits));
        Ok(checks)
    }

    fn exhaustive(
        &self,
        sizes: Sizes,
        asked: Option<usize>,
        case: impl Fn(usize, u32) -> Case,
    ) -> Vec<Check> {
        // The smaller size stands on no promise, and on no fusing.
        let unfused =
            Method::Exhaust { granularity: Granularity::Folded, symmetry: Symmetry::Threads };
        let fused = |case: Case| {
            let has_promise = case.outline(|model| model.slot_symmetry.is_some());
            let symmetry = if has_promise { Symmetry::Slots } else { Symmetry::Threads };
            Check::new(case, Method::Exhaust { granularity: Granularity::Fused, symmetry })
        };
        let (small, large) = (self.profile.of(sizes.unfused), self.profile.of(sizes.fused));
        match asked {
            Some(count) if count > small && large != 0 => vec![fused(case(count, 64))],
            Some(count) if self.fault.is_some() => vec![Check::new(case(count, 64), unfused)],
            Some(count) => [64, 32].map(|bits| Check::new(case(count, bits), unfused)).into(),
            None => {
                let both = [64, 32].map(|bits| Check::new(case(small, bits), unfused));
                both.into_iter().chain((large > small).then(|| fused(case(large, 64)))).collect()
            }
        }
    }

    fn weak(
        &self,
        sizes: Sizes,
        asked: Option<usize>,
        case: impl Fn(usize, u32) -> Case,
    ) -> Result<Vec<Check>, String> {
        let producers = asked.unwrap_or(self.profile.of(sizes.loom));
        let threads = |producers| case(producers, 64).outline(|model| model.threads.len());
        if threads(producers) > MAX_THREADS {
            let threads = threads(producers);
            return Err(format!(
                "loom runs at most {MAX_THREADS} threads, and this takes {threads}"
            ));
        }
        let check = |producers, bits| {
            // Each further thread multiplies the executions, so it costs preemptions.
            let bounds = match threads(producers) {
                ..=2 => [2, 3, 4],
                3 if asked.is_some() || producers <= sizes.loom[0] => [2, 2, 3],
                _ => [1, 1, 2],
            };
            let case = case(producers, bits);
            let bound =
                usize::saturating_sub(self.profile.of(bounds), case.scenario.spared_preemptions);
            // Only the built-in sizes of the shorter profiles are known to fit.
            let is_untried = self.producers.is_some()
                || case.scenario.text.is_some()
                || self.profile == Profile::Deep;
            let max_executions = is_untried.then(|| self.profile.of([20_000, 200_000, 400_000]));
            let method = Method::Loom { preemptions: Some(bound.max(1)) };
            Check { max_executions, ..Check::new(case, method) }
        };
        let mut checks = vec![check(producers, 64)];
        if self.profile != Profile::Quick && self.fault.is_none() {
            let fewest = asked.unwrap_or(sizes.loom[0]);
            checks.extend([check(fewest, 64), check(fewest, 32)]);
        }
        Ok(checks)
    }

    fn sampled(&self, producers: usize, case: impl Fn(usize, u32) -> Case) -> Vec<Check> {
        let (seeds, runs) = self.profile.of([(1, 1000), (2, 4000), (8, 5000)]);
        let runs = if self.fault.is_some() { usize::max(runs, 4000) } else { runs };
        let check = |index: u64| {
            let word_bits = if index.is_multiple_of(2) { 64 } else { 32 };
            Check::new(
                case(producers, word_bits),
                Method::Sample { seed: self.seed.wrapping_add(index), runs },
            )
        };
        (0..seeds).map(check).collect()
    }
}
