//! Wakers that outlive their task, their run or their runtime.

use std::future::pending;

use corogate_loom::cell::Cell;

use super::parts::{
    News, PARKS, STAYS_AWAKE, TASKS, join, own_waker, reach_sleep, run, runtime, spawn, spawn_on,
    start_waker, suspend, woken_remotely,
};
use crate::backend::{Progress, SystemError};
use crate::execution::{join_threads, reach, thread};
use crate::futures::{Runtime, yield_now};
use crate::property::{
    DROPPED_ONCE, FUTURE_CONTRACT, NO_DATA_RACE, NO_DEADLOCK, NO_LEAK, NO_USE_AFTER_FREE,
};
use crate::sys::{self, Parker};
use crate::tracked::{Value, Watch, expect, unexpected};
use crate::{Backend, Scenario, Status};

const OWNER_FREES: &str = "the owner frees the runtime's shared part";
const WAKER_FREES: &str = "the last waker frees the runtime's shared part";
const POLLED_AGAIN: &str = "the wake comes in time for a poll";
const WORN_OUT: &str = "the runtime replaces its worn gate";
const WAITS_FOR_RING: &str = "the close waits for a thread that rings";

pub const ALL: &[Scenario] = &[
    Scenario {
        name: "futures-wake-vs-close",
        description: "A thread wakes a task while the run ends and the runtime is dropped.",
        properties: &[NO_LEAK, NO_USE_AFTER_FREE, NO_DATA_RACE, FUTURE_CONTRACT],
        sizes: [2, 2, 3],
        outcomes: &[POLLED_AGAIN, OWNER_FREES, WAKER_FREES],
        run: wake_vs_close,
    },
    Scenario {
        name: "futures-ring-vs-close",
        description: "The woken task ends the run while its waker still rings the doorbell.",
        properties: &[NO_DEADLOCK, NO_DATA_RACE, NO_USE_AFTER_FREE],
        sizes: [1, 2, 2],
        outcomes: &[WAITS_FOR_RING, OWNER_FREES, WAKER_FREES],
        run: ring_vs_close,
    },
    Scenario {
        name: "futures-wake-vs-drop",
        description: "A thread wakes a task while a host drops the runtime, which is asleep.",
        properties: &[NO_LEAK, NO_USE_AFTER_FREE, NO_DATA_RACE, FUTURE_CONTRACT],
        sizes: [1, 2, 2],
        outcomes: &[WAITS_FOR_RING, OWNER_FREES, WAKER_FREES],
        run: wake_vs_drop,
    },
    Scenario {
        name: "futures-last-waker",
        description: "Threads clone and drop a waker while the task ends and the runtime is dropped.",
        properties: &[NO_LEAK, NO_USE_AFTER_FREE, DROPPED_ONCE, FUTURE_CONTRACT],
        sizes: [2, 3, 4],
        outcomes: &[OWNER_FREES, WAKER_FREES],
        run: last_waker,
    },
    Scenario {
        name: "futures-stale-waker",
        description: "The waker of a task that has ended is used while another task has its slot.",
        properties: &[NO_DEADLOCK, NO_LEAK, FUTURE_CONTRACT],
        sizes: [1, 1, 1],
        outcomes: &[PARKS, STAYS_AWAKE],
        run: stale_waker,
    },
    Scenario {
        name: "futures-wake-vs-next-run",
        description: "A wake meets the end of its run and the next runs, which wear the gate out.",
        properties: &[NO_DEADLOCK, NO_LEAK, NO_USE_AFTER_FREE],
        sizes: [1, 2, 3],
        outcomes: &[WORN_OUT, PARKS, STAYS_AWAKE],
        run: wake_vs_next_run,
    },
];

/// The parker, with a resource that each ring uses and `release` frees.
struct Doorbell {
    parker: Parker,
    descriptor: Cell<()>,
    life: Value,
    /// What `wait` answers. It blocks only before `Now`.
    after_wait: Progress,
}

// SAFETY: the search checks each access to the cell.
unsafe impl Sync for Doorbell {}

impl Backend for Doorbell {
    fn ring(&self) {
        self.parker.ring();
        self.descriptor.get();
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        match self.after_wait {
            Progress::Now => self.parker.wait(),
            Progress::Later => Ok(Progress::Later),
        }
    }

    fn pause(&self) -> Progress {
        reach(WAITS_FOR_RING);
        self.parker.pause()
    }

    fn release(&self) {
        self.life.read();
        self.descriptor.set(());
    }
}

/// A runtime, and a watch on the part of it that wakers keep alive.
fn watched_runtime(after_wait: Progress) -> (Runtime, Watch) {
    let descriptor = Cell::new(());
    let backend = Value::new("the runtime's backend");
    let watch = backend.watch();
    let doorbell = Doorbell { parker: sys::parker(), descriptor, life: backend, after_wait };
    (Runtime::with_backend(TASKS, doorbell).unwrap_or_else(|error| unexpected(error)), watch)
}

fn drop_and_reach(runtime: Runtime, shared: Watch) {
    drop(runtime);
    join_threads();
    reach(if shared.was_dropped_on_this_thread() { OWNER_FREES } else { WAKER_FREES });
}

fn wake_vs_close(wakes: usize) {
    let (mut runtime, shared) = watched_runtime(Progress::Now);
    run(&mut runtime, async {
        drop(spawn(async move {
            start_waker(wakes).await;
            suspend().await;
            reach(POLLED_AGAIN);
            pending::<()>().await;
        }));
        yield_now().await;
        yield_now().await;
    });
    drop_and_reach(runtime, shared);
}

fn ring_vs_close(wakes: usize) {
    let (mut runtime, shared) = watched_runtime(Progress::Now);
    run(&mut runtime, woken_remotely(wakes));
    drop_and_reach(runtime, shared);
}

fn wake_vs_drop(wakes: usize) {
    let (mut runtime, shared) = watched_runtime(Progress::Later);
    drop(spawn_on(&mut runtime, async move {
        start_waker(wakes).await;
        pending::<()>().await;
    }));
    expect(runtime.run_for(usize::MAX) == Status::Asleep, "a runtime with no work is not asleep");
    drop_and_reach(runtime, shared);
}

fn last_waker(threads: usize) {
    let (mut runtime, shared) = watched_runtime(Progress::Now);
    run(&mut runtime, async {
        drop(spawn(async move {
            for _ in 0..threads {
                let waker = own_waker().await;
                thread("holder", move || {
                    let clone = waker.clone();
                    drop(waker);
                    drop(clone);
                });
            }
            Value::new("the output of a task with no handle")
        }));
        yield_now().await;
    });
    drop_and_reach(runtime, shared);
}

fn stale_waker(wakes: usize) {
    run(&mut runtime(), async {
        let stale = join(spawn(own_waker())).await;
        let next = spawn(async move {
            let (news, waker) = (News::new(), own_waker().await);
            let theirs = news.clone();
            thread("waker", move || {
                stale.wake();
                theirs.announce(wakes, waker);
            });
            news.wait(wakes).await;
            join_threads();
        });
        join(next).await;
    });
    reach_sleep();
}

/// The gate has three generations. The wake starts in its last, and the next run has new tables.
fn wake_vs_next_run(later_runs: usize) {
    sys::limit_generations(2);
    let mut runtime = runtime();
    run(&mut runtime, async {});
    run(&mut runtime, async {});
    run(&mut runtime, async { _ = start_waker(1).await });
    for _ in 0..later_runs {
        run(&mut runtime, async {});
    }
    if sys::gates_made() > 1 {
        reach(WORN_OUT);
    }
    join_threads();
    run(&mut runtime, async {
        woken_remotely(1).await;
        join_threads();
    });
    reach_sleep();
}
