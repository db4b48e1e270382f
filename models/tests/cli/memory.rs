//! Weak memory is the default, and `--memory` chooses.

use serde_json::Value;

use crate::no_verdict::huge;
use crate::scenario_files::with_file;
use crate::shell::{Ran, SMALL, Shell, text};

/// Neither thread sees the other's request, which no interleaving allows.
const STORE_BUFFERING: &str = "register\nregister\nthread a\nrequest e1\nobserve e2\n\
                               thread b\nrequest e2\nobserve e1\n\
                               never observe e2 -> false and observe e1 -> false";

/// Each check as its engine, its memory model and its producers, with equal neighbours merged.
fn rows(ran: &Ran) -> Vec<String> {
    let row = |check: &Value| {
        ["engine", "memory", "producers"].map(|field| text(&check[field])).join(" ")
    };
    let mut rows: Vec<_> = ran.checks().iter().map(row).collect();
    rows.dedup();
    rows
}

#[test]
fn both_models_run_unless_one_is_chosen() {
    let run = |options| rows(&Shell::new().run(&format!("{SMALL} --json {options}"), 0));
    assert_eq!(
        run(""),
        ["stateright sc 1", "stateright rc11 1", "loom rc11 1", "shuttle sc 1", "actors sc 1"]
    );
    assert_eq!(run("--memory rc11"), ["stateright rc11 1", "loom rc11 1"]);
    assert_eq!(run("--memory SC"), ["stateright sc 1", "shuttle sc 1", "actors sc 1"]);
}

#[test]
fn an_engine_of_the_other_model_is_an_error() {
    let shell = Shell::new();
    shell.run(&format!("{SMALL} --engine loom --memory sc"), 2).complains("`--memory rc11`");
    shell.run(&format!("{SMALL} --engine shuttle --memory rc11"), 2).complains("`--memory sc`");
}

#[test]
fn every_profile_searches_each_scenario_with_threads_under_weak_memory() {
    for profile in ["quick", "ci", "deep"] {
        // A limit that is exceeded from the start lists a plan without running it.
        let line = format!("check --profile {profile} --engine stateright --max-time 1e-9 --json");
        let (shell, weak) = (Shell::new(), format!("{line} --memory rc11"));
        assert_eq!(shell.run(&weak, 3).column("scenario"), shell.run(&line, 3).column("scenario"));
    }
}

#[test]
fn a_large_size_is_searched_sequentially_and_a_small_one_weakly() {
    let line = "check request-vs-terminal-close --engine stateright --json";
    let shell = Shell::new();
    let usual = rows(&shell.run(&format!("{line} --memory rc11 --max-time 1e-9"), 3));
    let large = shell.run(&format!("{line} --producers 16"), 0);
    assert_eq!(rows(&large), ["stateright sc 16", &usual[0]]);
    assert_eq!(large.column("verdict"), ["holds"]);
    let insisted = shell.run(&format!("{line} --producers 16 --memory rc11 --max-time 1e-9"), 3);
    assert_eq!(rows(&insisted), ["stateright rc11 16"]);
}

#[test]
fn a_row_names_its_model_on_one_line() {
    let ran = Shell::new().run("check request-vs-terminal-close --producers 2", 0);
    let table = ran.out.lines().skip_while(|line| *line != "request-vs-terminal-close").skip(1);
    let table: Vec<_> = table.take_while(|line| !line.is_empty()).collect();
    for row in &table {
        assert!(row.len() <= 80 && (row.ends_with(", SC") || row.ends_with(", weak")), "{row}");
        assert!(row.contains(" states ") || row.contains(" runs "), "{row}");
    }
    assert!(table.iter().any(|row| row.contains("holds") && row.ends_with("reduced, weak")));
}

#[test]
fn the_last_line_says_how_far_weak_memory_was_checked() {
    for (options, code, line) in [
        ("", 0, "Under weak memory, 1 scenario held, at 1 producer."),
        ("--memory sc", 0, "Weak memory had no exhaustive search."),
        ("--engine loom", 0, "Weak memory had no exhaustive search."),
        (
            "--max-time 1e-9",
            3,
            "Weak memory was not searched to its end; `--memory sc` leaves it out.",
        ),
    ] {
        assert_eq!(Shell::new().run(&format!("{SMALL} {options}"), code).last_line(), line);
    }
}

#[test]
fn a_scenario_file_is_searched_under_weak_memory() {
    let shell = with_file(STORE_BUFFERING);
    shell.run("check it.seq --memory sc", 0);
    let checks = shell.run("check it.seq --engine stateright --json", 1).checks();
    for check in &checks {
        assert_eq!(check["verdict"], if check["memory"] == "sc" { "holds" } else { "violated" });
    }
    shell.run(&format!("trace replay {}", text(&checks.last().unwrap()["trace"])), 1);
}

#[test]
fn a_weak_search_that_does_not_fit_names_the_way_out() {
    let line = "check it.seq --engine stateright --memory rc11 --max-time 0.5 --json";
    let ran = with_file(huge("")).run(line, 3);
    assert_eq!(ran.column("verdict"), ["incomplete"]);
    assert!(ran.column("reason")[0].contains("`--memory sc`"), "{}", ran.out);
}
