//! What a user of `cargo test` sees. Each test runs one of the subjects in a process of its own.

use std::process::Command;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use corogate_loom::sync::atomic::AtomicUsize;
use corogate_loom::{model, thread};
use corogate_trace::Trace;

mod subject {
    use super::*;

    #[test]
    #[ignore = "another test runs it"]
    fn races_in_its_second_model() {
        model(|| {});
        model(|| {
            println!("the closure runs");
            crate::failures::publish(Relaxed, Acquire);
        });
    }

    #[test]
    #[ignore = "another test runs it"]
    fn fails_after_a_retry() {
        model(|| {
            println!("the closure runs");
            crate::spurious::show_tries_under_a_lock();
        });
    }

    #[test]
    #[ignore = "another test runs it"]
    fn races_under_a_lock_of_std() {
        static LOCK: std::sync::Mutex<()> = std::sync::Mutex::new(());
        model(|| LOCK.lock().map(|_held| crate::failures::publish(Relaxed, Acquire)).unwrap());
    }

    #[test]
    #[ignore = "another test runs it"]
    fn passes() {
        model(|| {
            let count = AtomicUsize::new(0);
            let add = || (0..3).for_each(|_| _ = count.fetch_add(1, Relaxed));
            thread::scope(|scope| (scope.spawn(add), add()).1);
            assert_eq!(count.into_inner(), 6);
        });
    }

    #[test]
    #[ignore = "another test runs it"]
    fn panics_twice() {
        struct Panics;
        impl Drop for Panics {
            fn drop(&mut self) {
                panic!("the consequence");
            }
        }
        // The hook that an earlier model has set is gone.
        model(|| {});
        std::panic::set_hook(Box::new(|info| eprintln!("{info}")));
        model(|| {
            let _panics = Panics;
            panic!("the first cause");
        });
    }
}

/// The exit code, and all that was printed.
fn run(subject: &str, variables: &[(&str, &str)]) -> (Option<i32>, String) {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", &format!("harness::subject::{subject}")])
        .env_clear()
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn rest_of_line<'a>(text: &'a str, start: &str) -> &'a str {
    let (_, rest) = text.split_once(start).unwrap_or_else(|| panic!("no {start:?} in {text}"));
    rest.lines().next().unwrap()
}

#[test]
fn a_failure_is_shown_saved_and_replayed() {
    let (code, text) = run("races_in_its_second_model", &[]);
    assert_eq!(code, Some(101));
    assert!(text.contains("failures.rs:") && text.contains("is Release"), "{text}");
    let trace = Trace::read(rest_of_line(&text, "corogate trace show ")).unwrap();
    assert_eq!(trace.property, "no-data-race");

    let replay = rest_of_line(&text, "LOOM_REPLAY=").trim_matches('\'');
    let (code, text) = run("races_in_its_second_model", &[("LOOM_REPLAY", replay)]);
    assert_eq!((code, text.matches("the closure runs").count()), (Some(101), 1));
    assert!(text.contains("a data race on data"), "{text}");

    let (_, text) = run(
        "races_in_its_second_model",
        &[("LOOM_REPLAY", &format!("{replay}.7").replace('w', "9"))],
    );
    assert!(text.contains("is not one of this test"), "{text}");
}

#[test]
fn a_replay_keeps_its_schedule_after_a_spurious_failure() {
    let (_, text) = run("fails_after_a_retry", &[]);
    let replay = rest_of_line(&text, "LOOM_REPLAY=").trim_matches('\'');
    let (_, text) = run("fails_after_a_retry", &[("LOOM_REPLAY", replay)]);
    assert!(text.contains("fails for no reason"), "{text}");
    assert_eq!(text.matches("the closure runs").count(), 1);
}

#[test]
fn a_failure_that_may_hang_other_tests_is_shown_at_once() {
    let (_, text) = run("races_under_a_lock_of_std", &[]);
    let start = "corogate-loom: harness::subject::races_under_a_lock_of_std: ";
    assert!(rest_of_line(&text, start).contains("Causality violation"), "{text}");
}

#[test]
fn a_checkpoint_is_run_first() {
    let file = format!("{}/checkpoint-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let variables =
        [("LOOM_CHECKPOINT_FILE", file.as_str()), ("LOOM_TRACE_DIR", env!("CARGO_TARGET_TMPDIR"))];
    for execution in ["2.", "1."] {
        let (_, text) = run("races_in_its_second_model", &variables);
        assert_eq!(rest_of_line(&text, "Found in execution "), execution);
    }
    std::fs::remove_file(file).unwrap();
}

#[test]
fn a_search_that_left_executions_out_says_so() {
    for (variable, value, expected) in [
        ("LOOM_LOG", "1", "20 executions in 20 runs"),
        ("LOOM_MAX_PERMUTATIONS", "5", "cut short after 5 executions"),
        ("LOOM_MAX_DURATION", "0", "cut short after 1 executions"),
        ("LOOM_MAX_PREEMPTIONS", "1", "its bound on preemptions is 1"),
    ] {
        let (code, text) = run("passes", &[(variable, value)]);
        assert!(code == Some(0) && text.contains(expected), "{text}");
    }
    assert!(!run("passes", &[("LOOM_MAX_PREEMPTIONS", "")]).1.contains("corogate-loom:"));
}

#[test]
fn a_bad_variable_is_named() {
    for variable in ["LOOM_MAX_PREEMPTIONS", "LOOM_REPLAY"] {
        let (code, text) = run("passes", &[(variable, "two")]);
        assert!(code == Some(101) && text.contains(&format!("`{variable}` is \"two\"")), "{text}");
    }
}

#[test]
fn a_second_panic_does_not_abort() {
    let (code, text) = run("panics_twice", &[]);
    assert_eq!(code, Some(101), "{text}");
    assert!(text.contains("the first cause\n\n") && text.contains("1 failed"), "{text}");
}
