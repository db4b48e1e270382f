//! What `run`, `fuzz` and `shrink` print, save and return.

mod planted;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use corogate_seq::command::{Session, Status};
use corogate_seq::fuzz::{Campaign, Coverage, check_input};
use corogate_seq::lang::Script;
use corogate_seq::play::{CoreSide, MakeCore};
use planted::{Fault, GenerationUnchecked};
use tempfile::TempDir;

/// Returns the exit code, and both streams with the folder's name taken out.
fn session(
    folder: &TempDir,
    core: MakeCore<'_>,
    command: impl FnOnce(&mut Session<'_>, &Path) -> std::io::Result<Status>,
) -> (u8, String, String) {
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let status = command(&mut Session { core, ..Session::new(&mut out, &mut err) }, folder.path());
    let prefix = folder.path().join("").display().to_string();
    let text = |bytes| String::from_utf8(bytes).unwrap().replace(&prefix, "");
    (status.unwrap().code(), text(out), text(err))
}

fn file(folder: &TempDir, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    path
}

fn run(content: &str) -> (u8, String, String) {
    let folder = TempDir::new().unwrap();
    let path = file(&folder, "a.seq", content);
    session(&folder, &CoreSide::shipped, |session, _| session.run(&[path]))
}

#[test]
fn run_prints_the_results_that_are_not_written() {
    let (code, out, err) = run("register -> e1\nrequest e1\nseal e1");
    let wanted = "request e1               -> published\n\
                  seal e1                  -> refused  # a request is published or idle is armed\n\
                  # a.seq: ok, 3 calls\n";
    assert_eq!((code, &*out, &*err), (0, wanted, ""));
}

#[test]
fn a_mismatch_shows_the_line_and_all_three_results() {
    let (code, out, _) = run("register -> e1\n\nrequest e1 -> closed|stale");
    let wanted = "a.seq:3: request e1\n  expected: closed|stale\n  core:     published\n  spec:     published\n";
    assert_eq!((code, &*out), (1, wanted));
}

#[test]
fn a_full_table_names_its_capacity() {
    let eight = "register\n".repeat(8);
    for rest in ["register", "register -> e9", "register -> refused\nbind e9"] {
        let (_, out, err) = run(&format!("{eight}{rest}"));
        assert!((out + &err).contains("the capacity is 8, which `capacity executors N`"), "{rest}");
    }
}

#[test]
fn run_goes_on_after_a_bad_file_and_exits_2() {
    let folder = TempDir::new().unwrap();
    let files = [
        file(&folder, "typo.seq", "pol"),
        folder.path().join("missing.seq"),
        file(&folder, "name.seq", "bind e1"),
        file(&folder, "good.seq", "register -> e1"),
    ];
    let (code, out, err) = session(&folder, &CoreSide::shipped, |session, _| session.run(&files));
    assert_eq!((code, &*out), (2, "# good.seq: ok, 1 call\n"));
    let starts =
        ["typo.seq:1:1: expected a call", "missing.seq: cannot read", "name.seq:1:6: unknown name"];
    assert_eq!(err.lines().count(), starts.len());
    for (line, start) in err.lines().zip(starts) {
        assert!(line.starts_with(&format!("error: {start}")), "{line}");
    }
}

#[test]
fn a_long_file_with_many_live_tasks_plays() {
    let tasks = 1..=30_000;
    let spawns: String = tasks.clone().map(|n| format!("spawn -> t{n} f{n}\n")).collect();
    let slice = |n| {
        format!(
            "next -> check-resume f{n}\nchecked f{n} not-done -> resume f{n}\npoll -> refused\nresumed f{n} suspend -> park t{n}\n"
        )
    };
    let text =
        format!("register -> e1\nbind e1 -> ok\n{spawns}{}", tasks.map(slice).collect::<String>());
    assert_eq!(run(&text), (0, "# a.seq: ok, 150002 calls\n".to_owned(), String::new()));
}

#[test]
fn fuzz_saves_a_finding_that_replays() {
    let (folder, faulty) = (TempDir::new().unwrap(), &GenerationUnchecked::core);
    let (code, out, _) = session(&folder, faulty, |session, path| {
        session.fuzz(&Campaign::default(), &path.join("o"))
    });
    assert_eq!(code, 1);
    assert!(out.contains("# Replay: corogate run o/fuzz-0.seq\n"), "{out}");
    let saved = [folder.path().join("o/fuzz-0.seq")];
    assert_eq!(session(&folder, faulty, |session, _| session.run(&saved)).0, 1);
    assert_eq!(session(&folder, &CoreSide::shipped, |session, _| session.run(&saved)).0, 0);
}

#[test]
fn a_finding_that_cannot_be_saved_is_still_printed() {
    let folder = TempDir::new().unwrap();
    let in_the_way = file(&folder, "o", "");
    let (code, out, err) = session(&folder, &GenerationUnchecked::core, |session, _| {
        session.fuzz(&Campaign::default(), &in_the_way)
    });
    assert_eq!(code, 2);
    assert!(out.contains("wait-open") && err.contains("cannot save the finding"), "{out}{err}");
}

#[test]
fn fuzz_exits_3_only_if_the_time_cuts_the_runs_short() {
    let folder = TempDir::new().unwrap();
    for (runs, seconds, wanted) in [(Some(1), 0, 3), (None, 0, 3), (None, 1, 0)] {
        let max_time = Some(Duration::from_secs(seconds));
        let campaign = Campaign { runs, max_time, ..Campaign::default() };
        let (code, out, _) =
            session(&folder, &CoreSide::shipped, |session, path| session.fuzz(&campaign, path));
        assert_eq!(code, wanted);
        assert!(seconds > 0 || out.contains("not reached: destroyed -> terminal-close"), "{out}");
    }
}

#[test]
fn a_stopped_budget_ends_a_campaign_and_a_shrink() {
    let folder = TempDir::new().unwrap();
    let wrong = file(&folder, "a.seq", "spawn\nregister -> e2");
    let (code, out, _) = session(&folder, &CoreSide::shipped, |session, path| {
        session.budget.stop("SIGINT");
        assert_eq!(session.fuzz(&Campaign::default(), path)?, Status::CutShort);
        session.shrink(&wrong, path)
    });
    assert_eq!(code, 1);
    for part in [" 0 runs", "incomplete: interrupted", "Cut short by SIGINT", "shrunk to 2 calls"] {
        assert!(out.contains(part), "{out}");
    }
}

#[test]
fn shrink_reads_a_raw_crash_file() {
    let (folder, faulty) = (TempDir::new().unwrap(), &GenerationUnchecked::core);
    let fails = |(generator, bytes): &(_, Vec<u8>)| {
        check_input(*generator, bytes, faulty, &mut Coverage::new(&[])).is_err()
    };
    let crash = file(
        &folder,
        "crash-1f",
        (0..).map(|run| Campaign::default().input(run)).find(fails).unwrap().1,
    );

    assert_eq!(
        session(&folder, &CoreSide::shipped, |session, path| session.shrink(&crash, path)).0,
        0
    );
    assert_eq!(session(&folder, faulty, |session, path| session.shrink(&crash, path)).0, 1);
    assert!(Script::read(&folder.path().join("crash-1f-shrunk.seq")).unwrap().lines.len() <= 12);
}

#[test]
fn shrink_keeps_a_wrong_written_result() {
    let folder = TempDir::new().unwrap();
    let text =
        "register\nspawn\nregister\npin e2\narm-idle e2\nrequest e1\nrequest e2 -> published\npoll";
    let wrong = file(&folder, "a.seq", text);
    assert_eq!(
        session(&folder, &CoreSide::shipped, |session, path| session.shrink(&wrong, path)).0,
        1
    );
    let shrunk = Script::read(&folder.path().join("a-shrunk.seq")).unwrap();
    let wanted =
        Script::parse(b"register -> e1\narm-idle e1 -> ok\nrequest e1 -> published").unwrap();
    assert_eq!(shrunk.to_string(), wanted.to_string());
}

#[test]
fn shrink_does_not_take_a_typo_for_a_crash_file() {
    let folder = TempDir::new().unwrap();
    for path in [
        file(&folder, "a.seq", "pol"),
        file(&folder, "a.txt", "register\npol"),
        file(&folder, "empty", ""),
    ] {
        assert_eq!(
            session(&folder, &CoreSide::shipped, |session, out| session.shrink(&path, out)).0,
            2
        );
    }
}
