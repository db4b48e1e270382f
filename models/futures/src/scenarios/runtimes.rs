//! Runtimes inside a host's loop, inside a task, and beside each other.

use std::future::pending;
use std::mem;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use corogate_loom::thread::{self as threads, current};

use super::parts::{
    News, PARKS, STAYS_AWAKE, TASKS, join, own_waker, reach_sleep, run, runtime, spawn, spawn_on,
    suspend, woken_remotely,
};
use crate::backend::{Hosted, Progress, SystemError};
use crate::execution::{join_threads, reach, thread};
use crate::futures::{Runtime, block_on, completion, yield_now};
use crate::property::{NO_DATA_RACE, NO_DEADLOCK, NO_LEAK, RIGHT_ANSWER};
use crate::sys::{Parker, parker};
use crate::tracked::{expect, unexpected};
use crate::{Backend, Scenario, Status};

const ASLEEP: &str = "the runtime returns to its host to sleep";
const JOINING: &str = "the runtime returns to its host to wait for a waker";
const ALL_END: &str = "every task ends";

pub const ALL: &[Scenario] = &[
    Scenario {
        name: "futures-hosted",
        description: "A thread wakes a task of a runtime that a host's loop runs step by step.",
        properties: &[NO_DEADLOCK, NO_LEAK],
        sizes: [1, 2, 2],
        outcomes: &[ASLEEP, JOINING],
        run: hosted,
    },
    Scenario {
        name: "futures-reactor",
        description: "The owner wakes a task from inside its backend's wait, as a reactor does.",
        properties: &[NO_DEADLOCK, NO_LEAK],
        sizes: [2, 2, 2],
        outcomes: &[ALL_END],
        run: reactor,
    },
    Scenario {
        name: "futures-nested",
        description: "A thread wakes a task that is in a nested block_on, and then the inner task.",
        properties: &[NO_DEADLOCK, NO_LEAK],
        sizes: [1, 1, 1],
        outcomes: &[PARKS, STAYS_AWAKE],
        run: nested,
    },
    Scenario {
        name: "futures-two-runtimes",
        description: "A task wakes a task of another runtime, on another thread.",
        properties: &[NO_DEADLOCK, NO_DATA_RACE],
        sizes: [1, 2, 2],
        outcomes: &[PARKS, STAYS_AWAKE],
        run: two_runtimes,
    },
    Scenario {
        name: "futures-local-wakes",
        description: "Tasks of one thread wake and abort each other, also from a drop or an inner run.",
        properties: &[NO_DEADLOCK, NO_LEAK, RIGHT_ANSWER],
        sizes: [1, 1, 1],
        outcomes: &[ALL_END],
        run: local_wakes,
    },
];

fn hosted(wakes: usize) {
    let host = current();
    let runtime = Runtime::with_backend(TASKS, Hosted(move || host.unpark()));
    let mut runtime = runtime.unwrap_or_else(|error| unexpected(error));
    let task = spawn_on(&mut runtime, woken_remotely(wakes));
    loop {
        match runtime.run_for(1) {
            Status::Busy => {}
            Status::Asleep => {
                reach(ASLEEP);
                threads::park();
            }
            Status::Joining => {
                reach(JOINING);
                threads::yield_now();
            }
            Status::Done(_) => break,
        }
    }
    expect(task.is_finished(), "the run is done before its task");
}

/// A parker that first wakes the task which waits for it.
struct Reactor {
    waiting: Mutex<Option<Waker>>,
    parker: Parker,
}

impl Reactor {
    fn replace(&self, waker: Option<Waker>) -> Option<Waker> {
        mem::replace(&mut self.waiting.lock().expect("nothing panics under this lock"), waker)
    }
}

impl Backend for Reactor {
    fn ring(&self) {
        self.parker.ring();
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        if let Some(waker) = self.replace(None) {
            waker.wake();
        }
        self.parker.wait()
    }

    fn pause(&self) -> Progress {
        self.parker.pause()
    }
}

fn reactor(rounds: usize) {
    let reactor = Arc::new(Reactor { waiting: Mutex::new(None), parker: parker() });
    let runtime = Runtime::with_backend(TASKS, reactor.clone());
    run(&mut runtime.unwrap_or_else(|error| unexpected(error)), async {
        for _ in 0..rounds {
            reactor.replace(Some(own_waker().await));
            suspend().await;
        }
    });
    reach(ALL_END);
}

/// Both runtimes park one thread, so each may take the unpark that was meant for the other.
fn nested(_: usize) {
    block_on(async {
        let (outer, outer_waker) = (News::new(), own_waker().await);
        let for_outer = outer.clone();
        block_on(async {
            let (inner, inner_waker) = (News::new(), own_waker().await);
            let for_inner = inner.clone();
            thread("waker", move || {
                for_inner.announce(1, inner_waker);
                for_outer.announce(1, outer_waker);
            });
            inner.wait(1).await;
        });
        outer.wait(1).await;
        join_threads();
    });
    reach_sleep();
}

fn two_runtimes(wakes: usize) {
    run(&mut runtime(), async {
        let (news, waker) = (News::new(), own_waker().await);
        let theirs = news.clone();
        thread("other owner", move || block_on(async { theirs.announce(wakes, waker) }));
        news.wait(wakes).await;
    });
    reach_sleep();
}

fn local_wakes(_: usize) {
    run(&mut runtime(), async {
        // More tasks than the first table holds, each woken by the end of the one before.
        let mut last = spawn(yield_now());
        for _ in 2..TASKS {
            last = spawn(join(last));
        }
        join(last).await;

        // The drop of an aborted task wakes this one.
        let (completer, answer) = completion::<()>();
        let holder = spawn(async move {
            let _held = completer;
            pending::<()>().await;
        });
        yield_now().await;
        holder.abort();
        expect(answer.await.is_err(), "a completion has a value that nobody posted");

        // A task of an inner runtime wakes a task of this one.
        let (news, waker) = (News::new(), own_waker().await);
        let theirs = news.clone();
        let nesting = spawn(async move { block_on(async { theirs.announce(1, waker) }) });
        news.wait(1).await;
        join(nesting).await;

        // The end of the run drops these two, and the drop of the first wakes the second.
        drop(spawn(spawn(pending::<()>())));
        yield_now().await;
    });
    reach(ALL_END);
}
