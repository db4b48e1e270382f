//! A sequence lock around two words. The wrong one lacks the reader's fence, which only weak memory
//! can show.
//!
//! `cargo run --example seqlock`, or with `-- wrong`.

use corogate::Ordering::{Acquire, Relaxed, Release};
use corogate::{AtomicU32, AtomicU64, Check, Report, call, fence, reach, retry};

#[derive(Clone, Copy)]
struct SeqLock {
    /// Odd while a write is under way.
    version: AtomicU32,
    halves: [AtomicU64; 2],
    is_right: bool,
}

impl SeqLock {
    fn write(&self, value: u64) {
        self.version.fetch_add(1, Relaxed);
        fence(Release);
        for half in &self.halves {
            half.store(value, Relaxed);
        }
        self.version.fetch_add(1, Release);
    }

    fn read(&self) -> [u64; 2] {
        retry(|| {
            let before = self.version.load(Acquire);
            let halves = self.halves.map(|half| half.load(Relaxed));
            if self.is_right {
                fence(Acquire);
            }
            (before.is_multiple_of(2) && self.version.load(Relaxed) == before).then_some(halves)
        })
    }
}

fn check(is_right: bool) -> Check {
    Check::new("seqlock", move |setup| {
        let halves = ["low", "high"].map(|name| AtomicU64::new(name, 0));
        let lock = SeqLock { version: AtomicU32::new("version", 0), halves, is_right };
        setup.thread("writer", move || call("write 7", || lock.write(7)));
        setup.thread("reader", move || {
            let [low, high] = call("read", || lock.read());
            assert!(low == high, "a torn read: {low} and {high}");
            reach(if low == 0 { "the old value" } else { "the new value" });
        });
        setup.must_reach("the old value");
        setup.must_reach("the new value");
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
fn the_wrong_lock_tears_only_under_weak_memory() {
    let sequential = check(false).memory(corogate::MemoryModel::Sc);
    assert_eq!(sequential.run().verdict(), corogate::Verdict::Holds);
    let report = check(false).run();
    let trace = report.trace().expect("a counterexample");
    assert!(trace.message.contains("a torn read"), "{report}");
    assert!(trace.steps.iter().any(|step| step.missed.is_some()), "{report}");
    assert!(report.to_string().contains("holds if"), "{report}");
}
