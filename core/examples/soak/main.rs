//! Runs real threads against each native backend, and checks for hangs, leaks and exact counts.
//!
//! `soak [CYCLES WAKES]`: by default a million create, race and close cycles and a hundred million
//! wakes, for each backend.

#[path = "../../tests/common/counting.rs"]
mod counting;
mod cycles;
mod plain;
mod wakes;

use std::process::ExitCode;
use std::sync::Barrier;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, thread};

use corogate_core::backend::{Progress, SystemError, os};
use corogate_core::{Backend, Fixed, Inbox, Registry};

use plain::Plain;

const PRODUCERS: usize = 2;
const MOST_TASKS: usize = 1024;

type Profile = Fixed<18, MOST_TASKS, 18, 0>;
type Home = (&'static Registry<Profile>, &'static Inbox<Profile>);

static REGISTRY: Registry<Profile> = Registry::new();
static INBOX: Inbox<Profile> = Inbox::new();
static HOME: Home = (&REGISTRY, &INBOX);

static RINGS: AtomicU64 = AtomicU64::new(0);
static CLOSES: AtomicU64 = AtomicU64::new(0);

/// Watches one doorbell. It adds no ordering to what it watches.
struct Audited<B> {
    inner: B,
    released: Plain<bool>,
}

impl<B: Backend> Backend for Audited<B> {
    fn ring(&self) {
        self.inner.ring();
        // SAFETY: a ring ends before the release begins.
        assert!(!unsafe { self.released.get() }, "the doorbell was released before a ring ended");
        RINGS.fetch_add(1, Relaxed);
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        self.inner.wait()
    }

    fn pause(&self) -> Progress {
        self.inner.pause()
    }

    fn release(&self) {
        // SAFETY: only the owner releases, and every ring has ended.
        unsafe {
            assert!(!self.released.get(), "the doorbell was released twice");
            self.released.set(true);
        }
        self.inner.release();
        CLOSES.fetch_add(1, Relaxed);
    }
}

/// Bytes and descriptors.
fn holdings() -> (isize, usize) {
    (counting::live_bytes(), fs::read_dir("/dev/fd").map_or(0, Iterator::count))
}

fn soak<B: Backend + Send + Sync>(name: &str, make: fn() -> B, (cycles, wakes): (u64, u64)) {
    let make = || Audited { inner: make(), released: Plain::default() };
    // The standard library keeps a few things from its first use of threads and channels.
    let run = |cycles, wakes| {
        let owner = || (cycles::run(make, cycles), wakes::run(make, wakes));
        thread::scope(|scope| scope.spawn(owner).join().expect("a panic ends the process"))
    };
    run(10, 10);
    let (before, rings, start) = (holdings(), RINGS.load(Relaxed), Instant::now());
    let (completed, delivered) = run(cycles, wakes);
    assert_eq!(holdings(), before, "bytes or descriptors leaked");
    assert!(REGISTRY.is_unused() && INBOX.is_unused(), "a gate or a wait leaked");
    println!(
        "{name}: {cycles} cycles, whose raced wait completed {completed} times; {delivered} wakes; \
         {} rings; no leak; {:.1?}",
        RINGS.load(Relaxed) - rings,
        start.elapsed()
    );
}

/// Makes a failed check on any thread, and two minutes without a close, end the process.
fn exit_on_failure() {
    std::panic::set_hook(Box::new(|failure| {
        eprintln!("soak failed: {failure}");
        std::process::exit(1);
    }));
    static STARTED: Barrier = Barrier::new(2);
    thread::spawn(|| {
        STARTED.wait();
        loop {
            let closes = CLOSES.load(Relaxed);
            thread::sleep(Duration::from_secs(120));
            assert!(CLOSES.load(Relaxed) != closes, "it hangs");
        }
    });
    // A thread allocates as it starts, which must not look like a leak.
    STARTED.wait();
}

fn main() -> ExitCode {
    let numbers: Vec<Option<u64>> =
        std::env::args_os().skip(1).map(|word| word.to_str()?.parse().ok()).collect();
    let size = match numbers[..] {
        [] => (1_000_000, 100_000_000),
        [Some(cycles), Some(wakes)] => (cycles, wakes),
        _ => {
            eprintln!("usage: soak [CYCLES WAKES], both whole numbers");
            return ExitCode::from(2);
        }
    };
    exit_on_failure();
    #[cfg(unix)]
    {
        use corogate_core::backend::Descriptor;
        #[cfg(target_os = "linux")]
        soak("futex", os::futex, size);
        #[cfg(target_os = "linux")]
        soak("eventfd", || Descriptor::blocking(os::Fd::eventfd().expect("an eventfd")), size);
        soak("pipe", || Descriptor::blocking(os::Fd::pipe().expect("a pipe")), size);
    }
    soak("parker", os::parker, size);
    ExitCode::SUCCESS
}
