//! A scenario with all that is needed to build its model again.

use std::sync::Arc;

use crate::faults::Fault;
use crate::harness::Stage;
use crate::model::{Interceptor, Model, Settings};
use crate::orderings::Weakening;
use crate::scenarios::Scenario;
use crate::watchdog;

#[derive(Clone)]
pub(crate) struct Case {
    pub scenario: Arc<Scenario>,
    pub producers: usize,
    /// 32 or 64: the core has a form for each.
    pub word_bits: u32,
    /// See [`Stage::endless`].
    pub endless: bool,
    pub fault: Option<&'static Fault>,
    pub weakening: Option<Weakening>,
    /// Stands between the core and its atomics, unless the fault or the weakening does.
    pub interceptor: Option<Interceptor>,
}

impl Case {
    /// The most producers in any check.
    pub const MAX_PRODUCERS: usize = 64;

    /// The sound core on 64-bit words.
    pub fn new(scenario: &Arc<Scenario>, producers: usize) -> Self {
        let scenario = scenario.clone();
        Self {
            scenario,
            producers,
            word_bits: 64,
            endless: true,
            fault: None,
            weakening: None,
            interceptor: None,
        }
    }

    /// A fact about the model, for planning. The setup runs the core, so this gives the default if
    /// the core never returns, and leaves that for the check to report.
    pub fn outline<T: Default + Send + 'static>(&self, fact: fn(&Model) -> T) -> T {
        if self.scenario.text.is_some() {
            return fact(&self.model());
        }
        if watchdog::has_barked() {
            return T::default();
        }
        let case = self.clone();
        watchdog::guard(move || fact(&case.model())).unwrap_or_default()
    }

    pub fn model(&self) -> Arc<Model> {
        let weakening = self.weakening.as_ref().map(Weakening::interceptor);
        let settings = Settings {
            word_bits: self.word_bits,
            generation_bits: self.scenario.generation_bits,
            interceptor: weakening.or(self.interceptor.clone()),
            outcomes: Vec::new(),
        };
        Arc::new(Model::build(settings, |builder| {
            (self.scenario.build)(&Stage::new(builder, self.producers, self.endless, self.fault));
        }))
    }
}
