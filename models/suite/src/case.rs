//! A scenario with all that is needed to build its model again.

use std::sync::Arc;

use corogate_engine::counterexample::{self, Exactness, Replayed, Subject};
use corogate_engine::model::{Interceptor, Model};
use corogate_engine::op::Op;
use corogate_engine::runtime::Builder;
use corogate_harness::{Layout, ScenarioBuilder, Widths};
use corogate_trace::Trace;

use crate::faults::Fault;
use crate::scenarios::{MAX_PRODUCERS, Scenario};
use crate::weakening::Weakening;
use crate::{sources, watchdog};

/// Keys of a trace's parameters.
const WORD_BITS: &str = "word-bits";
const WEAKENED: &str = "weakened";

#[derive(Clone)]
pub struct Case {
    pub scenario: Arc<Scenario>,
    pub producers: usize,
    /// 32 or 64: the core has a form for each.
    pub word_bits: u32,
    pub fault: Option<&'static Fault>,
    pub weakening: Option<Weakening>,
    /// Stands between the core and its atomics, unless the fault or the weakening does.
    pub interceptor: Option<Interceptor>,
}

impl Case {
    /// The sound core on 64-bit words.
    pub fn new(scenario: &Arc<Scenario>, producers: usize) -> Self {
        let scenario = scenario.clone();
        Self { scenario, producers, word_bits: 64, fault: None, weakening: None, interceptor: None }
    }

    /// A fact about the model, for planning. The setup runs the core, so this gives the default if
    /// the core never returns, and leaves that for the check to report.
    pub fn outline<T: Default + Send + 'static>(&self, fact: fn(&Model) -> T) -> T {
        if self.scenario.text.is_some() {
            return fact(&self.model());
        }
        if watchdog::has_timed_out() {
            return T::default();
        }
        let case = self.clone();
        watchdog::guard(move || fact(&case.model())).unwrap_or_default()
    }

    /// The case that a trace was made from, given its scenario. `Err` says what is wrong with it.
    fn of_trace(trace: &Trace, scenario: &Arc<Scenario>) -> Result<Self, String> {
        let producers = trace.parameters.producers.unwrap_or(0);
        if scenario.sizes.is_some() && !(1..=MAX_PRODUCERS).contains(&producers) {
            return Err(format!("its producers must number from 1 to {MAX_PRODUCERS}"));
        }
        let word_bits = match trace.parameters.other.get(WORD_BITS).map(String::as_str) {
            None | Some("64") => 64,
            Some("32") => 32,
            Some(_) => return Err(format!("its {WORD_BITS} must be 32 or 64")),
        };
        let find = |name: &str| Fault::find(name).ok_or(format!("its fault {name:?} is unknown"));
        let fault = trace.fault.as_deref().map(find).transpose()?;
        Ok(Self { word_bits, fault, ..Self::new(scenario, producers) })
    }
}

impl Subject for Case {
    fn model(&self) -> Arc<Model> {
        let generation_bits = self.scenario.generation_bits;
        let mut settings = Widths { word_bits: self.word_bits, generation_bits }.settings();
        let weakening = self.weakening.as_ref().map(Weakening::interceptor);
        settings.interceptor = weakening.or(self.interceptor.clone());
        let plant = self
            .fault
            .map(|fault| |builder: &Builder, layout: &Layout| fault.plant(builder, layout));
        Arc::new(Model::build(settings, |builder| {
            let plant = plant.as_ref().map(|plant| plant as _);
            (self.scenario.build)(&ScenarioBuilder::new(builder, self.producers, plant));
        }))
    }

    fn smaller(&self) -> Vec<Self> {
        (1..self.producers).map(|producers| Self { producers, ..self.clone() }).collect()
    }

    fn known_property(&self) -> Option<&'static str> {
        self.fault.map(|fault| fault.breaks)
    }

    fn editable(&self) -> fn(&Op) -> bool {
        |op| sources::core_file(&op.source.file().replace('\\', "/")).is_some()
    }

    fn label(&self, trace: &mut Trace) {
        trace.scenario = self.scenario.name.clone();
        trace.description = self.scenario.description.clone();
        trace.scenario_text = self.scenario.text.clone();
        trace.fault = self.fault.map(|fault| fault.name.to_owned());
        trace.parameters.producers = self.scenario.sizes.map(|_| self.producers);
        let parameters = &mut trace.parameters.other;
        if self.word_bits != 64 {
            parameters.insert(WORD_BITS.to_owned(), self.word_bits.to_string());
        }
        if let Some(weakening) = &self.weakening {
            parameters.insert(WEAKENED.to_owned(), weakening.to_string());
        }
    }

    fn source(&self, file: &str) -> Option<String> {
        sources::text_of(file).map(str::to_owned)
    }
}

/// The name of the [`Weakening`] that a trace was made with.
pub fn weakening_of(trace: &Trace) -> Option<&str> {
    trace.parameters.other.get(WEAKENED).map(String::as_str)
}

/// The code that a trace is replayed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplayOn {
    /// With the trace's fault or weakening.
    AsRecorded,
    SoundCore,
}

/// Replays a valid trace of `scenario`. `Err` says what is wrong with it.
pub fn replay(trace: &Trace, scenario: &Arc<Scenario>, code: ReplayOn) -> Result<Replayed, String> {
    let mut case = Case::of_trace(trace, scenario)?;
    let mut exactness = Exactness::Exact;
    if code == ReplayOn::AsRecorded {
        case.weakening = weakening_of(trace).map(Weakening::find).transpose()?;
    } else if case.fault.take().is_some() || weakening_of(trace).is_some() {
        exactness = Exactness::Hint;
    }
    counterexample::replay(trace, &case.model(), exactness)
}
