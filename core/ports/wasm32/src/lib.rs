//! The program on a JavaScript event loop. Nothing blocks: `host.mjs` calls `step` again and again,
//! each time on a fresh stack.

#![no_std]

use core::cell::RefCell;
use core::panic::PanicInfo;

use corogate_core::backend::{Progress, SystemError};
use corogate_core::{Backend, Status};
use port_program::{Port, Program, When};

mod host {
    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        /// Schedules a `step`.
        pub safe fn ring();
        /// Calls `produce`, at once or from a later event.
        pub safe fn start_producer(at_once: bool);
        /// Unregisters the event that calls `produce`, and tells whether that is finished.
        pub safe fn unregister() -> bool;
        /// Throws an error that names a place in the source.
        pub safe fn fail(file: *const u8, length: usize, line: u32) -> !;
    }
}

/// Like `Hosted`, but with a join that the host answers later.
struct EventLoop;

impl Backend for EventLoop {
    fn ring(&self) {
        host::ring();
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        Ok(Progress::Later)
    }

    fn join(&self) -> Progress {
        if host::unregister() { Progress::Now } else { Progress::Later }
    }

    fn pause(&self) -> Progress {
        Progress::Later
    }
}

const PORT: Port<EventLoop> = Port {
    backend: EventLoop,
    start_producer: |when| host::start_producer(when == When::BeforeBlock),
};

struct Owner(RefCell<Option<Program>>);

// SAFETY: this module's memory is not shared, so it has one thread.
unsafe impl Sync for Owner {}

static OWNER: Owner = Owner(RefCell::new(None));

/// Takes at most `budget` steps. Returns 0 for busy, 1 for asleep, 2 for joining and 3 for done.
#[unsafe(no_mangle)]
pub extern "C" fn step(budget: usize) -> u32 {
    match OWNER.0.borrow_mut().get_or_insert_with(Program::start).run_for(budget, &PORT) {
        Status::Busy => 0,
        Status::Asleep => 1,
        Status::Joining => 2,
        Status::Done(_) => 3,
    }
}

/// The producer. It never touches the owner, so the host may call it from inside `step`.
#[unsafe(no_mangle)]
pub extern "C" fn produce() {
    port_program::produce(&EventLoop);
}

#[panic_handler]
fn panic(info: &PanicInfo) -> ! {
    let (file, line) = info.location().map_or(("", 0), |place| (place.file(), place.line()));
    host::fail(file.as_ptr(), file.len(), line)
}
