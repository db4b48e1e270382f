//! Files that an earlier release wrote still work.

use std::fs;

use crate::shell::{Shell, data};

/// Traces of version 1, each with the property that it breaks.
const TRACES: [(&str, &str); 7] = [
    ("version-1/actors.json", "destroy-once"),
    ("version-1/liveness.json", "owner-makes-progress"),
    ("version-1/scenario-file.json", "every-thread-ends"),
    ("version-1/sequential.json", "no-lost-wake"),
    ("version-1/shuttle.json", "close-is-exact"),
    ("version-1/weak.json", "no-lost-wake"),
    ("version-1-weakened.json", "no-lost-wake"),
];

#[test]
fn a_trace_of_version_1_opens_still_fails_and_exports() {
    for (name, property) in TRACES {
        let shell = Shell::new();
        fs::copy(data(name), shell.path("old.json")).unwrap();
        shell.run("trace show old.json", 0).says(&format!("Property {property} is violated"));
        assert_eq!(shell.run("trace replay old.json --json", 1).json()["property"], property);
        for format in ["html", "itf", "mermaid"] {
            shell.run(&format!("trace export old.json --format {format}"), 0).says(property);
        }
    }
}

#[test]
fn results_without_a_memory_model_get_that_of_their_engine() {
    let shell = Shell::new();
    fs::copy(data("results-without-memory.json"), shell.path("old.json")).unwrap();
    shell.run("report old.json", 1).says("Property no-lost-wake is violated");
    assert_eq!(shell.run("report old.json --json", 1).column("memory"), ["rc11"]);
    shell.write("other.json", shell.read("old.json").replace("\"loom\"", "\"shuttle\""));
    assert_eq!(shell.run("report other.json --json", 1).column("memory"), ["sc"]);
}
