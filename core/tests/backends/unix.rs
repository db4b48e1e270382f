//! The backends that make system calls themselves: signals, `errno`, descriptors and `epoll`.

use std::io::Read;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::thread::JoinHandleExt;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;

use corogate_core::backend::os::Fd;
use corogate_core::backend::{Descriptor, DescriptorCalls, Errno};

use super::*;

type Handler<'a> = &'a (dyn Fn() + Sync);

/// Runs `handler` in a signal handler on the sleeping owner's thread, and waits for it.
fn interrupt<B>(sleeper: &Sleeper<B>, handler: Handler<'_>) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    static HANDLER: AtomicPtr<Handler<'static>> = AtomicPtr::new(std::ptr::null_mut());
    extern "C" fn on_signal(_: libc::c_int) {
        // SAFETY: `interrupt` keeps the handler alive until the pointer is null again.
        unsafe { (*HANDLER.load(SeqCst))() };
        HANDLER.store(std::ptr::null_mut(), SeqCst);
    }
    let _turn = ONE_AT_A_TIME.lock();
    HANDLER.store((&raw const handler).cast_mut().cast(), SeqCst);
    // SAFETY: zero is a valid action, and the thread is not yet joined. Without SA_RESTART the
    // owner's system call fails with EINTR.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        assert_eq!(libc::sigaction(libc::SIGUSR1, &action, std::ptr::null_mut()), 0);
        assert_eq!(libc::pthread_kill(sleeper.owner.as_pthread_t() as _, libc::SIGUSR1), 0);
    }
    until(|| HANDLER.load(SeqCst).is_null());
}

macro_rules! signal_contract {
    ($backend:expr) => {
        contract!($backend);

        #[test]
        fn is_notified_from_a_signal_handler() {
            let _watchdog = watchdog();
            let sleeper = Sleeper::new($backend);
            let (notifier, wait) = (sleeper.notifier.clone(), sleeper.wait);
            interrupt(&sleeper, &|| _ = notifier.notify(wait, 42));
            sleeper.assert_ends();
        }

        #[test]
        fn takes_eintr_for_a_spurious_wake() {
            let _watchdog = watchdog();
            let sleeper = Sleeper::new($backend);
            while sleeper.backend.waits.load(SeqCst) < 4 {
                assert!(!sleeper.owner.is_finished());
                interrupt(&sleeper, &|| {});
            }
            sleeper.notify();
            sleeper.assert_ends();
        }
    };
}

/// A number that was closed may be anybody's by now.
fn assert_is_never_written_after_release(backend: Descriptor<Fd>) {
    let sleeper = Sleeper::new(backend);
    let backend = &sleeper.backend.inner;
    sleeper.notify();
    sleeper.assert_ends();

    let heirs: Vec<Fd> = (0..4).map(|_| Fd::pipe().unwrap()).collect();
    backend.ring();
    assert!(heirs.iter().all(|heir| heir.read() == Err(Errno::WouldBlock)));
    assert_eq!(backend.calls().write(), Err(Errno::Other(libc::EBADF)));
    assert_eq!(backend.wait(), Err(SystemError(libc::EBADF)));
    assert_eq!(backend.calls().as_raw_fd(), -1);
}

mod pipe {
    use super::*;

    fn pipe() -> Descriptor<Fd> {
        Descriptor::blocking(Fd::pipe().unwrap())
    }

    signal_contract!(pipe());

    #[test]
    fn is_never_written_after_release() {
        let _watchdog = watchdog();
        assert_is_never_written_after_release(pipe());
    }

    #[test]
    fn a_hosted_one_stays_open_and_is_silent_after_each_run() {
        let backend = Descriptor::hosted(Fd::pipe().unwrap());
        let number = backend.calls().as_raw_fd();
        let (mut dispatcher, ..) = started(&[]);
        for _ in 0..2 {
            // More than one read takes.
            (0..100).for_each(|_| backend.ring());
            assert_eq!(dispatcher.run(&mut script(|_, _| unreachable!()), &backend), Exit::Stopped);
            assert_eq!(backend.calls().as_raw_fd(), number);
            assert_eq!(backend.calls().read(), Err(Errno::WouldBlock));
            dispatcher.start().unwrap();
        }
    }

    #[test]
    fn a_full_one_neither_blocks_a_ring_nor_changes_errno() {
        let _watchdog = watchdog();
        let backend = pipe();
        while backend.calls().write() != Err(Errno::WouldBlock) {}
        errno::set_errno(errno::Errno(libc::EDOM));
        backend.ring();
        assert_eq!(errno::errno().0, libc::EDOM);
        assert_eq!(backend.wait(), Ok(Progress::Now));
    }

    #[test]
    fn a_close_waits_for_a_call_that_is_inside() {
        let _watchdog = watchdog();
        let fd = Fd::pipe().unwrap();
        // SAFETY: `fd` is open for as long as this borrow.
        let reader = unsafe { BorrowedFd::borrow_raw(fd.as_raw_fd()) }.try_clone_to_owned();
        let mut reader = std::io::PipeReader::from(reader.unwrap());
        thread::scope(|scope| {
            scope.spawn(|| while fd.write() != Err(Errno::Other(libc::EBADF)) {});
            while fd.read().is_err() {}
            fd.close();
        });
        // Only a pipe whose writing end is closed has an end.
        assert!(reader.read_to_end(&mut Vec::new()).is_ok());
    }
}

#[cfg(target_os = "linux")]
mod futex {
    use super::*;

    signal_contract!(os::futex());
}

#[cfg(target_os = "linux")]
mod eventfd {
    use std::os::fd::{FromRawFd, OwnedFd};

    use corogate_core::Status;

    use super::*;

    signal_contract!(Descriptor::blocking(Fd::eventfd().unwrap()));

    #[test]
    fn is_never_written_after_release() {
        let _watchdog = watchdog();
        assert_is_never_written_after_release(Descriptor::blocking(Fd::eventfd().unwrap()));
    }

    /// A host's loop, which gives the dispatcher three steps at a time.
    fn in_epoll_loop<const TRIGGER: i32>() -> Sleeper<Descriptor<Fd>> {
        Sleeper::driven_by(
            Descriptor::hosted(Fd::eventfd().unwrap()),
            |dispatcher, task, backend| {
                let mut event =
                    libc::epoll_event { events: (libc::EPOLLIN | TRIGGER) as u32, u64: 0 };
                let doorbell = backend.inner.calls().as_raw_fd();
                // SAFETY: the descriptor is new, and the pointer is to one event.
                let epoll = unsafe {
                    let epoll = libc::epoll_create1(libc::EPOLL_CLOEXEC);
                    assert_eq!(
                        libc::epoll_ctl(epoll, libc::EPOLL_CTL_ADD, doorbell, &mut event),
                        0
                    );
                    OwnedFd::from_raw_fd(epoll)
                };
                loop {
                    let timeout = match dispatcher.run_for(3, task, backend) {
                        Status::Busy => 0,
                        Status::Joining => 1,
                        Status::Asleep => -1,
                        Status::Done(exit) => return exit,
                    };
                    // SAFETY: there is room for one event.
                    unsafe { libc::epoll_wait(epoll.as_raw_fd(), &mut event, 1, timeout) };
                }
            },
        )
    }

    #[test]
    fn sits_in_a_level_triggered_epoll_loop() {
        let _watchdog = watchdog();
        assert_hangs_without_ring(in_epoll_loop::<0>);
    }

    #[test]
    fn sits_in_an_edge_triggered_epoll_loop() {
        let _watchdog = watchdog();
        let sleeper = in_epoll_loop::<{ libc::EPOLLET }>();
        sleeper.backend.ring();
        until(|| sleeper.backend.waits.load(SeqCst) > 1);
        sleeper.notify();
        sleeper.assert_ends();
    }
}
