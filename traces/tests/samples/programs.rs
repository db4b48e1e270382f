//! Made-up traces of users' own programs: missing orderings, cells, spawns and locks.

use corogate_trace::Ordering::{AcqRel, Acquire, Relaxed, Release};
use corogate_trace::{Cure, Engine, Location, Ordering, Origin, StepKind, Strengthening, Trace};

use super::builder::Builder;

const FILE: &str = "src/lib.rs";

fn program(scenario: &str, threads: &[&str]) -> Builder {
    let mut b = Builder::new(scenario, "", threads);
    b.trace.parameters.other.insert("memory".into(), "rc11".into());
    b
}

fn cure(line: u32, from: Ordering, to: Ordering) -> Option<Cure> {
    let location = Location::new(FILE, line);
    Some(Cure::Strengthen(vec![Strengthening { location, operation: String::new(), from, to }]))
}

impl Builder {
    fn at(&mut self, line: u32) -> &mut Self {
        self.last().location = Some(Location::new(FILE, line));
        self
    }

    fn with(&mut self, ordering: Ordering, line: u32) -> &mut Self {
        self.last().ordering = Some(ordering);
        self.at(line)
    }

    /// Uses a cell or a lock.
    fn touch(&mut self, kind: StepKind, name: &str, line: u32) -> &mut Self {
        let word = self.trace.words.iter().position(|word| word.name == name);
        self.event(kind, "").last().word = word;
        self.at(line)
    }

    fn thread(&mut self, kind: StepKind, peer: usize, line: u32) -> &mut Self {
        self.event(kind, "").last().peer = Some(peer);
        self.at(line)
    }

    fn sees_initial(&mut self) -> &mut Self {
        let word = self.last().word.expect("the step reads a word");
        self.last().before = Some(self.trace.words[word].initial.clone());
        self.last().saw = Some(Origin::Initial);
        self
    }

    fn weak_exchange(&mut self, word: &str, new: &str, line: u32) -> &mut Self {
        self.event(StepKind::Choice, "not to fail spuriously");
        self.update("compare_exchange_weak", word, new).with(AcqRel, line)
    }
}

/// A ring publishes its tail with a Relaxed store, after `warm_up` calls that do not matter.
pub fn ring(warm_up: usize) -> Trace {
    let mut b = program("ring", &["producer", "consumer"]);
    b.word("head", "0").word("tail", "0").word("slot[0]", "0");
    for _ in 0..warm_up {
        b.on(1).call("is-empty").load("tail").with(Acquire, 50).returns("true");
    }
    b.on(0).call("push 7").load("head").with(Acquire, 28);
    b.store("slot[0]", "7").with(Relaxed, 30).store("tail", "1").with(Relaxed, 31).returns("");
    b.on(1).call("pop").load("tail").with(Acquire, 38);
    b.load("slot[0]").with(Relaxed, 40).sees_initial();
    b.store("head", "1").with(Release, 41).returns("0");
    b.trace.cure = cure(31, Relaxed, Release);
    b.breaks("fifo", "`pop` gave 0, not 7")
}

/// The last drop of a shared pointer frees the value without an acquire.
pub fn last_drop() -> Trace {
    let mut b = program("last_drop", &["main", "thread 1"]);
    b.trace.engine = Engine::Graph;
    b.word("count", "2").word("value", "");
    b.on(0).thread(StepKind::Spawn, 1, 60);
    b.on(1).touch(StepKind::Read, "value", 14).update("fetch_sub", "count", "1").with(Release, 20);
    b.on(0).update("fetch_sub", "count", "0").with(Release, 20).touch(StepKind::Write, "value", 22);
    b.trace.data_race = Some([1, 4]);
    b.trace.cure = cure(20, Release, AcqRel);
    b.breaks("no-data-race", "a read and a write of value are not ordered")
}

/// Two threads write two words in opposite orders, and both first writes last.
pub fn early_store() -> Trace {
    let mut b = program("two-writers", &["main", "thread 1"]);
    b.trace.engine = Engine::Graph;
    b.word("x", "0").word("y", "0");
    b.on(0).thread(StepKind::Spawn, 1, 5);
    b.store("x", "1").with(Release, 9).store("y", "2").with(Release, 10);
    b.on(1).store("y", "1").with(Release, 6).store("x", "2").with(Release, 7);
    (b.last().before, b.last().follows) = (None, Some(Origin::Initial));
    b.on(0).thread(StepKind::Join, 1, 11).load("x").with(Relaxed, 12);
    b.last().before = Some(b.value("1"));
    b.trace.failed_at = Some(Location::new(FILE, 13));
    b.breaks("no-panic", "x and y are both 1")
}

/// A stack's top is popped and pushed back under a pop that has read it.
pub fn aba() -> Trace {
    let mut b = program("stack", &["slow", "fast"]);
    b.word("top", "a").word("a.next", "b").word("b.next", "null");
    b.on(0).call("pop").load("top").with(Acquire, 20).load("a.next").with(Relaxed, 21);
    for (node, next) in [("a", "b"), ("b", "null")] {
        b.on(1).call("pop").load("top").with(Acquire, 20);
        b.load(&format!("{node}.next")).with(Relaxed, 21);
        b.weak_exchange("top", next, 22).returns(node);
    }
    b.call("is-empty").load("top").with(Acquire, 30).returns("true");
    b.call("push a").load("top").with(Relaxed, 10).store("a.next", "null").with(Relaxed, 11);
    b.weak_exchange("top", "a", 12).returns("");
    b.on(0).weak_exchange("top", "b", 22).returns("a");
    b.trace.cure = Some(Cure::NoneFound);
    b.breaks("no-dangling-top", "the top is b, which was popped")
}

/// Two threads take two locks in opposite orders.
pub fn deadlock() -> Trace {
    use StepKind::{Lock, Spawn, Unlock, Write};
    let mut b = program("transfer", &["main", "thread 1"]);
    b.trace.engine = Engine::Graph;
    b.word("left", "").word("right", "").word("balance", "");
    b.on(0).thread(Spawn, 1, 30).touch(Lock, "right", 31).touch(Write, "balance", 32);
    b.touch(Unlock, "right", 33).touch(Lock, "left", 35);
    b.on(1).touch(Lock, "right", 20).touch(Write, "balance", 21).blocks("left").at(22);
    b.on(0).blocks("right").at(36);
    b.breaks("no-deadlock", "every thread is blocked")
}
