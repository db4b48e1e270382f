//! A crowd of producers that have claimed their slots and not yet pushed them, against a close.
//!
//! No sequence of whole calls gets there, and no search has so many threads. So each producer
//! starts the next from inside its own push, and the last one runs the owner.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::AtomicU32;

use corogate_core::atomics::{Atomic, Atomics, Ordering, Site, WordName};
use corogate_core::backend::Hosted;
use corogate_core::{
    Adapter, Context, Dispatcher, Executor, Exit, Frame, Heap, Inbox, Notifier, Outcome, Post,
    Registry, Resumed, Status, WaitHandle, WakeHandle,
};
use corogate_engine::heartbeat::watched;
use corogate_engine::model::{Checked, NO_PANIC, Violation, ensure};
use corogate_harness::property::*;

use super::search::{CallLog, Search};
use super::sequence::crowd_sizes;

/// Each producer's call lies on the stack below the next one's.
const STACK_FOR_A_PRODUCER: usize = 8 << 10;
const LARGEST: u32 = 1 << 16;
const KINDS: [&str; 2] = ["posts", "wakes"];

pub(super) fn search(search: &Search) -> Option<String> {
    let cases =
        crowd_sizes(search.size).flat_map(|size| KINDS.map(|kind| format!("{size} {kind}\n")));
    cases.take_while(|_| search.may_try()).find(|case| {
        let current = case.clone();
        search.set_current(move || current.clone());
        !matches!(play(case, &CallLog::default()), Ok(Ok(())))
    })
}

pub(super) fn play(text: &str, log: &CallLog) -> Result<Checked, String> {
    let case =
        text.trim().split_once(' ').and_then(|(size, kind)| Some((size.parse().ok()?, kind)));
    let case = case.filter(|(size, kind)| (1..=LARGEST).contains(size) && KINDS.contains(kind));
    let (size, kind) = case.ok_or("its scenario_text must be a number, and `posts` or `wakes`")?;
    log.enter(format_args!("{size} {kind} claim their slots, the owner stops, and they push"));
    let (size, posts) = (size as usize, kind == "posts");
    let thread = std::thread::Builder::new().stack_size((size + 64) * STACK_FOR_A_PRODUCER);
    let thread = thread.spawn(move || watched(|| Crowd::new(size, posts).play()));
    let panicked = Violation { property: NO_PANIC, message: "the core panics".to_owned() };
    Ok(thread.map_err(|error| error.to_string())?.join().unwrap_or(Err(panicked)))
}

type Home = (Rc<Registry<Heap<Pausing>>>, Rc<Inbox<Heap<Pausing>>>);

const DOORBELL: Hosted<fn()> = Hosted(|| ());

/// One task for each producer, whose frame is the producer's number.
#[derive(Default)]
struct Frames {
    posts: bool,
    waits: Vec<WaitHandle>,
    wakers: Vec<WakeHandle>,
    destroyed: Vec<usize>,
    outcomes: Vec<Outcome>,
}

impl Adapter<Home> for Frames {
    fn is_done(&mut self, _: Frame) -> bool {
        false
    }

    fn resume(&mut self, _: Frame, context: &mut Context<'_, Home>) -> Resumed {
        if !self.posts {
            self.wakers.push(context.wake_handle(context.task()).expect("the task is live"));
            return Resumed::Suspend;
        }
        let wait = context.wait_open().expect("there is a slot for each task");
        self.waits.push(wait);
        Resumed::Park(wait)
    }

    fn destroy(&mut self, frame: Frame, _: &mut Context<'_, Home>) {
        self.destroyed.push(frame.0);
    }

    fn wait_ended(&mut self, _: WaitHandle, outcome: Outcome) {
        self.outcomes.push(outcome);
    }
}

struct Crowd {
    size: usize,
    notifier: Notifier<Home, Hosted<fn()>>,
    owner: RefCell<(Dispatcher<Home>, Frames)>,
    /// The first thing that went wrong.
    verdict: RefCell<Checked>,
}

impl Crowd {
    fn new(size: usize, posts: bool) -> Rc<Self> {
        const FITS: &str = "the crowd fits the tables";
        let (registry, inbox) = (Registry::with_capacity(1), Inbox::with_capacity(size, size));
        let home = (Rc::new(registry.expect(FITS)), Rc::new(inbox.expect(FITS)));
        let mut dispatcher =
            Dispatcher::new(Executor::with_capacity(home.clone(), (), 0).expect(FITS));
        let notifier = Notifier::new(home, DOORBELL, dispatcher.start().expect(FITS));
        for number in 0..size {
            dispatcher.executor_mut().spawn(Frame(number)).expect(FITS);
        }
        let owner = RefCell::new((dispatcher, Frames { posts, ..Frames::default() }));
        Rc::new(Self { size, notifier, owner, verdict: RefCell::new(Ok(())) })
    }

    fn run(&self) -> Status {
        let (dispatcher, frames) = &mut *self.owner.borrow_mut();
        dispatcher.run_for(10 * self.size + 20, frames, &DOORBELL)
    }

    fn expect(&self, holds: bool, property: &'static str, message: &str) {
        if self.verdict.borrow().is_ok() {
            let message = format_args!("{message}, in a crowd of {}", self.size);
            *self.verdict.borrow_mut() = ensure(holds, property, message);
        }
    }

    fn play(self: Rc<Self>) -> Checked {
        self.expect(self.run() == Status::Asleep, NO_FALSE_REFUSAL, "the tasks do not all park");
        self.verdict.borrow().clone()?;
        self.produce(0);
        let is_done = self.run() == Status::Done(Exit::Stopped);
        self.expect(is_done, NO_FALSE_REFUSAL, "the close goes on after all producers have left");

        let (_, frames) = &mut *self.owner.borrow_mut();
        frames.destroyed.sort_unstable();
        let once = frames.destroyed.iter().copied().eq(0..self.size);
        self.expect(once, DESTROY_ONCE, "the frames are not destroyed once each");
        let posted = (0..frames.waits.len() as u64).map(Outcome::Completed);
        let delivered = frames.outcomes.iter().copied().eq(posted);
        self.expect(delivered, ONE_OUTCOME, "a wait does not end with the post that won it");
        self.verdict.replace(Ok(()))
    }

    fn produce(self: &Rc<Self>, number: usize) {
        if number == self.size {
            return self.owner.borrow_mut().0.stop();
        }
        let crowd = self.clone();
        BEFORE_PUSH.set(Some(Box::new(move || {
            crowd.produce(number + 1);
            let message = "the join ends while a producer has yet to push";
            crowd.expect(crowd.run() == Status::Joining, NO_TOUCH_AFTER_RELEASE, message);
        })));
        let (wait, waker) = {
            let (_, frames) = &*self.owner.borrow();
            (frames.waits.get(number).copied(), frames.wakers.get(number).copied())
        };
        let heard = match wait {
            Some(wait) => self.notifier.notify(wait, number as u64),
            None => self.notifier.wake(waker.unwrap_or_default()),
        };
        self.expect(heard.post == Post::Posted, ONE_OUTCOME, "the first post does not win");
    }
}

thread_local!(static BEFORE_PUSH: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) });

/// A native word whose next push first runs `BEFORE_PUSH`.
struct Pausing(AtomicU32);

macro_rules! forward {
    ($($name:ident($($operand:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, site: Site, $($operand: $type),*) -> $result {
            if site == "posted.push" && let Some(pause) = BEFORE_PUSH.take() {
                pause();
            }
            Atomic::$name(&self.0, site, $($operand),*)
        }
    )*};
}

impl Atomic for Pausing {
    forward! {
        load(order: Ordering) -> u64;
        store(value: u64, order: Ordering) -> ();
        swap(value: u64, order: Ordering) -> u64;
        fetch_or(bits: u64, order: Ordering) -> u64;
        fetch_and(bits: u64, order: Ordering) -> u64;
        fetch_add(amount: u64, order: Ordering) -> u64;
        fetch_sub(amount: u64, order: Ordering) -> u64;
        compare_exchange(old: u64, new: u64, won: Ordering, lost: Ordering) -> Result<u64, u64>;
    }
}

impl Atomics for Pausing {
    type Word = Self;

    fn word(_: WordName<'_>) -> Self {
        Self(AtomicU32::new(0))
    }

    fn word_bits() -> u32 {
        32
    }

    fn generation_bits() -> u32 {
        8
    }
}
