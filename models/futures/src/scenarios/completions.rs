//! Completions: a post or a drop on one thread, against a poll or a drop on another.

use std::future::pending;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Wake, Waker};

use super::parts::{
    PARKS, STAYS_AWAKE, join, own_waker, poll_with, reach_sleep, run, runtime, spawn,
};
use crate::Scenario;
use crate::execution::{join_threads, reach, thread};
use crate::futures::{Abandoned, Completer, Completion, completion, yield_now};
use crate::property::{DROPPED_ONCE, NO_DATA_RACE, NO_DEADLOCK, NO_LEAK, RIGHT_ANSWER};
use crate::tracked::{Value, expect, unexpected};

const POSTED_FIRST: &str = "the post comes before the first poll";
const TAKEN: &str = "the post is taken, and dropped with the completion";
const GIVEN_BACK: &str = "the post is given back";
const POLLED_IN_WAKE: &str = "the waker polls the completion";

pub const ALL: &[Scenario] = &[
    Scenario {
        name: "futures-completion-post",
        description: "A thread posts while the completion is polled by one task and then by another.",
        properties: &[NO_DEADLOCK, NO_DATA_RACE, RIGHT_ANSWER],
        sizes: [1, 1, 1],
        outcomes: &[POSTED_FIRST, PARKS, STAYS_AWAKE],
        run: post,
    },
    Scenario {
        name: "futures-completion-abandon",
        description: "A thread drops the completer while a task awaits the completion.",
        properties: &[NO_DEADLOCK, RIGHT_ANSWER],
        sizes: [1, 1, 2],
        outcomes: &[PARKS, STAYS_AWAKE],
        run: abandon,
    },
    Scenario {
        name: "futures-completion-cancel",
        description: "A thread posts while the end of the run drops the task that awaits it.",
        properties: &[NO_LEAK, DROPPED_ONCE, RIGHT_ANSWER],
        sizes: [1, 1, 1],
        outcomes: &[TAKEN, GIVEN_BACK],
        run: cancel,
    },
    Scenario {
        name: "futures-completion-reentry",
        description: "Another executor's waker uses the completion when it is woken or dropped.",
        properties: &[NO_DEADLOCK, RIGHT_ANSWER],
        sizes: [1, 1, 1],
        outcomes: &[POSTED_FIRST, POLLED_IN_WAKE],
        run: reentry,
    },
];

fn start_poster(completer: Completer<Value>) {
    thread("poster", move || {
        let posted = Value::new("the posted value");
        expect(completer.post(posted).is_ok(), "a post that somebody waits for is given back");
    });
}

#[track_caller]
fn read(answer: Result<Value, Abandoned>) {
    answer.unwrap_or_else(|error| unexpected(error)).read();
}

fn post(_: usize) {
    let (completer, mut answer) = completion();
    start_poster(completer);
    run(&mut runtime(), async {
        if let Poll::Ready(answer) = poll_with(&mut answer, &own_waker().await) {
            reach(POSTED_FIRST);
            return read(answer);
        }
        read(join(spawn(answer)).await);
        reach_sleep();
    });
}

fn abandon(completions: usize) {
    let (completers, answers): (Vec<_>, Vec<_>) =
        (0..completions).map(|_| completion::<Value>()).unzip();
    thread("dropper", move || drop(completers));
    run(&mut runtime(), async {
        for answer in answers {
            expect(answer.await.is_err(), "a completion has a value that nobody posted");
        }
    });
    reach_sleep();
}

fn cancel(_: usize) {
    let (completer, mut answer) = completion();
    run(&mut runtime(), async {
        drop(spawn(async move {
            let polled = poll_with(&mut answer, &own_waker().await);
            expect(polled.is_pending(), "a completion is ready before its post");
            thread("poster", move || {
                let posted = Value::new("the posted value");
                match completer.post(posted) {
                    Ok(()) => reach(TAKEN),
                    Err(posted) => {
                        posted.read();
                        reach(GIVEN_BACK);
                    }
                }
            });
            pending::<()>().await;
        }));
        yield_now().await;
    });

    // A post after the drop has no race to win.
    let (completer, answer) = completion();
    drop(answer);
    expect(completer.post(()).is_err(), "a post is taken after the completion was dropped");
}

/// A waker that polls its completion on the spot.
struct Inline(corogate_loom::sync::Mutex<Completion<Value>>);

impl Inline {
    fn poll(&self, waker: &Waker) -> bool {
        let mut answer = self.0.lock().expect("nothing panics under this lock");
        poll_with(&mut *answer, waker).map(read).is_ready()
    }
}

impl Wake for Inline {
    fn wake(self: Arc<Self>) {
        expect(self.poll(Waker::noop()), "a completion wakes its task before it is ready");
        reach(POLLED_IN_WAKE);
    }
}

/// A waker whose drop drops the completer.
struct Owning(#[expect(dead_code, reason = "it is only dropped")] Mutex<Completer<()>>);

impl Wake for Owning {
    fn wake(self: Arc<Self>) {}
}

fn reentry(_: usize) {
    let (completer, answer) = completion();
    let inline = Arc::new(Inline(answer.into()));
    start_poster(completer);
    if inline.poll(&inline.clone().into()) {
        reach(POSTED_FIRST);
    }
    join_threads();

    let owned_by_its_waker = || {
        let (completer, mut answer) = completion();
        let polled = poll_with(&mut answer, &Arc::new(Owning(completer.into())).into());
        expect(polled.is_pending(), "a completion is ready before its post");
        answer
    };
    drop(owned_by_its_waker());
    let mut answer = owned_by_its_waker();
    // This drops the first waker, and the next poll finds the completer gone.
    let _ = poll_with(&mut answer, Waker::noop());
    let polled = poll_with(&mut answer, Waker::noop());
    expect(polled == Poll::Ready(Err(Abandoned)), "a dropped completer leaves its completion open");
}
