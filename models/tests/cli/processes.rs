//! Limits, signals and crashes. `/proc` shows the workers.

use std::io::Read;
use std::process::{Child, Command};
use std::time::Duration;
use std::{fs, thread};

use crate::shell::{Ran, Shell};

/// A search that would take hours.
const ENDLESS: &str =
    "check whole-life --engine stateright --memory sc --producers 30 --json --junit junit.xml";

fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let mut looks =
        (0..3000).map(|_| look().ok_or_else(|| thread::sleep(Duration::from_millis(20))));
    looks.find_map(Result::ok).unwrap_or_else(|| panic!("gave up waiting until {what}"))
}

/// The parent of a process that has not ended.
fn parent_of(process: u32) -> Option<u32> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|state| *state != "Z").and(fields.next())?.parse().ok()
}

/// Waits for a worker that has got its order, which is when it starts more threads.
fn worker_of(parent: &Child) -> u32 {
    let is_busy =
        |id: &u32| fs::read_dir(format!("/proc/{id}/task")).is_ok_and(|it| it.count() > 2);
    eventually("a worker runs", || {
        let names = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.file_name());
        let processes = names.filter_map(|name| name.to_str()?.parse().ok());
        processes.filter(|id| parent_of(*id) == Some(parent.id())).find(is_busy)
    })
}

fn signal(name: &str, process: u32) {
    let sent = Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).status();
    assert!(sent.unwrap().success());
}

#[track_caller]
fn assert_incomplete(shell: &Shell, ran: &Ran, reason: &str) {
    assert_eq!(ran.column("verdict"), ["incomplete"]);
    assert!(ran.column("reason").iter().all(|it| it.contains(reason)), "{}", ran.out);
    let xml = shell.read("junit.xml");
    let xml = roxmltree::Document::parse(&xml).unwrap();
    let error = xml.descendants().find(|node| node.has_tag_name("error")).unwrap();
    assert_eq!(error.attribute("type"), Some("incomplete"));
}

#[test]
fn a_signal_ends_the_run_with_a_report_and_no_worker() {
    for (name, reason) in [("INT", "Ctrl-C"), ("TERM", "SIGTERM")] {
        let shell = Shell::new();
        let parent = shell.command(ENDLESS).spawn().unwrap();
        let worker = worker_of(&parent);
        signal(name, parent.id());
        assert_incomplete(&shell, &Ran::of(parent.wait_with_output().unwrap(), 3), reason);
        assert_eq!(parent_of(worker), None);
    }
}

#[test]
fn a_signal_ends_the_fuzzer_with_its_totals() {
    let shell = Shell::new();
    let mut fuzzer = shell.command("fuzz --max-time 1000 --threads 1").spawn().unwrap();
    // Its first line comes after the handlers are in place.
    fuzzer.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    signal("INT", fuzzer.id());
    Ran::of(fuzzer.wait_with_output().unwrap(), 3).says("calls compared").says("incomplete");
}

#[test]
fn a_worker_that_does_not_answer_is_killed() {
    let shell = Shell::new();
    let parent = shell.command(ENDLESS).spawn().unwrap();
    let worker = worker_of(&parent);
    signal("STOP", worker);
    signal("INT", parent.id());
    assert_incomplete(&shell, &Ran::of(parent.wait_with_output().unwrap(), 3), "Ctrl-C");
    assert_eq!(parent_of(worker), None);
}

#[test]
fn a_worker_dies_with_its_parent() {
    let shell = Shell::new();
    let mut parent = shell.command(ENDLESS).spawn().unwrap();
    let worker = worker_of(&parent);
    parent.kill().unwrap();
    parent.wait().unwrap();
    eventually("the worker is gone", || parent_of(worker).is_none().then_some(()));
}

#[test]
fn a_crashed_engine_is_incomplete() {
    for name in ["ABRT", "KILL"] {
        let shell = Shell::new();
        let parent = shell.command(ENDLESS).spawn().unwrap();
        signal(name, worker_of(&parent));
        let ran = Ran::of(parent.wait_with_output().unwrap(), 3);
        assert_incomplete(&shell, &ran, "the engine crashed");
    }
}

#[test]
fn the_checks_after_a_crash_still_run() {
    let shell = Shell::new();
    let line = "check whole-life late-join --engine stateright,actors --memory sc --producers 5 \
                --threads 1 --json";
    let parent = shell.command(line).spawn().unwrap();
    signal("KILL", worker_of(&parent));
    let ran = Ran::of(parent.wait_with_output().unwrap(), 3);
    assert_eq!(ran.column("verdict"), ["incomplete", "holds"]);
}

#[test]
fn time_is_limited() {
    let shell = Shell::new();
    assert_incomplete(
        &shell,
        &shell.run(&format!("{ENDLESS} --max-time 0.5"), 3),
        "--max-time 0.5",
    );
}

#[test]
fn memory_is_summed_over_the_workers() {
    // Each of these workers stays far below the limit for minutes.
    let line =
        "check --engine shuttle --profile deep --threads 24 --max-memory 80 --max-time 60 --json";
    let ran = Shell::new().run(line, 3);
    assert_eq!(ran.json()["stopped_by"], "--max-memory 80");
    assert_eq!(ran.column("reason")[0], "cut short by --max-memory 80");
}

#[test]
fn a_log_gets_a_heartbeat() {
    let ran = Shell::new().run(&format!("{ENDLESS} --threads 1 --max-time 7"), 3);
    assert!(!ran.complains("0/1 checks").complains("MiB: whole-life").err.contains(['\r', '\x1b']));
}
