//! A thread parker on a futex. The wrong one announces its sleep with a plain store, which can
//! overwrite a token that has just arrived.
//!
//! `cargo run --example parker`, or with `-- wrong`.

use corogate::Ordering::{Acquire, Relaxed, Release};
use corogate::platform::{Futex, FutexCalls};
use corogate::{AtomicU32, Cell, Check, Field, Report, call, reach, spin_until};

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
        spin_until(|| {
            if self.state.swap(0, Acquire) & TOKEN != 0 {
                return true;
            }
            if self.is_right {
                self.state.fetch_or(ASLEEP, Relaxed);
            } else {
                self.state.store(ASLEEP, Relaxed);
            }
            self.futex.wait(&self.state, ASLEEP).expect("the model never fails");
            false
        });
    }

    fn unpark(&self) {
        if self.state.swap(TOKEN, Release) & ASLEEP != 0 {
            reach("the unpark needed a system call");
            self.futex.wake(&self.state);
        }
    }
}

fn check(is_right: bool) -> Check {
    Check::new("parker", move |setup| {
        let (parker, work) = (Parker::new(is_right), Cell::new("work", 0));
        setup.thread("sleeper", move || {
            call("park", || parker.park());
            // Plain data, so that only the parker can order it.
            assert_eq!(work.get(), 1);
        });
        setup.thread("waker", move || {
            work.set(1);
            call("unpark", || parker.unpark());
        });
        setup.must_reach("the unpark needed a system call");
    })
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
