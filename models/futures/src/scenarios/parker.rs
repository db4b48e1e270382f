//! The parker alone, against the contract of a backend.

use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use corogate_loom::sync::atomic::AtomicUsize;
use corogate_loom::thread::current;

use super::parts::{PARKS, STAYS_AWAKE, reach_sleep};
use crate::backend::Progress;
use crate::execution::{join_threads, reach, thread};
use crate::property::NO_DEADLOCK;
use crate::sys::thread::FOR_EVER;
use crate::sys::{Parker, parker};
use crate::tracked::expect;
use crate::{Backend, Scenario};

const NAPS: &str = "the second owner naps";

pub const ALL: &[Scenario] = &[
    Scenario {
        name: "parker-ring-vs-wait",
        description: "Threads ring the parker while its owner waits for the first time, and again.",
        properties: &[NO_DEADLOCK],
        sizes: [2, 2, 3],
        outcomes: &[PARKS, STAYS_AWAKE],
        run: ring_vs_wait,
    },
    Scenario {
        name: "parker-timeout",
        description: "A long timed wait ends at a ring, and a short one ends without.",
        properties: &[NO_DEADLOCK],
        sizes: [1, 2, 3],
        outcomes: &[PARKS, STAYS_AWAKE],
        run: timeout,
    },
    Scenario {
        name: "parker-stray-unpark",
        description: "Other code unparks the owner's thread while a ring is on its way.",
        properties: &[NO_DEADLOCK],
        sizes: [1, 2, 2],
        outcomes: &[PARKS, STAYS_AWAKE],
        run: stray_unpark,
    },
    Scenario {
        name: "parker-second-owner",
        description: "A thread waits on a parker that belongs to another, which a ring unparks.",
        properties: &[NO_DEADLOCK],
        sizes: [1, 1, 1],
        outcomes: &[NAPS],
        run: second_owner,
    },
];

/// Has each of `ringers` threads count and then ring, and calls `wait` until all have counted.
/// Returns whether that took a call.
fn wait_for_rings(parker: &Rc<Parker>, ringers: usize, wait: impl Fn(&Parker)) -> bool {
    let rung = Rc::new(AtomicUsize::new(0));
    for _ in 0..ringers {
        let (parker, rung) = (parker.clone(), rung.clone());
        thread("ringer", move || {
            rung.fetch_add(1, Relaxed);
            parker.ring();
        });
    }
    let mut has_waited = false;
    while rung.load(Relaxed) < ringers {
        wait(parker);
        has_waited = true;
    }
    has_waited
}

fn wait(parker: &Parker) {
    expect(parker.wait() == Ok(Progress::Now), "a wait does not answer `Now`");
}

fn wait_for(parker: &Parker, timeout: Duration) {
    expect(parker.wait_for(timeout) == Ok(Progress::Now), "a timed wait does not answer `Now`");
}

fn ring_vs_wait(ringers: usize) {
    wait_for_rings(&Rc::new(parker()), ringers, wait);
    reach_sleep();
}

fn timeout(ringers: usize) {
    let parker = Rc::new(parker());
    wait_for_rings(&parker, ringers, |parker| wait_for(parker, FOR_EVER));
    reach_sleep();
    join_threads();
    // The first may still find a ring, and the second its unpark.
    for _ in 0..3 {
        wait_for(&parker, Duration::from_secs(1));
    }
}

/// This is also how `park` looks when it returns for no reason.
fn stray_unpark(ringers: usize) {
    let owner = current();
    thread("stranger", move || owner.unpark());
    wait_for_rings(&Rc::new(parker()), ringers, wait);
    reach_sleep();
}

fn second_owner(ringers: usize) {
    let parker = Rc::new(parker());
    let first = parker.clone();
    thread("first owner", move || {
        first.ring();
        wait(&first);
    });
    join_threads();
    // No ring comes for these, so they must return by themselves.
    wait(&parker);
    wait_for(&parker, FOR_EVER);
    if wait_for_rings(&parker, ringers, wait) {
        reach(NAPS);
    }
}
