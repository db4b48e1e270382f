//! The proof that each memory ordering is needed, or the reason why it stays.

use corogate_trace::Trace;
use serde_json::Value;

use crate::shell::{Ran, Shell, text};

fn rows(ran: &Ran) -> Vec<Value> {
    ran.json()["orderings"].as_array().unwrap().clone()
}

/// CI runs `corogate orderings` on every site.
#[test]
fn a_needed_ordering_has_a_counterexample_that_replays() {
    let shell = Shell::new();
    let rows = rows(&shell.run("orderings --json --out weak gate.request admission.leave", 0));
    let needed: Vec<_> = rows.iter().filter(|row| row["result"] == "needed").collect();
    assert_eq!(needed.len(), 3);
    for row in needed {
        let path = text(&row["trace"]);
        let trace = Trace::read(shell.path(&path)).unwrap();
        assert_eq!(trace.parameters.other["weakened"], text(&row["weakening"]));
        let replayed = shell.run(&format!("trace replay --json {path}"), 1).json();
        assert_eq!(replayed["property"], row["property"]);
        shell.run(&format!("trace replay --no-fault {path}"), 0);
    }
}

#[test]
fn the_table_shows_the_chosen_sites() {
    let shell = Shell::new();
    let ran = shell.run("orderings wfi.check POSTED.PUSH", 0);
    ran.says("core/src/mailbox.rs")
        .says("posted.push Release Relaxed no-lost-wake")
        .says("posted.push (failure) Relaxed - nothing to weaken")
        .says("wfi.check Acquire Relaxed not shown to be needed")
        .says("2 weakenings, 1 with a counterexample, 1 not shown to be needed.");
    assert!(ran.out.lines().all(|line| line.len() <= 80), "{}", ran.out);
    assert_eq!(shell.files("corogate-out"), ["posted.push.Relaxed.json"]);

    let path = "corogate-out/posted.push.Relaxed.json";
    shell.run(&format!("trace replay {path}"), 1).says("with the weakening posted.push:Relaxed");
    let mut other = Trace::read(shell.path(path)).unwrap();
    other.parameters.other.insert("weakened".into(), "posted.push:SeqCst".into());
    other.write(shell.path("other.json")).unwrap();
    shell.run("trace replay other.json", 2).complains("no ordering to weaken");
    shell.run("orderings gate.reqest", 2).complains("nearest: gate.request");
}

#[test]
fn a_run_that_is_cut_short_shows_nothing() {
    let ran = Shell::new().run("orderings commit-sleep --json --max-time 0.001", 3);
    assert_eq!(ran.json()["stopped_by"], "--max-time 0.001");
    let results: Vec<_> = rows(&ran).iter().map(|row| text(&row["result"])).collect();
    assert_eq!(results, ["incomplete"; 2]);
}
