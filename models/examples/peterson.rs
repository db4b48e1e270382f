//! Peterson's lock for two threads. The wrong one gives the turn away before it shows its interest.
//!
//! `cargo run --example peterson`, or with `-- wrong`.

use corogate::Ordering::{Relaxed, SeqCst};
use corogate::{AtomicBool, AtomicU32, AtomicUsize, Check, Report, call, spin_until};

#[derive(Clone, Copy)]
struct Lock {
    wants: [AtomicBool; 2],
    turn: AtomicUsize,
    is_right: bool,
}

impl Lock {
    fn lock(&self, me: usize) {
        let other = 1 - me;
        if self.is_right {
            self.wants[me].store(true, SeqCst);
            self.turn.store(other, SeqCst);
        } else {
            self.turn.store(other, SeqCst);
            self.wants[me].store(true, SeqCst);
        }
        spin_until(|| !self.wants[other].load(SeqCst) || self.turn.load(SeqCst) == me);
    }

    fn unlock(&self, me: usize) {
        self.wants[me].store(false, SeqCst);
    }
}

fn check(is_right: bool) -> Check {
    Check::new("peterson", move |setup| {
        let wants = ["left wants", "right wants"].map(|name| AtomicBool::new(name, false));
        let lock = Lock { wants, turn: AtomicUsize::new("turn", 0), is_right };
        let inside = AtomicU32::new("inside", 0);
        for (me, name) in ["left", "right"].into_iter().enumerate() {
            setup.thread(name, move || {
                for _ in 0..2 {
                    call("lock", || lock.lock(me));
                    inside.fetch_add(1, Relaxed);
                    inside.fetch_sub(1, Relaxed);
                    call("unlock", || lock.unlock(me));
                }
            });
        }
        setup.invariant("mutual-exclusion", move || inside.load(Relaxed) <= 1);
    })
}

fn main() -> Report {
    check(!std::env::args().any(|word| word == "wrong")).run()
}

#[test]
fn the_right_lock_holds() {
    let report = check(true).run();
    assert_eq!(report.verdict(), corogate::Verdict::Holds, "{report}");
}

#[test]
fn the_wrong_lock_lets_both_in() {
    assert_eq!(check(false).run().trace().expect("a counterexample").property, "mutual-exclusion");
}
