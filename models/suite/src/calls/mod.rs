//! The `calls` engine: the real core beside the reference spec, on one thread, in whole calls.
//!
//! The other engines try every interleaving of a few programs. This one tries many programs, and so
//! catches what is wrong without a race.

mod dispatcher;
mod in_flight;
mod orders;
mod search;
mod sequence;

use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_engine::model::{Checked, Violation};
use corogate_engine::runtime::catch;
use corogate_harness::property::*;
use corogate_trace::{Call, Engine, Step, Thread, Trace};
use search::{CallLog, Search};

use crate::watchdog;

pub struct Scenario {
    pub name: &'static str,
    pub description: &'static str,
    pub properties: &'static [&'static str],
    /// Whether it draws its cases from a seed. If not, it tries all up to a bound.
    pub is_sampled: bool,
    /// The widest word that it uses.
    pub word_bits: u32,
    /// That bound, or the number of cases, in the quick, ci and deep profiles.
    pub sizes: [u64; 3],
    /// Returns a case that fails, as text.
    search: fn(&Search) -> Option<String>,
    /// Plays one case. `Err` if the text is none.
    play: fn(&str, &CallLog) -> Result<Checked, String>,
}

pub static ALL: [Scenario; 5] = [
    Scenario {
        name: "call-orders",
        description: "Every order of a few calls, legal or out of turn, from each stage of a life.",
        properties: &[MATCHES_SPEC, REFUSAL_IS_PURE, NO_FALSE_REFUSAL, DESTROY_ONCE],
        is_sampled: false,
        word_bits: 64,
        sizes: [3, 4, 6],
        search: orders::search,
        play: sequence::play,
    },
    Scenario {
        name: "call-walks",
        description: "Long sequences of calls that fill, reuse and wear out small tables.",
        properties: &[MATCHES_SPEC, STALE_IS_HARMLESS, ONE_OUTCOME, REFUSAL_IS_PURE],
        is_sampled: true,
        word_bits: 64,
        sizes: [3000, 20_000, 200_000],
        search: sequence::search,
        play: sequence::play,
    },
    Scenario {
        name: "crowds",
        description: "Waves of tasks, posts, wakes, pins and gates, around each power of two.",
        properties: &[MATCHES_SPEC, NO_LOST_WAKE, ONE_OUTCOME, PIN_HOLDS_CLOSE],
        is_sampled: true,
        word_bits: 64,
        sizes: [1 << 11, 1 << 13, 1 << 16],
        search: sequence::search_crowds,
        play: sequence::play,
    },
    Scenario {
        name: "crowds-in-flight",
        description: "Hundreds of producers stop in the middle of a post while the owner closes.",
        properties: &[ONE_OUTCOME, NO_TOUCH_AFTER_RELEASE, NO_FALSE_REFUSAL, DESTROY_ONCE],
        is_sampled: true,
        word_bits: 32,
        sizes: [1 << 10, 1 << 11, 1 << 12],
        search: in_flight::search,
        play: in_flight::play,
    },
    Scenario {
        name: "dispatcher-runs",
        description: "The dispatcher on any budget, with two sources of a user's and a rival.",
        properties: &[MATCHES_SPEC],
        is_sampled: true,
        word_bits: 32,
        sizes: [2000, 20_000, 200_000],
        search: dispatcher::search,
        play: dispatcher::play,
    },
];

pub fn find(name: &str) -> Option<&'static Scenario> {
    ALL.iter().find(|scenario| scenario.name == name)
}

/// `Err` if `work` never returns, or panics between two calls, as when the tables are made.
fn guarded<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Violation> {
    watchdog::guard(|| catch(work))?
}

impl Scenario {
    /// The trace of a case that fails, if there is one. `Err` if that case does not fail again.
    pub fn check(
        &'static self,
        size: u64,
        seed: u64,
        budget: &Arc<Budget>,
    ) -> Result<Option<Trace>, String> {
        let search = Arc::new(Search::new(size, seed, budget));
        let searcher = search.clone();
        let found = guarded(move || (self.search)(&searcher));
        let Some(text) = found.unwrap_or_else(|_| Some(search.current())) else {
            return Ok(None);
        };
        let log = Arc::new(CallLog::default());
        let violation = self.play_guarded(&text, &log)?.err();
        let violation =
            violation.ok_or("the core is not deterministic: it failed and then passed")?;
        let calls = log.calls();
        Ok(Some(Trace {
            seed: self.is_sampled.then_some(seed),
            ..self.trace(text, calls, violation)
        }))
    }

    /// Plays a trace's case again. `Err` says what is wrong with the trace.
    pub fn replay(&'static self, trace: &Trace) -> Result<Checked, String> {
        let text = trace.scenario_text.as_deref().ok_or("it has no scenario_text")?;
        self.play_guarded(text, &Arc::default())
    }

    fn play_guarded(&'static self, text: &str, log: &Arc<CallLog>) -> Result<Checked, String> {
        let (text, log) = (text.to_owned(), log.clone());
        guarded(move || (self.play)(&text, &log)).unwrap_or_else(|broken| Ok(Err(broken)))
    }

    /// A row without a result is a plain step.
    fn trace(&self, text: String, rows: Vec<Call>, violation: Violation) -> Trace {
        let (mut calls, mut steps) = (Vec::new(), Vec::new());
        for row in rows {
            let call = row.result.is_some().then_some(calls.len());
            steps.push(Step { call, text: Some(row.label.clone()), ..Step::default() });
            calls.extend(call.map(|_| row));
        }
        Trace {
            scenario: self.name.to_owned(),
            description: self.description.to_owned(),
            engine: Engine::Calls,
            scenario_text: Some(text),
            property: violation.property.to_owned(),
            message: violation.message,
            threads: vec![Thread { name: "caller".to_owned(), ..Thread::default() }],
            steps,
            calls,
            ..Trace::default()
        }
    }
}
