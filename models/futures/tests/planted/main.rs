//! Turns on each planted bug, and expects its scenario to catch it with a trace that replays.

#[expect(dead_code, reason = "the build script reads the other fields")]
mod bugs;

use corogate_engine::budget::Budget;
use corogate_engine::counterexample::Replayed;
use corogate_futures::planted::switch_on;
use corogate_trace::{TextOptions, Trace};

/// The switch is the whole process's, so this is one test.
#[test]
fn every_planted_bug_is_caught() {
    let mut missed = Vec::new();
    for (index, bug) in bugs::ALL.iter().enumerate() {
        match catch(index, bug) {
            Ok(executions) => println!("{}: caught in execution {executions}", bug.name),
            Err(cause) => missed.push(format!("{} on {}: {cause}", bug.name, bug.scenario)),
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

fn catch(index: usize, bug: &bugs::Bug) -> Result<u64, Box<dyn std::error::Error>> {
    let scenario = corogate_futures::find(bug.scenario).ok_or("there is no such scenario")?;
    switch_on(Some(index));
    let checked = scenario.check(scenario.sizes[0], &Budget::default());
    let trace = checked.trace.ok_or(format!("the verdict is `{}`", checked.verdict))?;
    if trace.property != bug.property {
        return Err(format!("it breaks {}: {}", trace.property, trace.message).into());
    }

    let file = format!("{}/{}.json", env!("CARGO_TARGET_TMPDIR"), bug.name);
    trace.write(&file)?;
    let trace = Trace::read(&file)?;
    trace.to_text(&TextOptions::default())?;
    let mut lines = trace.steps.iter().filter_map(|step| step.location.as_ref());
    if let Some(line) = lines.find(|line| !trace.sources.contains_key(&line.file)) {
        return Err(format!("its trace lacks the source of {line}").into());
    }

    match scenario.replay(&trace)? {
        Replayed::StillFails(found) if found.property == bug.property => {}
        other => return Err(format!("its replay ends as {other:?}").into()),
    }
    switch_on(None);
    if let Replayed::StillFails(found) = scenario.replay(&trace)? {
        return Err(format!("its replay fails without the bug: {}", found.message).into());
    }
    Ok(checked.executions)
}
