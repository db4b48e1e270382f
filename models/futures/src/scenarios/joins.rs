//! Join handles on other threads, against the end of their task.

use std::future::pending;
use std::panic::resume_unwind;
use std::task::Waker;

use corogate_loom::future::block_on as block_on_elsewhere;

use super::parts::{
    PARKS, STAYS_AWAKE, has_output, own_waker, poll_with, reach_sleep, run, runtime, spawn,
    spawn_on,
};
use crate::execution::{RUN_BUDGET, join_threads, reach, thread};
use crate::futures::{JoinError, JoinHandle, Runtime, completion, yield_now};
use crate::property::{
    DROPPED_ONCE, FUTURE_CONTRACT, NO_DATA_RACE, NO_DEADLOCK, NO_LEAK, NO_USE_AFTER_FREE,
    RIGHT_ANSWER,
};
use crate::tracked::{Tracked, Value, Watch, expect, unexpected};
use crate::{Scenario, Status};

const FINISHED_FIRST: &str = "the task has ended when the handle is first asked";
const WAITS: &str = "the handle is asked before the task ends";
const OWNER_DROPS: &str = "the owner drops the output";
const HANDLE_DROPS: &str = "the handle drops the output";
const ENDS_FIRST: &str = "the task ends in spite of the abort";
const ABORTED: &str = "the abort cancels the task";

pub const ALL: &[Scenario] = &[
    Scenario {
        name: "futures-join-vs-end",
        description: "Another thread awaits a handle while its task returns.",
        properties: &[NO_DEADLOCK, NO_DATA_RACE, RIGHT_ANSWER],
        sizes: [1, 1, 1],
        outcomes: &[FINISHED_FIRST, WAITS],
        run: join_vs_end,
    },
    Scenario {
        name: "futures-join-vs-panic",
        description: "Another thread awaits a handle while its task panics.",
        properties: &[NO_DEADLOCK, NO_DATA_RACE, DROPPED_ONCE, RIGHT_ANSWER],
        sizes: [1, 1, 1],
        outcomes: &[FINISHED_FIRST, WAITS],
        run: join_vs_panic,
    },
    Scenario {
        name: "futures-join-vs-close",
        description: "Another thread awaits a handle while the runtime is dropped with its task.",
        properties: &[NO_DEADLOCK, NO_DATA_RACE, FUTURE_CONTRACT, RIGHT_ANSWER],
        sizes: [1, 1, 1],
        outcomes: &[FINISHED_FIRST, WAITS],
        run: join_vs_close,
    },
    Scenario {
        name: "futures-detach-vs-end",
        description: "Another thread drops a handle while its task returns a value.",
        properties: &[NO_LEAK, DROPPED_ONCE, NO_USE_AFTER_FREE],
        sizes: [1, 1, 1],
        outcomes: &[OWNER_DROPS, HANDLE_DROPS],
        run: detach_vs_end,
    },
    Scenario {
        name: "futures-abort-vs-sleep",
        description: "Another thread aborts the only task, for which the owner goes to sleep.",
        properties: &[NO_DEADLOCK, NO_DATA_RACE, FUTURE_CONTRACT],
        sizes: [1, 2, 2],
        outcomes: &[PARKS, STAYS_AWAKE],
        run: abort_vs_sleep,
    },
    Scenario {
        name: "futures-abort-vs-end",
        description: "Another thread aborts a task that yields and then returns.",
        properties: &[NO_LEAK, DROPPED_ONCE, RIGHT_ANSWER],
        sizes: [1, 2, 4],
        outcomes: &[ENDS_FIRST, ABORTED],
        run: abort_vs_end,
    },
];

/// Adds a task, and gives a watch on its future too.
fn spawn_watched<F: Future + 'static>(
    runtime: &mut Runtime,
    future: F,
) -> (JoinHandle<F::Output>, Watch) {
    let future = Tracked::new(future);
    let watch = future.watch();
    (runtime.spawn(future).unwrap_or_else(|error| unexpected(error)), watch)
}

fn run_all_tasks(runtime: &mut Runtime) {
    loop {
        match runtime.run_for(RUN_BUDGET) {
            Status::Busy => {}
            Status::Done(_) => return,
            status => unexpected(status),
        }
    }
}

/// Awaits a handle on another executor. It may answer only when the task's future is gone.
fn await_handle(handle: JoinHandle<Value>, future: Watch) -> Result<Value, JoinError> {
    let answer = block_on_elsewhere(handle);
    expect(future.is_dropped(), "a handle answers before its task's future is dropped");
    answer
}

/// Starts a thread that awaits the handle, and passes the answer to `judge`.
fn start_joiner(
    (mut handle, future): (JoinHandle<Value>, Watch),
    judge: fn(Result<Value, JoinError>),
) {
    thread("joiner", move || {
        if !handle.is_finished() {
            reach(WAITS);
            return judge(await_handle(handle, future));
        }
        reach(FINISHED_FIRST);
        expect(future.is_dropped(), "a handle is finished before its task's future is dropped");
        let polled = poll_with(&mut handle, Waker::noop());
        expect(polled.map(judge).is_ready(), "a handle that is finished does not answer");
    });
}

fn join_vs_end(_: usize) {
    let mut runtime = runtime();
    let task = spawn_watched(&mut runtime, async { Value::new("the output") });
    start_joiner(task, |answer| expect(has_output(answer), "a task that returned is cancelled"));
    run_all_tasks(&mut runtime);
}

fn join_vs_panic(_: usize) {
    let mut runtime = runtime();
    let panics = async { resume_unwind(Box::new(Value::new("the panic's payload"))) };
    start_joiner(spawn_watched(&mut runtime, panics), |answer| match answer {
        Err(JoinError::Panicked(panic)) => match panic.into_payload().downcast::<Value>() {
            Ok(payload) => payload.read(),
            Err(other) => unexpected(other),
        },
        other => unexpected(other),
    });
    run_all_tasks(&mut runtime);
}

/// One task has been polled, and the other is still an order.
fn join_vs_close(_: usize) {
    let is_cancelled = |answer| expect(!has_output(answer), "a task that never ends has an output");
    let mut runtime = runtime();
    let polled = spawn_watched(&mut runtime, pending());
    start_joiner(polled, is_cancelled);
    run(&mut runtime, async { drop(spawn(pending::<()>())) });
    start_joiner(spawn_watched(&mut runtime, pending()), is_cancelled);
}

fn detach_vs_end(_: usize) {
    let mut runtime = runtime();
    let output = Value::new("the output");
    let watch = output.watch();
    let handle = spawn_on(&mut runtime, async move {
        output.read();
        output
    });
    thread("holder", move || drop(handle));
    run_all_tasks(&mut runtime);
    join_threads();
    reach(if watch.was_dropped_on_this_thread() { OWNER_DROPS } else { HANDLE_DROPS });

    // An output that is not `Send` must not be left for the last waker to drop.
    let output = Tracked::new(());
    let watch = output.watch();
    let (handle, waker) = run(&mut runtime, async {
        let (completer, waker) = completion();
        let handle = spawn(async move {
            let _ = completer.post(own_waker().await);
            Some(output)
        });
        (handle, waker.await)
    });
    drop(handle);
    expect(watch.is_dropped(), "an output outlives its handle");
    thread("holder", move || drop(waker));
}

/// The first abort may also come before the run has begun.
fn abort_vs_sleep(aborts: usize) {
    let mut runtime = runtime();
    let (handle, future) = spawn_watched(&mut runtime, pending());
    thread("aborter", move || {
        for _ in 0..aborts {
            handle.abort();
        }
        expect(!has_output(await_handle(handle, future)), "an aborted task has an output");
    });
    run_all_tasks(&mut runtime);
    reach_sleep();
}

fn abort_vs_end(yields: usize) {
    let mut runtime = runtime();
    let (handle, future) = spawn_watched(&mut runtime, async move {
        for _ in 0..yields {
            yield_now().await;
        }
        Value::new("the output")
    });
    thread("aborter", move || {
        handle.abort();
        reach(if has_output(await_handle(handle, future)) { ENDS_FIRST } else { ABORTED });
    });
    run_all_tasks(&mut runtime);
}
