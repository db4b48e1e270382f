//! The command never says that nothing was found where it did not look.

use crate::scenario_files::{example, with_file};
use crate::shell::{Ran, Shell};

const UNREACHABLE: &str = "register\nthread a\nrequest e1\nreach request e1 -> closed";
const ALWAYS_FAILS: &str = "register\nthread a\nrequest e1 -> closed";

/// A file that no exhaustive search gets to the end of, and then `rest`.
pub fn huge(rest: &str) -> String {
    let threads: String = (1..=8).map(|n| format!("thread p{n}\nnotify w{n} e1 {n}\n")).collect();
    let setup = "wait-open\n".repeat(8);
    format!("register\nbind e1\n{setup}spawn to park w1\n{threads}thread owner\nrun\n{rest}")
}

#[test]
fn shrink_says_when_a_limit_ends_its_search() {
    let shell = with_file(huge(""));
    shell.run("shrink it.seq --max-time 0.5", 3).says("cut short by --max-time 0.5");
    shell.run("shrink it.seq --max-memory 1", 3).says("cut short by --max-memory 1");
}

#[test]
fn shrink_does_not_pass_a_vacuous_file() {
    with_file(UNREACHABLE).run("shrink it.seq", 1).says("is vacuous");
    with_file("register\nthread owner\nrun").run("shrink it.seq", 1).says("unbound");
}

#[test]
fn shrink_finds_a_failure_that_needs_weak_memory() {
    // Neither thread sees the other's request, which no interleaving allows.
    let shell = with_file(
        "register\nregister\nwait-open\nthread a\nrequest e1\nobserve e2\nthread b\nrequest e2\n\
         observe e1\nnever observe e2 -> false and observe e1 -> false",
    );
    shell.run("shrink it.seq --out .", 1).says("forbidden-outcome");
    assert!(!shell.read("it-shrunk.seq").contains("wait-open"));
    shell.run("trace replay it-shrunk.json", 1);
}

#[test]
fn what_is_named_runs_or_is_an_error() {
    let shell = with_file(example("stale-handle"));
    shell.run("check it.seq late-join --engine actors", 2).complains("runs it.seq");
    shell.run("check it.seq late-join --engine loom", 2).complains("runs late-join");
}

#[test]
fn an_outcome_that_no_search_reached_is_no_pass() {
    let shell = with_file(UNREACHABLE);
    for engine in ["loom", "shuttle"] {
        let ran = shell.run(&format!("check it.seq --engine {engine} --junit junit.xml"), 3);
        ran.says("INCOMPLETE").says("No check reached these").says("request e1 -> closed (line 4)");
        let junit = shell.read("junit.xml");
        assert!(junit.contains("not reached: request e1") && junit.contains("<error"), "{junit}");
    }
    shell.write("met.seq", UNREACHABLE.replace("closed", "published"));
    shell.run("check met.seq --engine loom,shuttle", 0);
}

#[test]
fn a_shard_leaves_an_outcome_that_it_missed_to_the_report() {
    let shell = with_file(UNREACHABLE);
    for index in ["1", "2"] {
        let line = format!("check it.seq --engine loom,shuttle --json --shard {index}/2");
        shell.write(index, shell.run(&line, 0).out);
    }
    shell.run("report 1 2", 3).says("No check reached these");
}

#[test]
fn a_file_that_fails_anyway_catches_no_fault() {
    for text in [ALWAYS_FAILS, UNREACHABLE] {
        let ran = with_file(text).run("check it.seq --fault unbind-first --json", 2);
        assert_eq!(ran.complains("fails without the planted fault").json()["fault_caught"], false);
    }
    let shell = with_file(
        "register\nthread p times 2\nrequest e1\n\
         never request e1 -> published and request e1 -> published",
    );
    shell.run("check it.seq --fault double-doorbell", 1).says("was caught");
}

#[test]
fn a_search_that_was_cut_short_has_not_missed_a_fault() {
    let shell = Shell::new();
    let ran = shell.run("check --fault unbind-first --max-time 1e-9 --json", 3);
    assert!(ran.complains("INCOMPLETE").json()["fault_caught"].is_null());
    assert!(!ran.err.contains("missed"), "{}", ran.err);
    let ran = shell.run("fuzz --fault unbind-first --max-time 1e-9", 3);
    assert!(!ran.out.contains("missed"), "{}", ran.out);
}

#[test]
fn the_engines_own_variables_change_nothing() {
    let shell = with_file(example("sleep-handshake"));
    let line = "check it.seq --engine loom,shuttle --json";
    let mut command = shell.command(line);
    for name in ["SHUTTLE_RANDOM_SEED", "LOOM_MAX_PREEMPTIONS", "LOOM_MAX_BRANCHES"] {
        command.env(name, "nonsense");
    }
    let ran = Ran::of(command.output().unwrap(), 0);
    assert_eq!(ran.column("states"), shell.run(line, 0).column("states"));
}

#[test]
fn cheap_checks_go_before_a_search_of_unknown_size() {
    let shell = with_file(huge(""));
    let ran = shell.run("check it.seq --threads 1 --max-memory 45 --json", 3);
    assert_eq!(ran.column("verdict"), ["incomplete", "sampled"]);
}

/// Runs `line` under these options of `ulimit`.
#[cfg(target_os = "linux")]
fn cut_short_under(shell: &Shell, limit: &str, line: &str) -> Ran {
    let script = format!("ulimit {limit}; exec \"$0\" {line}");
    let mut command = std::process::Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_corogate")]).current_dir(shell.path(""));
    command.env_remove("GITHUB_STEP_SUMMARY");
    Ran::of(command.output().unwrap(), 3)
}

#[test]
#[cfg(target_os = "linux")]
fn shrink_says_when_the_system_refuses_memory() {
    let shell = with_file(huge(""));
    // Which is refused first, a stack or a block of the heap, depends on the limit.
    for limit in ["-d 3000", "-d 8000", "-v 60000"] {
        let ran = cut_short_under(&shell, limit, "shrink it.seq --threads 1");
        ran.complains("incomplete:").complains("memory");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_memory_is_named() {
    let shell = with_file(format!("word-bits 64\n{}", huge("")));
    let line = "check it.seq --engine stateright --memory rc11 --threads 1 --json";
    let ran = cut_short_under(&shell, "-d 20000", line);
    assert!(ran.column("reason")[0].starts_with("the search ran out of memory"), "{}", ran.out);
    ran.complains("`--memory sc`");
}

#[test]
fn no_green_report_survives_an_error() {
    let shell = with_file("register\nthread a\nrequest e1");
    for line in ["check absent.seq", "check --producers 0", "report absent.json"] {
        shell.run("check it.seq --engine stateright --junit junit.xml", 0);
        assert!(!shell.read("junit.xml").contains("<error"));
        shell.run(&format!("{line} --junit junit.xml"), 2);
        assert!(shell.read("junit.xml").contains("<error"), "{line}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_witness_or_a_trace_that_is_not_saved_is_an_error() {
    for line in ["check late-join --producers 1 --witnesses out", "orderings posted.push --out out"]
    {
        let shell = Shell::new();
        shell.run(line, 0);
        let path = shell.path("out").join(&shell.files("out")[0]);
        std::fs::remove_file(&path).unwrap();
        std::os::unix::fs::symlink("/dev/full", path).unwrap();
        shell.run(line, 2).complains("No space left");
    }
}
