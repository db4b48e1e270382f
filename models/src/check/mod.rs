//! A user's check, and how it is run.

mod backend;
mod engine;
mod limits;
mod report;
mod subject;

use std::sync::Arc;
use std::time::Duration;

use corogate_check::Setup;
use corogate_engine::budget::Budget;
use corogate_engine::counterexample::{self, Exactness, Replayed, Subject as _};
use corogate_engine::memory::MemoryModel;
use corogate_engine::result::SearchResult;
use corogate_engine::sample;
use corogate_engine::verdict::{Judgement, Method};
use corogate_trace::Trace;
pub use engine::Engine;
pub use report::{Replay, Report};

use self::limits::Limits;
use self::report::Search;
use self::subject::{Code, Subject};

/// Concurrent code with its properties, ready to be searched.
///
/// [`Check::new`] takes any small algorithm, and [`Check::backend`] a backend of corogate-core.
#[derive(Clone)]
#[must_use = "a check does nothing until it is run"]
pub struct Check {
    subject: Subject,
    engines: Vec<Engine>,
    memory: MemoryModel,
    limits: Limits,
}

impl Check {
    /// A check of the threads that `setup` declares, on [`Engine::stateright`] under weak memory.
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
        Self::of(name, Code::Own(Arc::new(setup)))
    }

    fn of(name: &str, code: Code) -> Self {
        Self {
            subject: Subject { name: name.to_owned(), code },
            engines: vec![Engine::stateright()],
            memory: MemoryModel::Rc11,
            limits: Limits::DEFAULT,
        }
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

    /// The memory model of [`Engine::stateright`]. [`MemoryModel::Sc`] makes a search smaller, and
    /// tests orderings only as far as they protect a [`Cell`](crate::Cell).
    pub fn memory(self, memory: MemoryModel) -> Self {
        Self { memory, ..self }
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
        let mut report = Report::new(&self.subject.name);
        for engine in &self.engines {
            let method = engine.method(self.memory);
            let subject = self.subject.sized_for(method);
            let searched = self.limits.watch(move |budget| search(&subject, method, budget));
            report.add(searched.unwrap_or_else(|why| Search::incomplete(method, why)));
            if report.has_failed() {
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
        let replay = || {
            trace.validate().map_err(|invalid| invalid.to_string())?;
            counterexample::replay(trace, &self.subject.of_trace(trace)?.model(), Exactness::Exact)
        };
        match replay() {
            Ok(Replayed::StillFails(found)) => {
                Replay::StillFails { property: found.property.to_owned(), reason: found.message }
            }
            Ok(Replayed::Passes) => Replay::NoLongerFails,
            Ok(Replayed::DoesNotFit { step, reason }) => Replay::DoesNotFit { step, reason },
            Err(reason) => Replay::DoesNotFit { step: 1, reason },
        }
    }
}

impl std::fmt::Debug for Check {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = out.debug_struct("Check");
        fields.field("name", &self.subject.name).field("engines", &self.engines);
        fields.field("memory", &self.memory).finish_non_exhaustive()
    }
}

fn search(subject: &Subject, method: Method, budget: &Arc<Budget>) -> Search {
    if matches!(method, Method::Sample { runs: 0, .. }) {
        return Search::incomplete(method, "no schedule was asked for".to_owned());
    }
    let model = subject.model();
    let result = match sample::audit(&model, budget) {
        Some(found) => SearchResult { counterexample: Some(found), size: 1, ..Default::default() },
        None => engine::search(&model, method, budget),
    };
    let (states, stop) = (result.size, result.cut_short.clone());
    let judgement = Judgement::of(subject, &model, method, result, budget);
    match corogate_check::stray_use(&model) {
        Some(why) => Search::incomplete(method, why),
        None => Search { method, judgement, states, stop, bounds: model.bounds() },
    }
}
