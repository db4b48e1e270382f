//! By default a check has every execution that RC11 allows, and no other.

use corogate::Ordering::{self, *};
use corogate::{
    AtomicBool, AtomicU32, AtomicU64, Cell, Check, MemoryModel, Setup, Verdict, fence, spin_until,
};

use crate::{ENGINES, expect, expect_violation};

/// It must fail under weak memory alone, replay, and name `cure` as what mends it.
#[track_caller]
fn expect_weak(cure: &str, setup: fn(&mut Setup)) {
    let check = Check::new("weak", setup);
    expect(&check.clone().memory(MemoryModel::Sc), Verdict::Holds, "sequential consistency");
    let report = expect_violation(&check, "no-panic", "holds if");
    let trace = report.trace().unwrap();
    let Some(corogate_trace::Cure::Strengthen(changes)) = &trace.cure else { panic!("{report}") };
    let changes: Vec<_> = changes.iter().map(|it| format!("{} {}", it.operation, it.to)).collect();
    assert_eq!(changes.join(", "), cure, "{report}");
    assert_eq!(check.replay(trace).exit_code(), 1);
}

#[test]
fn a_load_can_be_stale() {
    expect_weak("load Acquire", |setup| {
        let (owners, data) = (AtomicU32::new("owners", 2), AtomicU32::new("data", 0));
        setup.thread("leaver", move || {
            data.store(1, Relaxed);
            owners.fetch_sub(1, Release);
        });
        setup.thread("stayer", move || {
            assert!(owners.load(Relaxed) == 2 || data.load(Relaxed) == 1)
        });
    });
}

#[test]
fn an_exchange_can_fail_on_an_old_value() {
    expect_weak("load Acquire", |setup| {
        let (claim, told) = (AtomicBool::new("claim", false), AtomicBool::new("told", false));
        setup.thread("teller", move || {
            claim.store(true, Relaxed);
            told.store(true, Release);
        });
        setup.thread("taker", move || {
            assert!(
                !told.load(Relaxed)
                    || claim.compare_exchange(true, false, Relaxed, Relaxed).is_ok()
            );
        });
    });
}

#[test]
fn a_swap_can_land_before_a_store() {
    expect_weak("store Release, load Acquire", |setup| {
        let (mail, flag) = (AtomicU32::new("mail", 0), AtomicBool::new("flag", false));
        setup.thread("sender", move || {
            mail.store(1, Relaxed);
            flag.store(true, Relaxed);
        });
        setup
            .thread("receiver", move || assert!(!flag.load(Relaxed) || mail.swap(0, Relaxed) == 1));
    });
}

#[test]
fn no_write_is_too_old_to_be_read() {
    expect_weak("load Acquire", |setup| {
        let (count, flag) = (AtomicU32::new("count", 0), AtomicBool::new("flag", false));
        setup.thread("writer", move || {
            (1..=100).for_each(|value| count.store(value, Relaxed));
            flag.store(true, Release);
        });
        setup.thread("reader", move || assert!(!flag.load(Relaxed) || count.load(Relaxed) != 0));
    });
}

/// Each owner reads the data and lets go, and the last one frees it.
fn arc(release: Ordering, acquires: bool) -> Check {
    Check::new("arc", move |setup| {
        let (owners, data) = (AtomicU32::new("owners", 3), Cell::new("data", 7));
        setup.identical_threads("owner", 3, move || {
            assert_eq!(data.get(), 7);
            if owners.fetch_sub(1, release) == 1 {
                if acquires {
                    fence(Acquire);
                }
                data.set(0);
            }
        });
    })
}

#[test]
fn a_read_races_with_a_later_write() {
    expect(&arc(Release, true), Verdict::Holds, "");
    for wrong in [arc(Relaxed, true), arc(Release, false)] {
        let checks = ENGINES.map(|engine| wrong.clone().engine(engine));
        for check in checks.into_iter().chain([wrong.memory(MemoryModel::Sc)]) {
            let report = expect_violation(&check, "no-data-race", "holds if");
            assert!(report.trace().unwrap().data_race.is_some(), "{report}");
        }
    }
}

#[test]
fn a_race_that_no_ordering_mends_says_so() {
    let check = Check::new("unguarded", |setup| {
        let data = Cell::new("data", 0);
        setup.identical_threads("writer", 2, move || data.set(1));
    });
    let report = expect_violation(&check, "no-data-race", "data");
    assert_eq!(report.trace().unwrap().cure, Some(corogate_trace::Cure::NoneFound));
}

fn peterson(store: Ordering, load: Ordering, has_fence: bool) -> Check {
    Check::new("peterson", move |setup| {
        let wants = [false; 2].map(|value| AtomicBool::new("wants", value));
        let (turn, count) = (AtomicU32::new("turn", 0), Cell::new("count", 0));
        for me in 0..2 {
            setup.thread(me, move || {
                for _ in 0..2 {
                    wants[me].store(true, store);
                    if has_fence {
                        fence(SeqCst);
                    }
                    turn.store(me as u32, store);
                    if has_fence {
                        fence(SeqCst);
                    }
                    spin_until(|| !wants[1 - me].load(load) || turn.load(load) != me as u32);
                    count.set(count.get() + 1);
                    wants[me].store(false, Release);
                }
            });
        }
        setup.at_end("counted", move || count.get() == 4);
    })
}

#[test]
fn petersons_lock_needs_seq_cst_and_holds_with_it() {
    expect(&peterson(SeqCst, SeqCst, false).also(ENGINES[1]), Verdict::Holds, "loom: bounded");
    expect(&peterson(Release, Acquire, true), Verdict::Holds, "");
    expect_violation(&peterson(Release, Acquire, false), "no-data-race", "count");
}

/// The deque of Chase and Lev, with the orderings of Lê et al. (PPoPP 2013) and no growth.
#[derive(Clone, Copy)]
struct Deque {
    top: AtomicU32,
    bottom: AtomicU32,
    slots: [AtomicU64; 2],
    fence: Ordering,
}

impl Deque {
    fn slot(&self, index: u32) -> AtomicU64 {
        self.slots[index as usize % self.slots.len()]
    }

    fn push(&self, item: u64) {
        let bottom = self.bottom.load(Relaxed);
        self.slot(bottom).store(item, Relaxed);
        fence(Release);
        self.bottom.store(bottom + 1, Relaxed);
    }

    fn take(&self) -> u64 {
        let bottom = self.bottom.load(Relaxed) - 1;
        self.bottom.store(bottom, Relaxed);
        fence(self.fence);
        let top = self.top.load(Relaxed);
        if top < bottom {
            return self.slot(bottom).load(Relaxed);
        }
        let item = self.slot(bottom).load(Relaxed);
        let has_won =
            top == bottom && self.top.compare_exchange(top, top + 1, SeqCst, Relaxed).is_ok();
        self.bottom.store(bottom + 1, Release);
        if has_won { item } else { 0 }
    }

    fn steal(&self) -> u64 {
        let top = self.top.load(Acquire);
        fence(self.fence);
        if top >= self.bottom.load(Acquire) {
            return 0;
        }
        let item = self.slot(top).load(Relaxed);
        if self.top.compare_exchange(top, top + 1, SeqCst, Relaxed).is_ok() { item } else { 0 }
    }
}

fn work_stealing(fence: Ordering) -> Check {
    Check::new("deque", move |setup| {
        let [top, bottom] = ["top", "bottom"].map(|name| AtomicU32::new(name, 1));
        let deque =
            Deque { top, bottom, slots: [0; 2].map(|it| AtomicU64::new("slot", it)), fence };
        let taken = AtomicU64::new("taken", 0);
        setup.thread("owner", move || {
            deque.push(1);
            deque.push(10);
            taken.fetch_add(deque.take() + deque.take(), Relaxed);
        });
        setup.identical_threads("thief", 2, move || _ = taken.fetch_add(deque.steal(), Relaxed));
        setup.at_end("each-once", move || taken.load(Relaxed) == 11);
    })
}

#[test]
fn the_chase_lev_deque_needs_its_seq_cst_fences_and_holds_with_them() {
    expect(&work_stealing(SeqCst), Verdict::Holds, "");
    expect_violation(&work_stealing(AcqRel), "each-once", "taken");
}
