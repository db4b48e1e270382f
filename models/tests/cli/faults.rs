//! The proof that the checks can fail.

use corogate_trace::Trace;

use crate::shell::{Ran, Shell, data, text};

/// Each fault's name and the property that it breaks.
fn faults() -> Vec<(String, String)> {
    let listed = Shell::new().run("faults --json", 0).json();
    let faults = listed["faults"].as_array().unwrap();
    assert_eq!(faults.len(), 31);
    faults.iter().map(|fault| (text(&fault["name"]), text(&fault["property"]))).collect()
}

#[test]
fn every_fault_is_caught_by_its_property() {
    let shell = Shell::new();
    let matrix = shell.run("faults --matrix --out fresh --json", 0).json();
    for (index, (name, property)) in faults().into_iter().enumerate() {
        assert_eq!(matrix["faults"][index]["caught"], true, "{name}");
        let trace = Trace::read(shell.path(&format!("fresh/{name}.json"))).unwrap();
        assert_eq!((trace.fault, trace.property), (Some(name), property));
    }
}

#[test]
fn every_kept_trace_fails_with_its_fault_and_passes_without() {
    let (shell, kept) = (Shell::new(), data("faults"));
    for (name, property) in faults() {
        println!("{name}: if the code has changed on purpose, run traces/faults/update.sh");
        let replay = |options: &str, code| {
            let mut command = shell.command(&format!("trace replay --json {options}"));
            Ran::of(command.arg(kept.join(format!("{name}.json"))).output().unwrap(), code)
        };
        assert_eq!(replay("", 1).json()["property"], property);
        replay("--no-fault", 0);
    }
}

#[test]
fn a_trace_points_at_the_fault_and_at_no_bystander() {
    let shell = Shell::new();
    let explain = |fault: &str| {
        let path = shell.trace_of(&format!("check --fault {fault} --engine stateright"));
        let trace = Trace::read(shell.path(&path)).unwrap();
        (trace.summary().unwrap().join("\n"), trace.telling_location().cloned(), trace)
    };
    let (story, ..) = explain("late-hint-wedges-close");
    assert!(story.contains("Race A: producer 1 changes hint"), "{story}");
    let (story, ..) = explain("woken-task-starves");
    assert!(!story.contains("Race"), "{story}");
    for fault in ["woken-task-starves", "no-final-drain"] {
        let (_, line, trace) = explain(fault);
        assert_eq!(line, trace.steps.iter().find(|step| step.faulted).unwrap().location);
    }
}
