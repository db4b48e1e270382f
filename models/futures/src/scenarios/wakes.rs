//! Wakes from other threads, against a poll and a sleep.

use std::cell::Cell;
use std::rc::Rc;

use super::parts::{
    News, PARKS, STAYS_AWAKE, join, own_waker, reach_sleep, run, runtime, spawn, start_waker,
    suspend, woken_remotely,
};
use crate::Scenario;
use crate::execution::{join_threads, reach, thread};
use crate::futures::{block_on, yield_now};
use crate::property::{NO_DATA_RACE, NO_DEADLOCK, NO_LEAK};

const MERGED: &str = "one poll serves several wakes";
const EACH_POLLED: &str = "each wake has a poll of its own";
const FIRST_ENDS_FIRST: &str = "the first task ends first";
const SEEN_WHILE_BUSY: &str = "the wake arrives while another task yields";

pub const ALL: &[Scenario] = &[
    Scenario {
        name: "futures-wake-vs-sleep",
        description: "A thread wakes a task several times while it is polled and its owner sleeps.",
        properties: &[NO_DEADLOCK, NO_DATA_RACE, NO_LEAK],
        sizes: [2, 2, 3],
        outcomes: &[PARKS, STAYS_AWAKE, MERGED, EACH_POLLED],
        run: wake_vs_sleep,
    },
    Scenario {
        name: "futures-two-wakers",
        description: "Two threads wake one task, each with its own clone of the waker.",
        properties: &[NO_DEADLOCK, NO_LEAK],
        sizes: [1, 1, 1],
        outcomes: &[PARKS, STAYS_AWAKE],
        run: two_wakers,
    },
    Scenario {
        name: "futures-two-tasks",
        description: "Two tasks are woken from outside, so that a post meets the drain of the other.",
        properties: &[NO_DEADLOCK, NO_LEAK],
        sizes: [1, 1, 2],
        outcomes: &[PARKS, STAYS_AWAKE, FIRST_ENDS_FIRST],
        run: two_tasks,
    },
    Scenario {
        name: "futures-wake-vs-yield",
        description: "A thread wakes a task while it and another task wake themselves.",
        properties: &[NO_DEADLOCK],
        sizes: [1, 2, 3],
        outcomes: &[PARKS, SEEN_WHILE_BUSY],
        run: wake_vs_yield,
    },
];

fn wake_vs_sleep(wakes: usize) {
    let polls = block_on(async {
        let polls = woken_remotely(wakes).await;
        join_threads();
        polls
    });
    reach(if polls < wakes { MERGED } else { EACH_POLLED });
    reach_sleep();
}

fn two_wakers(wakes: usize) {
    run(&mut runtime(), async {
        let (first, second) = (start_waker(wakes).await, start_waker(wakes).await);
        loop {
            suspend().await;
            if first.count() == wakes && second.count() == wakes {
                return join_threads();
            }
        }
    });
    reach_sleep();
}

/// At size 1 one thread wakes both tasks, and at size 2 each has its own.
fn two_tasks(threads: usize) {
    run(&mut runtime(), async {
        let (first, second) = (News::new(), News::new());
        let (news, first_waker) = (first.clone(), own_waker().await);
        let has_first_ended = Rc::new(Cell::new(false));
        let first_is_done = has_first_ended.clone();
        let task = spawn(async move {
            let (theirs, second_waker) = (second.clone(), own_waker().await);
            let wake_first = move || news.announce(1, first_waker);
            let wake_second = move || theirs.announce(1, second_waker);
            if threads == 1 {
                thread("waker", || {
                    wake_first();
                    wake_second();
                });
            } else {
                thread("first waker", wake_first);
                thread("second waker", wake_second);
            }
            second.wait(1).await;
            if first_is_done.get() {
                reach(FIRST_ENDS_FIRST);
            }
            join_threads();
        });
        first.wait(1).await;
        has_first_ended.set(true);
        join(task).await;
    });
    reach_sleep();
}

fn wake_vs_yield(yields: usize) {
    run(&mut runtime(), async {
        let busy = spawn(async move {
            for _ in 0..=yields {
                yield_now().await;
            }
        });
        let news = start_waker(1).await;
        yield_now().await;
        if news.count() == 0 {
            news.wait(1).await;
            if !busy.is_finished() {
                reach(SEEN_WHILE_BUSY);
            }
        }
        join(busy).await;
    });
    reach_sleep();
}
