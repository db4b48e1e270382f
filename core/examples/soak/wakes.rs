//! Wakes, none of which may coalesce. A producer wakes each of its tasks once, and then waits until
//! all have run, so a lost wake is a hang. With one task each, the owner sleeps for most wakes.

use std::sync::mpsc;
use std::thread;

use corogate_core::{Adapter, Backend, Context, Dispatcher, Executor, Exit, Frame, Notifier};
use corogate_core::{Post, Resumed, WakeHandle};

use crate::plain::Plain;
use crate::{HOME, Home, MOST_TASKS, PRODUCERS};

const ROUNDS: u64 = 1000;

struct Owner<'a> {
    rounds: u64,
    /// The round that each task was last woken for. Only the wake orders it.
    sent: &'a [Plain<u64>],
    resumes: Vec<u64>,
    /// For each producer, how many resumes its tasks have had, and where it hears of a full round.
    groups: Vec<(usize, mpsc::Sender<()>)>,
}

impl Adapter<Home> for Owner<'_> {
    fn is_done(&mut self, Frame(task): Frame) -> bool {
        self.resumes[task] > self.rounds
    }

    fn resume(&mut self, Frame(task): Frame, _: &mut Context<'_, Home>) -> Resumed {
        // SAFETY: the wake orders the last write, and the next one waits for `round_over`.
        let sent = unsafe { self.sent[task].get() };
        assert_eq!(sent, self.resumes[task], "one resume for each wake");
        self.resumes[task] += 1;
        let group_size = self.sent.len() / PRODUCERS;
        let (resumes, round_over) = &mut self.groups[task / group_size];
        *resumes += 1;
        if self.resumes[task] > self.rounds {
            return Resumed::Return;
        }
        if resumes.is_multiple_of(group_size) {
            round_over.send(()).unwrap();
        }
        Resumed::Suspend
    }

    fn destroy(&mut self, _: Frame, _: &mut Context<'_, Home>) {}
}

/// One executor's life. Returns how many wakes it delivered.
fn life<B: Backend + Sync>(backend: &B, tasks: usize, rounds: u64) -> u64 {
    let mut dispatcher = Dispatcher::new(Executor::new(HOME, ()));
    let notifier = Notifier::new(HOME, backend, dispatcher.start().unwrap());
    let executor = dispatcher.executor_mut();
    let spawn = |task| executor.spawn(Frame(task)).and_then(|id| executor.wake_handle(id));
    let wakes: Vec<WakeHandle> = (0..tasks).map(spawn).collect::<Result<_, _>>().unwrap();
    let sent: Vec<Plain<u64>> = (0..tasks).map(|_| Plain::default()).collect();
    let mut owner = Owner { rounds, sent: &sent, resumes: vec![0; tasks], groups: Vec::new() };
    thread::scope(|scope| {
        let groups = wakes.chunks(tasks / PRODUCERS).zip(sent.chunks(tasks / PRODUCERS));
        let start = |(wakes, sent): (&[WakeHandle], &[Plain<u64>]), turns: mpsc::Receiver<()>| {
            for (round, ()) in (1..=rounds).zip(turns) {
                for (wake, sent) in wakes.iter().zip(sent) {
                    // SAFETY: the owner reads it only between the wake and the next turn.
                    unsafe { sent.set(round) };
                    assert_eq!(notifier.wake(*wake).post, Post::Posted);
                }
            }
        };
        let mut producers = Vec::new();
        for group in groups {
            let (round_over, turns) = mpsc::channel();
            owner.groups.push((0, round_over));
            producers.push(scope.spawn(move || start(group, turns)));
        }
        assert!(matches!(dispatcher.run(&mut owner, backend), Exit::Ended(_)));
        // Unlike the scope, a join also waits until the thread has freed its memory.
        producers.into_iter().for_each(|producer| producer.join().unwrap());
    });
    let delivered = owner.resumes.iter().map(|resumes| resumes - 1).sum();
    assert_eq!(delivered, tasks as u64 * rounds);
    delivered
}

/// Delivers at least `wakes` wakes, and returns how many.
pub fn run<B: Backend + Sync>(make: impl Fn() -> B, wakes: u64) -> u64 {
    let mut delivered = 0;
    for tasks in [PRODUCERS, 16 * PRODUCERS, MOST_TASKS].into_iter().cycle() {
        if delivered >= wakes {
            break;
        }
        delivered += life(&make(), tasks, (wakes - delivered).div_ceil(tasks as u64).min(ROUNDS));
    }
    delivered
}
