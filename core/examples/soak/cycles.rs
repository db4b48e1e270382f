//! Create, race and close. The producers race each other for one wait, on which the main task
//! parks, and race the close for another. Every other cycle ends in a teardown.
//!
//! An owner is slow to wake, so the second post would nearly always win. In half of the cycles the
//! producers therefore hold it back until the main task returns.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use corogate_core::{Adapter, Backend, Context, Dispatcher, Executor, Exit, Frame, Notifier};
use corogate_core::{Outcome, Policy, Post, Resumed, WaitHandle};

use crate::{HOME, Home, PRODUCERS, plain};

const MAIN: Frame = Frame(1);
const CHILD: Frame = Frame(2);

/// How many main tasks have returned. It is Relaxed, so that it adds no ordering.
static RETURNS: AtomicU64 = AtomicU64::new(0);

/// Bounds the holding back, because the owner may need the producer's core.
const PATIENCE: Duration = Duration::from_micros(30);

/// The two waits, and the value of `RETURNS` during their cycle.
type Job<B> = (Notifier<Home, Arc<B>>, [WaitHandle; 2], u64);

/// The posts that won, as the producers and as the owner count them.
#[derive(Debug, Default, PartialEq)]
struct Tally {
    posts: u64,
    sum: u64,
}

impl Tally {
    fn add(&mut self, posts: u64, sum: u64) {
        (self.posts, self.sum) = (self.posts + posts, self.sum.wrapping_add(sum));
    }
}

#[derive(Default)]
struct Owner {
    /// What the main task has yet to park on.
    wait: Option<WaitHandle>,
    done: bool,
    destroyed: u64,
    cancelled: u64,
    completed: Tally,
}

impl Adapter<Home> for Owner {
    fn is_done(&mut self, frame: Frame) -> bool {
        frame == MAIN && self.done
    }

    fn resume(&mut self, frame: Frame, _: &mut Context<'_, Home>) -> Resumed {
        if frame == CHILD {
            return Resumed::Suspend;
        }
        self.done = self.wait.is_none();
        RETURNS.fetch_add(self.done.into(), Relaxed);
        self.wait.take().map_or(Resumed::Return, Resumed::Park)
    }

    fn destroy(&mut self, _: Frame, _: &mut Context<'_, Home>) {
        self.destroyed += 1;
    }

    fn wait_ended(&mut self, _: WaitHandle, outcome: Outcome) {
        match outcome {
            // SAFETY: a wait has one outcome, and the winning post happened before it.
            Outcome::Completed(value) => self.completed.add(1, unsafe { plain::unwrap(value) }),
            Outcome::Cancelled => self.cancelled += 1,
        }
    }
}

fn produce<B: Backend>(jobs: mpsc::Receiver<Job<B>>, mut value: u64) -> Tally {
    let mut won = Tally::default();
    for (notifier, [parked_on, raced], returns) in jobs {
        for (wait, holds_back) in [(parked_on, false), (raced, returns % 4 >= 2)] {
            let start = Instant::now();
            while holds_back && RETURNS.load(Relaxed) == returns && start.elapsed() < PATIENCE {}
            value = value.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let wrapped = plain::wrap(value);
            if notifier.notify(wait, wrapped).post == Post::Posted {
                won.add(1, value);
            } else {
                // SAFETY: the value of a post that lost goes nowhere.
                unsafe { plain::unwrap(wrapped) };
            }
        }
    }
    won
}

fn cycle<B: Backend>(
    backend: B,
    owner: &mut Owner,
    child: bool,
    jobs: &[mpsc::SyncSender<Job<B>>],
) {
    let (mut dispatcher, backend) = (Dispatcher::new(Executor::new(HOME, ())), Arc::new(backend));
    let notifier = Notifier::new(HOME, backend.clone(), dispatcher.start().unwrap());
    let executor = dispatcher.executor_mut();
    let waits = [(); 2].map(|()| executor.wait_open().unwrap());
    let main = executor.spawn(MAIN).ok();
    if child {
        executor.spawn(CHILD).unwrap();
    }
    dispatcher.set_policy(Policy { main, fatal_panics: false });
    (owner.wait, owner.done) = (Some(waits[0]), false);
    let job = (notifier, waits, RETURNS.load(Relaxed));
    jobs.iter().for_each(|producer| producer.send(job.clone()).unwrap());
    assert!(matches!(dispatcher.run(owner, &backend), Exit::Ended(end) if Some(end.task) == main));
}

/// Returns how often a post beat the close.
pub fn run<B: Backend + Send + Sync>(make: impl Fn() -> B, cycles: u64) -> u64 {
    let (mut owner, mut won) = (Owner::default(), Tally::default());
    thread::scope(|scope| {
        let start = |seed| {
            let (jobs, queue) = mpsc::sync_channel(4);
            (jobs, scope.spawn(move || produce(queue, seed)))
        };
        let (jobs, producers): (Vec<_>, Vec<_>) = (0..PRODUCERS as u64).map(start).unzip();
        (0..cycles).for_each(|number| cycle(make(), &mut owner, number % 2 == 1, &jobs));
        drop(jobs);
        for tally in producers.into_iter().map(|producer| producer.join().unwrap()) {
            won.add(tally.posts, tally.sum);
        }
    });
    assert_eq!(owner.completed, won, "each winning post completes its wait, with its value");
    assert_eq!(won.posts + owner.cancelled, 2 * cycles, "each wait has one outcome");
    assert_eq!(owner.destroyed, cycles + cycles / 2, "each frame is destroyed once");
    won.posts - cycles
}
