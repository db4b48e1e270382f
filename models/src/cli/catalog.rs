//! Every scenario that the command knows, whichever engines run it.

use std::path::Path;
use std::sync::Arc;

use corogate_harness::property::{OWNER_MAKES_PROGRESS, POSTED_IS_DELIVERED};
use corogate_suite::faults::Fault;
use corogate_suite::scenarios::Scenario;
use corogate_suite::{calls, scenario_file, scenarios};
use corogate_trace::Engine;
use serde::{Deserialize, Serialize};

use super::exit::Error;
use super::{names, scenario_path};

/// The engines that `check` runs, in the order of its output.
pub(super) const ENGINES: [Engine; 6] = [
    Engine::Stateright,
    Engine::Loom,
    Engine::Shuttle,
    Engine::Actors,
    Engine::Calls,
    Engine::Graph,
];

/// Those that can plant a fault.
pub(super) const FAULT_ENGINES: [Engine; 4] =
    [Engine::Stateright, Engine::Loom, Engine::Shuttle, Engine::Actors];

/// A scenario under one name: a model of atomic steps, an actor model, or both; or else a
/// comparison with the spec, or a program on the futures layer.
#[derive(Clone)]
pub(super) struct Subject {
    pub name: String,
    pub description: String,
    pub properties: Vec<&'static str>,
    pub model: Option<Arc<Scenario>>,
    pub actors: Option<&'static corogate_actors::Scenario>,
    pub calls: Option<&'static calls::Scenario>,
    pub futures: Option<&'static corogate_futures::Scenario>,
    /// For a scenario file.
    pub path: Option<String>,
}

impl Subject {
    pub fn of(scenario: Arc<Scenario>) -> Self {
        Self {
            name: scenario.name.clone(),
            description: scenario.description.clone(),
            properties: scenario.properties.clone(),
            model: Some(scenario),
            actors: None,
            calls: None,
            futures: None,
            path: None,
        }
    }

    pub fn is_file(&self) -> bool {
        self.path.is_some()
    }

    pub fn runs_on(&self, engine: Engine) -> bool {
        match engine {
            Engine::Actors => self.actors.is_some(),
            Engine::Calls => self.calls.is_some(),
            Engine::Graph => self.futures.is_some(),
            Engine::Stateright => self.model.is_some(),
            _ => self.model.as_ref().is_some_and(|model| model.ends),
        }
    }

    pub fn engines(&self) -> Vec<Engine> {
        ENGINES.into_iter().filter(|engine| self.runs_on(*engine)).collect()
    }
}

pub(super) fn all() -> Vec<Subject> {
    // These come first because they fail soonest, which `--fail-fast` makes use of.
    let compared = calls::ALL.iter().map(|calls| Subject {
        name: calls.name.to_owned(),
        description: calls.description.to_owned(),
        properties: calls.properties.to_vec(),
        model: None,
        actors: None,
        calls: Some(calls),
        futures: None,
        path: None,
    });
    let modelled = scenarios::all().into_iter().map(Subject::of);
    let mut subjects: Vec<_> = compared.chain(modelled).collect();
    for actors in corogate_actors::scenarios() {
        match subjects.iter_mut().find(|subject| subject.name == actors.name) {
            Some(subject) => subject.actors = Some(actors),
            None => subjects.push(Subject {
                name: actors.name.to_owned(),
                description: actors.description.to_owned(),
                properties: actors.properties(),
                model: None,
                actors: Some(actors),
                calls: None,
                futures: None,
                path: None,
            }),
        }
    }
    subjects.extend(corogate_futures::scenarios().map(|futures| Subject {
        name: futures.name.to_owned(),
        description: futures.description.to_owned(),
        properties: futures.properties.to_vec(),
        model: None,
        actors: None,
        calls: None,
        futures: Some(futures),
        path: None,
    }));
    subjects
}

/// Those that any pattern matches, each once and in the catalog's order. No pattern means all.
pub(super) fn select(patterns: &[String]) -> Result<Vec<Subject>, Error> {
    let subjects = all();
    let known: Vec<_> = subjects.iter().map(|subject| subject.name.as_str()).collect();
    let mut chosen = Vec::new();
    let (files, names): (Vec<_>, Vec<_>) =
        patterns.iter().partition(|pattern| means_file(pattern, &known));
    for pattern in names {
        match names::matching(pattern, &known) {
            found if found.is_empty() => {
                return Err(names::unknown("scenario", pattern, &known, "list"));
            }
            found => chosen.extend(found),
        }
    }
    let is_chosen = |subject: &&Subject| patterns.is_empty() || chosen.contains(&&*subject.name);
    Ok(subjects.iter().filter(is_chosen).cloned().chain(read_files(&files)?).collect())
}

/// One subject for each file, however often it is named.
fn read_files(patterns: &[&String]) -> Result<Vec<Subject>, Error> {
    let mut paths = Vec::new();
    for path in patterns.iter().map(Path::new) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    let scenarios = scenario_file::read_all(&paths)?;
    let subject = |(scenario, path)| Subject {
        path: Some(scenario_path::relative(path)),
        ..Subject::of(scenario)
    };
    Ok(scenarios.into_iter().zip(paths).map(subject).collect())
}

/// A file that happens to have a pattern's name counts only if it is a scenario, or if the
/// pattern matches nothing else.
fn means_file(pattern: &str, built_in: &[&str]) -> bool {
    let path = Path::new(pattern);
    if scenario_file::is_path(pattern) {
        return true;
    }
    if !path.is_file() || built_in.contains(&pattern) {
        return false;
    }
    scenario_file::is_scenario(path) || names::matching(pattern, built_in).is_empty()
}

/// Whether it takes a search for fair cycles to show `fault`.
pub(super) fn is_liveness(fault: &Fault) -> bool {
    matches!(fault.breaks, POSTED_IS_DELIVERED | OWNER_MAKES_PROGRESS)
}

/// What a worker process or a replay needs to build a scenario again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Source {
    pub name: String,
    /// See [`Scenario::text`].
    pub text: Option<String>,
}

impl Source {
    pub fn of(scenario: &Scenario) -> Self {
        Self { name: scenario.name.clone(), text: scenario.text.clone() }
    }

    pub fn build(&self) -> Result<Arc<Scenario>, String> {
        if let Some(text) = &self.text {
            let scenario = scenario_file::parse(&self.name, text.as_bytes());
            return scenario.map_err(|error| format!("its scenario is wrong: {error}"));
        }
        let built_in = scenarios::find(&self.name);
        built_in.ok_or_else(|| format!("this corogate has no scenario {:.80?}", self.name))
    }
}
