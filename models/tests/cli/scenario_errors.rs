//! Files that cannot be checked.

use crate::scenario_files::{example, with_file};
use crate::shell::{FAULTY, Shell};

/// The message, with its line wrapping undone.
#[track_caller]
fn error_of(shell: &Shell, arguments: &str) -> String {
    shell.run(arguments, 2).err.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn an_error_names_its_place_and_its_cause() {
    let many = |line: &str, count| format!("register;thread owner;{}", line.repeat(count));
    for (text, place, cause) in [
        ("register;thraed p;request e1", "2:1", "did you mean `thread`?"),
        ("register;thread p time 2;request e1", "2:10", "did you mean `times`?"),
        ("register;thread p:;request e1", "2:8", "did you mean `p`?"),
        ("register;thread p times 0;request e1", "2:16", "a number from 1 to 64"),
        ("register;thread p;\trequest e1 -> publishd", "3:16", "did you mean `published`?"),
        ("spawn to yeild;thread owner;run", "1:10", "did you mean `yield`?"),
        ("spawn to yield than yield;thread owner;run", "1:16", "did you mean `then`?"),
        ("spawn to park w1;thread owner;run", "1:10", "unknown name `w1`"),
        (
            "register;thread owner;register;thread p;request e2",
            "5:9",
            "only the names of the setup",
        ),
        ("capacity executors 1;register;register;thread p;pin e2", "5:5", "the newest is `e1`"),
        ("register;thread p;seal e1", "3:1", "put it under `thread owner`"),
        ("register;thread p;unpin e1", "3:1", "only its own pin"),
        ("register;thread p;thread q;pin e1", "2:1", "has no call"),
        ("register;thread p;pin e1;thread P;pin e1", "4:8", "line 2 already has"),
        ("thread owner times 2;poll", "1:14", "there is one owner"),
        ("register;thread p times 2;pin e1;thread q times 2", "4:10", "only one thread"),
        ("register -> e2;thread p;pin e1", "1:1", "gives `e1`, not `e2`"),
        ("register;arm-idle e1;commit-sleep e1;block;thread p;request e1", "4:1", "runs alone"),
        ("thread owner;register;thread p;request 1:1", "4:1", "may create `1:1` later"),
        ("thread owner;free-tables;poll", "2:1", "must be the owner's last call"),
        ("thread owner;poll;reach poll", "3:7", "needs `-> RESULT`"),
        ("thread owner;poll;never next -> idle", "3:7", "no thread makes the call `next`"),
        ("register;thread p;request e1;never request e1 -> posted", "4:7", "never gives `posted`"),
        ("register;thread p;pin e1;never pin e1 -> ok|closed", "4:7", "never gives `closed`"),
        ("thread owner;next;never next -> idle f1", "3:7", "unknown name `f1`"),
        ("spawn;thread owner;next;never next -> check-resume t1", "4:7", "never gives"),
        ("spawn;thread owner;run;never destroyed f7 -> terminal-close", "4:17", "name `f7`"),
        ("spawn;thread owner;run;never resumed f1 yield -> yield", "4:7", "no thread makes"),
        ("thread owner;run-ready;never prepare-sleep -> sleep", "3:7", "no thread makes"),
        ("wait-open;thread p;post w1 7;reach post w1 0 -> posted", "4:7", "the call `post w1 0`"),
        ("thread owner;poll;never poll -> ok and poll -> ok", "3:7", "a call of its own"),
        (&format!("{}thread p;pin e9", "register;".repeat(9)), "11:5", "the capacity is 8"),
        ("thread owner;poll;reach onwer: poll -> ok", "3:7", "did you mean `owner:`?"),
        ("thread owner;poll;reach poll -> ok;poll", "4:1", "must come before `reach`"),
        ("thread owner;poll;linearizable", "3:1", "before the first call"),
        (&many("poll;", 200), "202:1", "at most 200 calls"),
        (&many("wait-open;", 64), "66:1", "at most 63"),
    ] {
        let error = error_of(&with_file(text.replace(';', "\n")), "check it.seq");
        assert!(error.starts_with(&format!("error: it.seq:{place}: ")), "{text}\n{error}");
        assert!(error.contains(cause), "{text}\n{error}");
    }
}

#[test]
fn a_whole_file_can_be_at_fault() {
    for (content, cause) in [
        (String::new(), "the file is empty"),
        ("thread p\0".into(), "binary file"),
        ("#".repeat(300_000), "at most 256 KiB"),
        ("register\nrequest e1".into(), "`corogate run` plays it"),
        ("linearizable\nregister\nthread p times 7\npin e1".into(), "at most 6 threads"),
    ] {
        let error = error_of(&with_file(content), "check it.seq");
        assert!(error.starts_with("error: it.seq: ") && error.contains(cause), "{error}");
    }
    assert!(error_of(&Shell::new(), "check it.seq").contains("it.seq: cannot read the file"));
}

#[test]
fn each_kind_of_file_is_sent_straight_to_its_command() {
    let shell = with_file(example("notifies-vs-cancel"));
    assert!(error_of(&shell, "trace replay it.seq").contains("corogate check it.seq"));
    shell.write("plain.seq", "register");
    assert!(error_of(&shell, "trace show plain.seq").contains("corogate run plain.seq"));
    shell.write("trace.seq", shell.read(&shell.trace_of(FAULTY)));
    for command in ["run", "check"] {
        let error = error_of(&shell, &format!("{command} trace.seq"));
        assert!(error.contains("`corogate trace replay`"), "{error}");
    }
    shell.run("trace replay trace.seq", 1);
}

#[test]
fn a_stray_file_does_not_hide_a_pattern() {
    let shell = Shell::new();
    shell.write("close", "notes");
    shell.run("list close", 0).says("post-vs-close");
    shell.write("close", example("request-before-post"));
    shell.run("check close --engine stateright", 1);
}

#[test]
fn run_points_a_file_with_threads_to_check() {
    let error = error_of(&with_file(example("notifies-vs-cancel")), "run it.seq");
    assert!(error.contains("it.seq:6:1: this file has threads; `corogate check`"), "{error}");
}
