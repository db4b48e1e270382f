//! From what the user asked for to a list of jobs.

use std::collections::BTreeMap;
use std::sync::Arc;

use corogate_engine::memory::MemoryModel;
use corogate_engine::verdict::Method;
use corogate_suite::check::Report;
use corogate_suite::faults::Fault;
use corogate_suite::plan::Plan;
use corogate_suite::scenario_file::LINEARIZABLE;
use corogate_suite::scenarios::Scenario;
use corogate_trace::Engine;

use super::job::{Job, Work};
use crate::cli::catalog::{ENGINES, Source, Subject, is_liveness};
use crate::cli::exit::Error;
use crate::cli::{catalog, names};

#[derive(Default)]
pub struct Selection {
    pub jobs: Vec<Job>,
    /// What was skipped, and why.
    pub notes: Vec<String>,
    /// The path of each scenario file, by the name of its scenario.
    pub paths: BTreeMap<String, String>,
}

/// With no patterns or no engines, it takes all that apply.
pub fn select(patterns: &[String], engines: &[Engine], plan: &Plan) -> Result<Selection, Error> {
    let fault = plan.fault();
    let is_wanted = |subject: &Subject, engine: Engine| {
        let by_default = fault.is_none_or(|fault| can_show(engine, fault))
            && only_memory(engine).is_none_or(|memory| plan.includes(memory));
        let shows_fault = |fault| scenario_for(fault, engine) == Some(&subject.name);
        (if engines.is_empty() { by_default } else { engines.contains(&engine) })
            && subject.runs_on(engine)
            && (!patterns.is_empty() || fault.is_none_or(shows_fault))
    };
    let subjects = catalog::select(patterns)?;
    let (mut selection, mut skips) = (Selection::default(), Vec::new());
    for subject in &subjects {
        if let Some(path) = &subject.path {
            selection.paths.insert(subject.name.clone(), path.clone());
        }
        for engine in ENGINES.into_iter().filter(|engine| is_wanted(subject, *engine)) {
            match jobs_of(subject, engine, plan) {
                Ok(jobs) => selection.jobs.extend(jobs),
                Err(cause) if engines.contains(&engine) => {
                    return Err(Error(format!("{engine} cannot run {}: {cause}", subject.name)));
                }
                Err(cause) => skips.push((engine, subject.name.as_str(), cause)),
            }
        }
    }
    selection.notes.extend(ENGINES.into_iter().filter_map(|engine| skip_note(engine, &skips)));
    // An engine or a scenario that was asked for by name never drops out unseen.
    let runs = |engine: &Engine| selection.jobs.iter().any(|job| job.blank.engine == *engine);
    if let Some(engine) = engines.iter().find(|engine| !runs(engine)) {
        return Err(Error(match fault.filter(|_| patterns.is_empty()) {
            Some(fault) => format!("{engine} cannot plant the fault {}", fault.name),
            None => format!("{engine} runs none of these scenarios; see `corogate list`"),
        }));
    }
    for subject in subjects.iter().filter(|_| !patterns.is_empty()) {
        let engines: Vec<_> = selection
            .jobs
            .iter()
            .filter(|job| job.blank.scenario == subject.name)
            .map(|job| job.blank.engine)
            .collect();
        if engines.is_empty() {
            if is_named(subject, patterns, &selection.jobs) {
                let notes: String =
                    selection.notes.iter().map(|note| format!("; {note}")).collect();
                return Err(Error(format!("none of these engines runs {}{notes}", subject.name)));
            }
            selection.notes.push(format!("none of these engines runs {}", subject.name));
        }
        if subject.is_file()
            && subject.properties.contains(&LINEARIZABLE)
            && engines.iter().all(|engine| *engine == Engine::Loom)
        {
            let note =
                format!("loom does not check `linearizable`, which {} asks for", subject.name);
            selection.notes.push(note);
        }
        let is_fixed = subject.futures.is_some()
            || subject.model.as_ref().is_some_and(|model| model.sizes.is_none());
        if is_fixed && plan.producers.is_some() {
            let note =
                format!("--producers does not apply to {}: its threads are fixed", subject.name);
            selection.notes.push(note);
        }
    }
    if selection.jobs.is_empty() {
        return Err(Error(format!("nothing to check: {}", selection.notes.join("; "))));
    }
    Ok(selection)
}

/// Whether a pattern asks for `subject`, and for nothing that has a job.
fn is_named(subject: &Subject, patterns: &[String], jobs: &[Job]) -> bool {
    let mut names: Vec<_> = jobs.iter().map(|job| job.blank.scenario.as_str()).collect();
    names.push(&subject.name);
    let is_alone = |pattern: &String| names::matching(pattern, &names) == [subject.name.as_str()];
    subject.is_file() || patterns.iter().any(is_alone)
}

/// One note for all that `engine` skips, given each skipped scenario with its engine and cause.
fn skip_note(engine: Engine, skips: &[(Engine, &str, String)]) -> Option<String> {
    let own: Vec<_> = skips.iter().filter(|skip| skip.0 == engine).collect();
    let ((_, first, cause), others) = own.split_first()?;
    let others: Vec<_> = others.iter().map(|skip| skip.1).collect();
    let also = if others.is_empty() { "" } else { ". It also skips " };
    Some(format!("{engine} skips {first}: {cause}{also}{}", others.join(", ")))
}

/// The model under which all of an engine's checks run, unless it has checks under both.
fn only_memory(engine: Engine) -> Option<MemoryModel> {
    match engine {
        Engine::Stateright => None,
        Engine::Loom | Engine::Graph => Some(MemoryModel::Rc11),
        _ => Some(MemoryModel::Sc),
    }
}

/// Whether `engine` has checks that could show `fault`.
fn can_show(engine: Engine, fault: &Fault) -> bool {
    match engine {
        Engine::Stateright => true,
        _ if is_liveness(fault) => false,
        _ => !fault.needs_weak_memory || only_memory(engine) == Some(MemoryModel::Rc11),
    }
}

/// The scenario in which `engine` has the best chance to show `fault`, if it can plant it.
fn scenario_for(fault: &Fault, engine: Engine) -> Option<&'static str> {
    match engine {
        Engine::Actors => fault.in_actors.map(|flaw| flaw.fault().scenario),
        _ => Some(fault.scenario),
    }
}

fn jobs_of(subject: &Subject, engine: Engine, plan: &Plan) -> Result<Vec<Job>, String> {
    if let Some(only) = only_memory(engine).filter(|memory| !plan.includes(*memory)) {
        return Err(format!("it runs only with `--memory {only}`"));
    }
    if let Some(scenario) = subject.calls {
        return Ok(vec![Job::of_calls(scenario, plan)?]);
    }
    if let Some(scenario) = subject.futures {
        return Ok(vec![Job::of_futures(scenario, plan)?]);
    }
    match (engine, &subject.model, subject.actors) {
        (Engine::Actors, _, Some(scenario)) => Ok(vec![Job::of_actors(scenario, plan)?]),
        (_, Some(scenario), _) => model_jobs(scenario, engine, plan),
        _ => Ok(Vec::new()),
    }
}

fn model_jobs(scenario: &Arc<Scenario>, engine: Engine, plan: &Plan) -> Result<Vec<Job>, String> {
    let checks = plan.checks(scenario, engine)?;
    let jobs = checks.iter().enumerate().map(|(nth, check)| Job {
        work: Work::Model { source: Source::of(scenario), plan: plan.clone(), engine, nth },
        blank: Report::incomplete(check, ""),
        seed: if let Method::Sample { seed, .. } = check.method { Some(seed) } else { None },
    });
    Ok(jobs.collect())
}
