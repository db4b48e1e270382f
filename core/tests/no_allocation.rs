//! The core never allocates, from an executor's creation to the end of either close.

#![cfg(feature = "unix")]

#[path = "common/counting.rs"]
mod counting;

use corogate_core::backend::{Hosted, Progress};
use corogate_core::{Adapter, Backend, Context, Dispatcher, Executor, Exit, Fixed, Frame, Home};
use corogate_core::{Inbox, Notifier, Policy, Post, Registry, Resumed, Status};

/// The root awaits a child, which yields, parks, suspends and panics. Frame 3 only suspends.
#[derive(Default)]
struct Tour {
    child_resumes: u32,
    destroyed: u32,
}

impl<H: Home> Adapter<H> for Tour {
    fn is_done(&mut self, frame: Frame) -> bool {
        frame == Frame(2) && self.child_resumes == 4
    }

    fn resume(&mut self, frame: Frame, context: &mut Context<'_, H>) -> Resumed {
        self.child_resumes += u32::from(frame == Frame(2));
        match (frame.0, self.child_resumes) {
            (1, _) => Resumed::Await(Frame(2)),
            (2, 1) => Resumed::Yield,
            (2, 2) => Resumed::Park(context.wait_open().unwrap()),
            (2, 4) => Resumed::Panic(1),
            _ => Resumed::Suspend,
        }
    }

    fn destroy(&mut self, _: Frame, _: &mut Context<'_, H>) {
        self.destroyed += 1;
    }
}

fn tour(peers: u32) {
    let (registry, inbox) = (Registry::<Fixed<1, 2, 1, 1>>::new(), Inbox::new());
    let mut dispatcher = Dispatcher::new(Executor::new((&registry, &inbox), ()));
    let (mut frames, backend) = (Tour::default(), Hosted(|| {}));
    let notifier = Notifier::new((&registry, &inbox), &backend, dispatcher.start().unwrap());
    let main = dispatcher.executor_mut().spawn(Frame(1)).unwrap();
    let wake = dispatcher.executor_mut().wake_handle(main).unwrap();
    for _ in 0..peers {
        dispatcher.executor_mut().spawn(Frame(3)).unwrap();
    }
    dispatcher.set_policy(Policy { main: Some(main), fatal_panics: true });

    assert_eq!(dispatcher.run_for(100, &mut frames, &backend), Status::Asleep);
    let wait = dispatcher.executor().waits().next().unwrap();
    assert_eq!(notifier.notify(wait, 1).post, Post::Posted);
    assert_eq!(dispatcher.run_for(100, &mut frames, &backend), Status::Asleep);
    assert_eq!(notifier.wake(wake).post, Post::Posted);
    assert!(matches!(dispatcher.run(&mut frames, &backend), Exit::Ended(_)));
    assert_eq!(frames.destroyed, 2 + peers);
    assert!(dispatcher.executor_mut().poll().is_err());
}

fn allocations_of(work: impl FnOnce()) -> u64 {
    let before = counting::allocations();
    work();
    counting::allocations() - before
}

#[test]
fn a_whole_life_allocates_nothing() {
    assert_eq!(allocations_of(|| drop(std::hint::black_box(Box::new(1)))), 1);
    assert_eq!(allocations_of(|| tour(0)), 0);
    assert_eq!(allocations_of(|| tour(1)), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn the_signal_safe_backends_allocate_nothing() {
    use corogate_core::backend::{Descriptor, os};
    let eventfd = Descriptor::blocking(os::Fd::eventfd().unwrap());
    let pipe = Descriptor::blocking(os::Fd::pipe().unwrap());
    for backend in [&os::futex() as &dyn Backend, &eventfd, &pipe] {
        assert_eq!(allocations_of(|| backend.ring()), 0);
        assert_eq!(allocations_of(|| assert_eq!(backend.wait(), Ok(Progress::Now))), 0);
    }
}

#[test]
fn a_block_on_takes_a_few_kilobytes() {
    use corogate_core::futures::block_on;
    let nested = || block_on(async { block_on(async {}) });
    let before = counting::allocated_bytes();
    nested();
    assert!(counting::allocated_bytes() - before < 4096, "for two runtimes");
}
