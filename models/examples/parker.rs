//! A thread parker on a futex. The wrong one announces its sleep with a plain store, which can
//! overwrite a token that has just arrived.
//!
//! `cargo run --example parker`, or with `-- wrong`.

use corogate::Ordering::{Acquire, Relaxed, Release};
use corogate::platform::{Futex, FutexCalls};
use corogate::{AtomicBool, AtomicU32, Check, Engine, Field, Report, call, reach};

const TOKEN: u32 = 1;
const ASLEEP: u32 = 2;

#[derive(Clone, Copy)]
struct Parker {
    state: AtomicU32,
    futex: Futex,
    is_right: bool,
}

impl Parker {
    fn new(is_right: bool) -> Self {
        let fields = [Field::flag("Token", TOKEN.into()), Field::flag("Asleep", ASLEEP.into())];
        let state = AtomicU32::with_fields("state", 0, &fields);
        Self { state, futex: Futex::on(state), is_right }
    }

    /// Returns once there is a token, and takes it.
    fn park(&self) {
        while self.state.swap(0, Acquire) & TOKEN == 0 {
            if self.is_right {
                self.state.fetch_or(ASLEEP, Relaxed);
            } else {
                self.state.store(ASLEEP, Relaxed);
            }
            self.futex.wait(&self.state, ASLEEP).expect("the model never fails");
        }
    }

    fn unpark(&self) {
        if self.state.swap(TOKEN, Release) & ASLEEP != 0 {
            reach("the unpark needed a system call");
            self.futex.wake(&self.state);
        }
    }
}

fn check(is_right: bool) -> Check {
    let check = Check::new("parker", move |setup| {
        let (parker, work) = (Parker::new(is_right), AtomicBool::new("work", false));
        setup.thread("sleeper", move || {
            call("park", || parker.park());
            // Relaxed, so that only the parker can order it.
            assert!(work.load(Relaxed), "woken before the work is visible");
        });
        setup.thread("waker", move || {
            work.store(true, Relaxed);
            call("unpark", || parker.unpark());
        });
        setup.must_reach("the unpark needed a system call");
    });
    check.also(Engine::loom(3))
}

fn main() -> Report {
    check(!std::env::args().any(|word| word == "wrong")).run()
}

#[test]
fn the_right_parker_holds() {
    let report = check(true).run();
    assert_eq!(report.verdict(), corogate::Verdict::Holds, "{report}");
}

#[test]
fn the_wrong_parker_sleeps_for_ever() {
    let report = check(false).run();
    assert_eq!(report.trace().expect("a counterexample").property, "no-deadlock");
    assert!(report.to_string().contains("Token → Asleep"), "{report}");
}
