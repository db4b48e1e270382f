//! The backend of the porting guide. The wrong one resets its word before it blocks.
//!
//! `cargo run --example porting`, or with `-- wrong`.

use corogate::{AtomicU32, Check, Report, platform};
use corogate_core::Backend;
use corogate_core::atomics::Atomic;
use corogate_core::atomics::Ordering::{Acquire, Release};
use corogate_core::backend::{FutexCalls, Progress, SystemError};

struct Bell<W, C> {
    word: W,
    calls: C,
}

impl<W: Atomic, C: FutexCalls<W>> Backend for Bell<W, C> {
    fn ring(&self) {
        self.word.swap("bell.ring", 1, Release);
        self.calls.wake(&self.word);
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        self.word.swap("bell.reset", 0, Acquire);
        self.calls.wait(&self.word, 0)?;
        Ok(Progress::Now)
    }

    fn pause(&self) -> Progress {
        self.calls.pause();
        Progress::Now
    }
}

fn modelled() -> Bell<AtomicU32, platform::Futex> {
    let word = AtomicU32::new("bell", 0);
    Bell { word, calls: platform::Futex::on(word) }
}

/// The same bell with its `wait` put right.
struct Fixed<W, C>(Bell<W, C>);

impl<W: Atomic, C: FutexCalls<W>> Bell<W, C> {
    fn wait_then_reset(&self) -> Result<Progress, SystemError> {
        self.calls.wait(&self.word, 0)?;
        self.word.swap("bell.reset", 0, Acquire);
        Ok(Progress::Now)
    }
}

impl<W: Atomic, C: FutexCalls<W>> Backend for Fixed<W, C> {
    fn ring(&self) {
        self.0.ring();
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        self.0.wait_then_reset()
    }

    fn pause(&self) -> Progress {
        self.0.pause()
    }
}

fn check(is_right: bool) -> Check {
    match is_right {
        true => Check::backend("bell", || Fixed(modelled())),
        false => Check::backend("bell", modelled),
    }
}

fn main() -> Report {
    check(!std::env::args().any(|word| word == "wrong")).run()
}

#[test]
fn the_right_bell_holds() {
    let report = check(true).run();
    assert_eq!(report.verdict(), corogate::Verdict::Holds, "{report}");
}

#[test]
#[should_panic = "no-lost-wake"]
fn the_wrong_bell_loses_a_wake() {
    Check::backend("bell", modelled).assert();
}
