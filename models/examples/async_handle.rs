//! A handle with which any thread can wake an event loop, and which the loop closes. The wrong one
//! closes its descriptor without waiting for a sender that is still inside.
//!
//! `cargo run --example async_handle`, or with `-- wrong`.

use corogate::Ordering::{AcqRel, Acquire, Relaxed, Release};
use corogate::platform::{Descriptor, DescriptorCalls, Errno};
use corogate::{AtomicU32, Check, Field, Report, call, reach, spin_until};

const PENDING: u32 = 1;
const CLOSING: u32 = 2;
const SENDER: u32 = 4;
const FIELDS: [Field; 3] = [
    Field::flag("Pending", PENDING as u64),
    Field::flag("Closing", CLOSING as u64),
    Field::number("senders", 2, 30),
];

#[derive(Clone, Copy)]
struct Handle {
    state: AtomicU32,
    descriptor: Descriptor,
    is_right: bool,
}

impl Handle {
    /// Only the send that makes the handle pending writes to the descriptor.
    fn send(&self) {
        let enter = |state| (state & CLOSING == 0).then_some((state | PENDING) + SENDER);
        let Ok(before) = self.state.fetch_update(AcqRel, Relaxed, enter) else {
            return reach("a send came too late");
        };
        if before & PENDING == 0 {
            spin_until(|| self.descriptor.write() != Err(Errno::Interrupted));
        }
        self.state.fetch_sub(SENDER, Release);
    }

    fn receive(&self) {
        spin_until(|| self.descriptor.poll().and_then(|()| self.descriptor.read()).is_ok());
        self.state.fetch_and(!PENDING, Acquire);
    }

    fn close(&self) {
        if self.state.fetch_or(CLOSING, AcqRel) >= SENDER {
            reach("the close found a sender inside");
        }
        if self.is_right {
            spin_until(|| self.state.load(Acquire) < SENDER);
        }
        self.descriptor.close();
    }
}

fn check(is_right: bool) -> Check {
    Check::new("async-handle", move |setup| {
        let state = AtomicU32::with_fields("state", 0, &FIELDS);
        let handle = Handle { state, descriptor: Descriptor::counter(), is_right };
        setup.thread("loop", move || {
            call("receive", || handle.receive());
            call("close", || handle.close());
        });
        setup.identical_threads("sender", 2, move || call("send", || handle.send()));
        setup.must_reach("a send came too late");
        setup.must_reach("the close found a sender inside");
    })
}

fn main() -> Report {
    check(!std::env::args().any(|word| word == "wrong")).run()
}

#[test]
fn the_right_handle_holds() {
    let report = check(true).run();
    assert_eq!(report.verdict(), corogate::Verdict::Holds, "{report}");
}

#[test]
fn the_wrong_handle_writes_to_a_closed_descriptor() {
    let report = check(false).run();
    let trace = report.trace().expect("a counterexample");
    assert_eq!(trace.message, "`write` is called on a closed descriptor");
}
