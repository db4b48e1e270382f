use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{BarrierWaitResult, LazyLock};

use crate::rt::{self, Content, Guard, Object, Op, Role};

/// `std::sync::Barrier`, for a model.
#[derive(Debug)]
pub struct Barrier {
    threads: u64,
    /// How many have arrived, in all rounds.
    word: Object,
    /// For each round that has begun, the word that its last thread sets.
    gates: std::sync::Mutex<Vec<Object>>,
}

impl Barrier {
    /// One that lets threads through in groups of `n`.
    #[track_caller]
    pub fn new(n: usize) -> Self {
        let word = rt::create(Content::Primitive("Barrier"), 0);
        Self { threads: n.max(1) as u64, word, gates: Default::default() }
    }

    /// Waits until the group is complete.
    #[track_caller]
    pub fn wait(&self) -> BarrierWaitResult {
        let op = Op::new("reaches a Barrier", Role::Signal, AcqRel);
        let earlier = rt::access(self.word, op, &|arrivals| Some(arrivals + 1));
        let gate = {
            let mut gates = self.gates.lock().expect("nothing panics under this lock");
            if earlier.is_multiple_of(self.threads) {
                gates.push(rt::create(Content::Primitive("Barrier"), 0));
            }
            gates[(earlier / self.threads) as usize]
        };
        let is_leader = (earlier + 1).is_multiple_of(self.threads);
        if is_leader {
            rt::access(gate, Op::new("opens a Barrier", Role::Signal, AcqRel), &|_| Some(1));
        } else {
            let op = Op::new("passes a Barrier", Role::Signal, Acquire).guarded(Guard::Until(1));
            rt::access(gate, op, &|_| None);
        }
        result(is_leader)
    }
}

/// Only a real barrier can make std's result, so this copies those of one.
fn result(is_leader: bool) -> BarrierWaitResult {
    static BOTH: LazyLock<[BarrierWaitResult; 2]> = LazyLock::new(|| {
        let barrier = std::sync::Barrier::new(2);
        let mut both = std::thread::scope(|scope| {
            let other = scope.spawn(|| barrier.wait());
            [barrier.wait(), other.join().expect("a wait does not panic")]
        });
        both.sort_by_key(BarrierWaitResult::is_leader);
        both
    });
    const { assert!(!std::mem::needs_drop::<BarrierWaitResult>()) };
    // SAFETY: it owns nothing, so a copy of its bytes is as good as it is.
    unsafe { std::ptr::read(&BOTH[usize::from(is_leader)]) }
}
