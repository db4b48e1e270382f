//! A user's check, and how it is run.

use std::sync::Arc;
use std::time::Duration;

use corogate_trace::Trace;

use super::local::Notes;
use super::watchdog::Limits;
use super::{Engine, Replay, Report, Setup, audit};
use crate::counterexample::{self, Replayed};
use crate::engines::stateright::Options;
use crate::engines::{self, Control, Searched};
use crate::harness::Stage;
use crate::model::Halt;
use crate::scenarios::{Scenario, Sizes};
use crate::suite::{self, Case, Method};

#[derive(Clone)]
enum Subject {
    Own(Arc<dyn Fn(&mut Setup) + Send + Sync>),
    /// The scenario of a backend.
    Backend(Arc<Scenario>),
}

/// Concurrent code with its properties, ready to be searched.
///
/// [`Check::new`] takes any small algorithm, and [`Check::backend`] a backend of corogate-core.
#[derive(Clone)]
#[must_use = "a check does nothing until it is run"]
pub struct Check {
    name: String,
    subject: Subject,
    engines: Vec<Engine>,
    limits: Limits,
}

impl Check {
    /// A check of the threads that `setup` declares, on [`Engine::stateright`].
    ///
    /// `setup` creates the atomics, and may use them. It runs alone, and more than once.
    ///
    /// ```
    /// use corogate::{AtomicU32, Check, Ordering::Relaxed};
    ///
    /// Check::new("counter", |setup| {
    ///     let count = AtomicU32::new("count", 0);
    ///     setup.identical_threads("adder", 3, move || _ = count.fetch_add(1, Relaxed));
    ///     setup.at_end("no-lost-update", move || count.load(Relaxed) == 3);
    /// })
    /// .assert();
    /// ```
    pub fn new(name: &str, setup: impl Fn(&mut Setup) + Send + Sync + 'static) -> Self {
        let (subject, engines) = (Subject::Own(Arc::new(setup)), vec![Engine::stateright()]);
        Self { name: name.to_owned(), subject, engines, limits: Limits::DEFAULT }
    }

    pub(crate) fn of(scenario: Scenario, engines: &[Engine]) -> Self {
        let name = scenario.name.clone();
        let subject = Subject::Backend(Arc::new(scenario));
        Self { name, subject, engines: engines.to_vec(), limits: Limits::DEFAULT }
    }

    /// Searches with this engine alone.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engines: vec![engine], ..self }
    }

    /// Also searches with this engine, if the earlier ones find nothing.
    pub fn also(mut self, engine: Engine) -> Self {
        self.engines.push(engine);
        self
    }

    /// Cuts each search short after this time. The default is two minutes.
    pub fn time_limit(self, time: Duration) -> Self {
        Self { limits: Limits { time, ..self.limits }, ..self }
    }

    /// Cuts each search short once the process has grown by this many bytes. The default is 1 GiB.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { limits: Limits { memory: bytes, ..self.limits }, ..self }
    }

    /// Searches, and tells how that ended.
    pub fn run(&self) -> Report {
        let mut report = Report::new(&self.name);
        for &Engine(method) in &self.engines {
            let notes = Arc::new(Notes::default());
            let scenario = self.scenario(&notes);
            // Two let one ring overlap with the next. That is too many executions for loom.
            let producers = if matches!(method, Method::Loom { .. }) { 1 } else { 2 };
            let producers = scenario.sizes.map_or(0, |_| producers);
            let check = suite::Check::new(Case::new(&scenario, producers), method);
            let (own_check, own_notes) = (check.clone(), notes.clone());
            let searched =
                self.limits.watch(move |control| search(&own_check, &own_notes, control));
            let assumed = notes.assumed.lock().expect("nothing panics under this lock").clone();
            report.add(
                searched.unwrap_or_else(|why| suite::Report::incomplete(&check, &why)),
                assumed,
            );
            if report.exit_code() != 0 {
                break;
            }
        }
        report
    }

    /// Searches, and prints the report.
    ///
    /// # Panics
    /// With the report and its trace, unless the [exit code](Report::exit_code) is 0.
    #[track_caller]
    pub fn assert(&self) {
        let report = self.run();
        assert!(report.exit_code() == 0, "{report}");
        println!("{report}");
    }

    /// Runs the code through the steps of a trace again, on the calling thread and with no limit,
    /// so that a debugger can follow. [`Trace::write`] and [`Trace::read`] keep a trace in a file.
    ///
    /// ```
    /// use corogate::{AtomicU32, Check, Ordering::Relaxed, Replay};
    ///
    /// let check = Check::new("race", |setup| {
    ///     let word = AtomicU32::new("word", 0);
    ///     setup.thread("writer", move || word.store(1, Relaxed));
    ///     setup.thread("reader", move || assert_eq!(word.load(Relaxed), 0));
    /// });
    /// let report = check.run();
    /// let replay = check.replay(report.trace().expect("the writer can go first"));
    /// assert!(matches!(replay, Replay::StillFails { .. }));
    /// ```
    pub fn replay(&self, trace: &Trace) -> Replay {
        let case = trace.validate().map_err(|invalid| invalid.to_string()).and_then(|()| {
            if trace.scenario != self.name {
                return Err(format!("it is a trace of {:.80?}", trace.scenario));
            }
            counterexample::case_of(trace, &self.scenario(&Arc::default()), false)
        });
        match case.map(|case| counterexample::replay(trace, &case)) {
            Ok(Replayed::StillFails(found)) => {
                Replay::StillFails { property: found.property.to_owned(), reason: found.message }
            }
            Ok(Replayed::Passes) => Replay::NoLongerFails,
            Ok(Replayed::DoesNotFit { step, reason }) => Replay::DoesNotFit { step, reason },
            Err(reason) => Replay::DoesNotFit { step: 1, reason },
        }
    }

    fn scenario(&self, notes: &Arc<Notes>) -> Arc<Scenario> {
        let (setup, notes) = match &self.subject {
            Subject::Own(setup) => (setup.clone(), notes.clone()),
            Subject::Backend(scenario) => return scenario.clone(),
        };
        let build = move |stage: &Stage<'_>| Setup::build(stage, &notes, &*setup);
        let scenario = Scenario::new(&self.name, "", &[], Sizes::LIGHT, build);
        Arc::new(Scenario { sizes: None, ..scenario })
    }
}

impl std::fmt::Debug for Check {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = out.debug_struct("Check");
        fields.field("name", &self.name).field("engines", &self.engines).finish_non_exhaustive()
    }
}

/// As a built-in check is run, but with nothing taken on trust.
fn search(check: &suite::Check, notes: &Notes, control: &Arc<Control>) -> suite::Report {
    if matches!(check.method, Method::Sample { runs: 0, .. }) {
        return suite::Report::incomplete(check, "no schedule was asked for");
    }
    let model = check.case.model();
    let sampled = audit::sample(&model, notes, control);
    let searched = match (check.method, sampled) {
        (_, Some(finding)) if matches!(finding.halt, Halt::Unsearchable(_)) => {
            Searched { finding: Some(finding), ..Searched::default() }
        }
        (Method::Exhaust { granularity, symmetry }, sampled) => {
            let options = Options { granularity, symmetry, reduce: false, workers: 1, audit: true };
            let searched = engines::stateright::search(&model, options, control);
            // A sampled execution folds no loop, so it can fail where the search did not.
            Searched { finding: searched.finding.or(sampled), ..searched }
        }
        _ => check.search(&model, 1, control),
    };
    check.judge(&model, searched, control)
}
