//! The program on WASI preview 1, which has neither threads nor signals. The outside is another
//! process: the owner blocks on standard input, and runs the producer for each line that arrives.

use std::io::stdin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use corogate_core::backend::{Event, EventCalls, Pause};
use port_program::{Port, Program, When, produce};

/// A sticky event whose wait runs the callbacks of the input until one of them signals.
struct Input {
    is_signalled: AtomicBool,
}

impl EventCalls for Input {
    fn wait(&self) {
        while !self.is_signalled.swap(false, Relaxed) {
            stdin().lines().next().expect("the input stays open").expect("it is text");
            produce(&DOORBELL);
        }
    }

    fn signal(&self) {
        self.is_signalled.store(true, Relaxed);
    }
}

impl Pause for Input {
    fn pause(&self) {
        std::thread::yield_now();
    }
}

static DOORBELL: Event<AtomicU32, Input> =
    Event::new(AtomicU32::new(0), Input { is_signalled: AtomicBool::new(false) });

fn start_producer(when: When) {
    println!("asleep");
    match when {
        When::BeforeBlock => produce(&DOORBELL),
        When::WhileBlocked => println!("wake me"),
    }
}

fn main() {
    Program::start().run(&Port { backend: &DOORBELL, start_producer });
    println!("closed");
}
