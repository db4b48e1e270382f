//! Which checks a profile runs.

use std::sync::Arc;

use corogate_engine::memory::MemoryModel::{self, Rc11, Sc};
use corogate_engine::search::{Options, Symmetry};
use corogate_engine::verdict::Method;
use corogate_peers::loom::MAX_THREADS;
use corogate_trace::Engine;
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::check::Check;
use crate::faults::Fault;
use crate::scenarios::{Scenario, Sizes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Profile {
    Quick,
    Ci,
    Deep,
}

impl Profile {
    pub fn of<T: Copy>(self, choices: [T; 3]) -> T {
        choices[self as usize]
    }
}

/// What the user asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub profile: Profile,
    /// One size in place of the profile's.
    pub producers: Option<usize>,
    /// Only the checks under this model.
    pub memory: Option<MemoryModel>,
    /// The first seed. A profile with several counts up from it.
    pub seed: u64,
    /// The name of the fault to plant.
    pub fault: Option<String>,
}

/// For a scenario that fixes its own threads.
const NO_PRODUCERS: Sizes = Sizes { unfused: [0; 3], fused: [0; 3], weak: [0; 3] };
/// loom is a second opinion, and gets no more producers than this.
const LOOM_PRODUCERS: usize = 2;

/// One scenario under one plan.
struct Planner<'a> {
    plan: &'a Plan,
    scenario: &'a Arc<Scenario>,
    sizes: Sizes,
    /// The size that the user, the file or the fault asks for.
    asked: Option<usize>,
}

impl Plan {
    /// What plain `corogate check` runs.
    pub const QUICK: Self =
        Self { profile: Profile::Quick, producers: None, memory: None, seed: 1, fault: None };

    pub fn fault(&self) -> Option<&'static Fault> {
        self.fault.as_deref().and_then(Fault::find)
    }

    /// Whether it has checks under this model.
    pub fn includes(&self, memory: MemoryModel) -> bool {
        self.memory.is_none_or(|only| only == memory)
    }

    /// The checks of one scenario on one engine. `Err` says why the engine cannot run it.
    pub fn checks(&self, scenario: &Arc<Scenario>, engine: Engine) -> Result<Vec<Check>, String> {
        let sizes = scenario.sizes.unwrap_or(NO_PRODUCERS);
        // What a file expects may be true only of the count that it gives.
        let written = scenario.text.as_ref().map(|_| sizes.unfused[0]);
        let shown_by = written.or(self.fault().map(|fault| fault.producers));
        let asked = scenario.sizes.and(self.producers.or(shown_by));
        let planner = Planner { plan: self, scenario, sizes, asked };
        match engine {
            Engine::Stateright => Ok([planner.sequential(), planner.weak()].concat()),
            _ if !scenario.ends => {
                Err("it can run for ever, which only a search of states follows".into())
            }
            Engine::Loom => Ok(vec![planner.loom()?]),
            Engine::Shuttle => Ok(planner.sampled()),
            _ => Err(format!("{engine} does not run models of atomic steps")),
        }
    }
}

impl Planner<'_> {
    fn case(&self, producers: usize, word_bits: u32) -> Case {
        let word_bits = self.scenario.word_bits.unwrap_or(word_bits);
        Case { word_bits, fault: self.plan.fault(), ..Case::new(self.scenario, producers) }
    }

    /// On both widths of word, unless the scenario or a fault needs only one.
    fn on_both_widths(&self, producers: usize, options: Options) -> Vec<Check> {
        let is_one =
            self.scenario.word_bits.is_some() || self.plan.fault.is_some() && self.asked.is_some();
        let widths = if is_one { &[64][..] } else { &[64, 32] };
        let check =
            |bits: &u32| Check::new(self.case(producers, *bits), Method::Exhaustive(options));
        widths.iter().map(check).collect()
    }

    /// With every reduction that the scenario allows.
    fn reduced(&self, producers: usize, word_bits: u32, memory: MemoryModel) -> Check {
        let case = self.case(producers, word_bits);
        let has_promise = case.outline(|model| model.slot_symmetry.is_some());
        let symmetry = if has_promise { Symmetry::Slots } else { Symmetry::Threads };
        Check::new(case, Method::Exhaustive(Options { symmetry, ..Options::reduced(memory) }))
    }

    fn sequential(&self) -> Vec<Check> {
        if !self.plan.includes(Sc) {
            return Vec::new();
        }
        // The smaller size stands on no promise, and on no fusing.
        let unfused = Options { symmetry: Symmetry::Threads, ..Options::unreduced(Sc) };
        let profile = self.plan.profile;
        let (small, large) = (profile.of(self.sizes.unfused), profile.of(self.sizes.fused));
        match self.asked {
            Some(count) if count > small && large != 0 => vec![self.reduced(count, 64, Sc)],
            Some(count) => self.on_both_widths(count, unfused),
            None => {
                let mut checks = self.on_both_widths(small, unfused);
                checks.extend((large > small).then(|| self.reduced(large, 64, Sc)));
                checks
            }
        }
    }

    fn weak(&self) -> Vec<Check> {
        if !self.plan.includes(Rc11) {
            return Vec::new();
        }
        let fitting = self.plan.profile.of(self.sizes.weak);
        // A large size is for the sequential search, unless weak memory was asked for with it.
        let is_insisted = self.plan.memory.is_some() || self.scenario.text.is_some();
        let producers = match self.asked {
            Some(count) if is_insisted => count,
            Some(count) => count.min(fitting),
            None => fitting,
        };
        if self.scenario.text.is_some() {
            return self.on_both_widths(producers, Options::reduced(Rc11));
        }
        let mut checks = vec![self.reduced(producers, 64, Rc11)];
        // The narrow form differs only in how it hands a value over, which few producers show.
        let narrow = producers.min(self.plan.profile.of([1, 1, 2]));
        let is_worth_it = narrow > 0 || self.plan.profile != Profile::Quick;
        if self.asked.is_none() && self.scenario.word_bits.is_none() && is_worth_it {
            checks.push(self.reduced(narrow, 32, Rc11));
        }
        checks
    }

    fn loom(&self) -> Result<Check, String> {
        let threads = |producers| self.case(producers, 64).outline(|model| model.threads.len());
        let wanted = self.asked.unwrap_or(self.sizes.weak[0].min(1));
        let count = threads(wanted);
        if count > MAX_THREADS {
            return Err(format!("loom runs at most {MAX_THREADS} threads, and this takes {count}"));
        }
        let is_file = self.scenario.text.is_some();
        let producers = if is_file { wanted } else { wanted.min(LOOM_PRODUCERS) };
        // Each further thread multiplies the executions, so it costs preemptions.
        let preemptions = match threads(producers) {
            ..=2 if !self.scenario.has_long_executions => 2,
            3 if self.plan.fault.is_some() && !is_file => 2,
            ..MAX_THREADS => 1,
            _ => 0,
        };
        Ok(Check::new(self.case(producers, 64), Method::Loom { preemptions: Some(preemptions) }))
    }

    fn sampled(&self) -> Vec<Check> {
        let Plan { profile, seed, fault, .. } = self.plan;
        let usual = self.scenario.sizes.map_or(0, |_| profile.of([6, 6, 24]));
        let (seeds, runs) = profile.of([(1, 1000), (1, 1000), (8, 5000)]);
        let runs = if fault.is_some() { usize::max(runs, 4000) } else { runs };
        let check = |index: u64| {
            let word_bits = if index.is_multiple_of(2) { 64 } else { 32 };
            let method = Method::Sample { seed: seed.wrapping_add(index), runs };
            Check::new(self.case(self.asked.unwrap_or(usual), word_bits), method)
        };
        (0..seeds).map(check).collect()
    }
}
