//! Each native backend, run for real: park, be woken from outside, end through the terminal close.

#![cfg(feature = "unix")]

#[path = "../common/mod.rs"]
mod common;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use common::{Tables, leak, script, started, watchdog};
use corogate_core::backend::{Progress, SystemError, os};
use corogate_core::{Backend, Dispatcher, End, Ending, Exit, Notifier, Outcome, Post, Request};
use corogate_core::{Resumed, WaitHandle};

/// Counts a backend's waits, and can swallow its rings.
struct Watched<B> {
    inner: B,
    muted: AtomicBool,
    waits: AtomicU32,
}

impl<B: Backend> Backend for Watched<B> {
    fn ring(&self) {
        if !self.muted.load(SeqCst) {
            self.inner.ring();
        }
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        self.waits.fetch_add(1, SeqCst);
        self.inner.wait()
    }

    fn pause(&self) -> Progress {
        self.inner.pause()
    }

    fn release(&self) {
        self.inner.release();
    }
}

fn until(condition: impl Fn() -> bool) {
    while !condition() {
        thread::sleep(Duration::from_micros(200));
    }
}

/// An owner thread whose one task is parked on `wait`, and which has committed to sleep.
struct Sleeper<B: 'static> {
    backend: &'static Watched<B>,
    notifier: Notifier<Tables, &'static Watched<B>>,
    wait: WaitHandle,
    owner: JoinHandle<Option<Outcome>>,
}

/// Runs a task that parks on `wait`, and returns what it finds there.
fn park_on(
    wait: WaitHandle,
    run: impl FnOnce(&mut common::Script<common::Body<'_>>) -> Exit,
) -> Option<Outcome> {
    let (mut parked, mut outcome) = (false, None);
    let exit = run(&mut script(Box::new(|_, context| {
        if !std::mem::replace(&mut parked, true) {
            return Resumed::Park(wait);
        }
        outcome = context.wait_finish(wait).ok();
        Resumed::Return
    })));
    assert!(matches!(exit, Exit::Ended(End { ending: Ending::Complete, .. })), "{exit:?}");
    outcome
}

impl<B: Backend + Sync> Sleeper<B> {
    fn new(inner: B) -> Self {
        Self::driven_by(inner, |dispatcher, task, backend| dispatcher.run(task, backend))
    }

    fn driven_by(inner: B, drive: Drive<B>) -> Self {
        let backend = leak(Watched { inner, muted: false.into(), waits: 0.into() });
        let (mut dispatcher, home, gate) = started(&[1]);
        let wait = dispatcher.executor_mut().wait_open().unwrap();
        let owner = thread::spawn(move || {
            let outcome = park_on(wait, |task| drive(&mut dispatcher, task, backend));
            assert!(home.0.is_unused() && home.1.is_unused());
            outcome
        });
        until(|| backend.waits.load(SeqCst) > 0);
        Self { backend, notifier: Notifier::new(home, backend, gate), wait, owner }
    }

    fn notify(&self) -> Option<Request> {
        let heard = self.notifier.notify(self.wait, 42);
        assert_eq!(heard.post, Post::Posted);
        heard.request
    }

    fn assert_ends(self) {
        assert_eq!(self.owner.join().unwrap(), Some(Outcome::Completed(42)));
        assert_eq!(self.notifier.request(), Request::Closed);
    }
}

type Drive<B> =
    fn(&mut Dispatcher<Tables>, &mut common::Script<common::Body<'_>>, &Watched<B>) -> Exit;

/// Slowness cannot fail this. A spurious wake could, so the owner gets several tries to hang.
fn assert_hangs_without_ring<B: Backend + Sync + 'static>(sleeper: impl Fn() -> Sleeper<B>) {
    let hangs = |sleeper: Sleeper<B>| {
        sleeper.backend.muted.store(true, SeqCst);
        let swallowed = sleeper.notify() == Some(Request::IdleWake);
        thread::sleep(Duration::from_millis(100));
        let hung = swallowed && !sleeper.owner.is_finished();
        sleeper.backend.inner.ring();
        sleeper.assert_ends();
        hung
    };
    assert!((0..5).any(|_| hangs(sleeper())), "the owner wakes without a ring");
}

macro_rules! contract {
    ($backend:expr) => {
        #[test]
        fn is_woken_from_outside_and_closes() {
            let _watchdog = watchdog();
            let sleeper = Sleeper::new($backend);
            sleeper.notify();
            sleeper.assert_ends();
        }

        #[test]
        fn keeps_a_ring_that_comes_before_the_wait() {
            let _watchdog = watchdog();
            let backend = $backend;
            for _ in 0..3 {
                backend.ring();
                assert_eq!(backend.wait(), Ok(Progress::Now));
            }
        }

        #[test]
        fn sleeps_until_a_timeout_or_a_ring() {
            let _watchdog = watchdog();
            let (backend, started, mut waits) = ($backend, std::time::Instant::now(), 0);
            while let Some(left) = Duration::from_millis(30).checked_sub(started.elapsed()) {
                assert_eq!(backend.wait_for(left), Ok(Progress::Now));
                waits += 1;
            }
            assert!(waits < 10, "the owner polls instead of sleeping");
            backend.ring();
            assert_eq!(backend.wait_for(Duration::MAX), Ok(Progress::Now));
            thread::scope(|scope| {
                scope.spawn(|| backend.ring());
                assert_eq!(backend.wait_for(Duration::MAX), Ok(Progress::Now));
            });
        }

        #[test]
        fn sleeps_again_after_a_spurious_wake() {
            let _watchdog = watchdog();
            let sleeper = Sleeper::new($backend);
            sleeper.backend.ring();
            until(|| sleeper.backend.waits.load(SeqCst) > 1);
            thread::sleep(Duration::from_millis(20));
            assert!(sleeper.backend.waits.load(SeqCst) < 20, "the owner spins on an old ring");
            sleeper.notify();
            sleeper.assert_ends();
        }

        #[test]
        fn hangs_without_its_ring() {
            let _watchdog = watchdog();
            assert_hangs_without_ring(|| Sleeper::new($backend));
        }
    };
}

mod parker {
    use super::*;

    contract!(os::parker());

    #[test]
    fn serves_an_owner_on_another_thread_too() {
        let _watchdog = watchdog();
        let backend = os::parker();
        backend.ring();
        assert_eq!(backend.wait(), Ok(Progress::Now));
        let sleeper = Sleeper::new(backend);
        sleeper.notify();
        sleeper.assert_ends();
    }
}

#[cfg(unix)]
mod unix;
