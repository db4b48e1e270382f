//! A worker process, which runs one job. It speaks JSON, one value to a line.
//!
//! The first line of standard input is a [`Request`], and a second one says why to stop. The end of
//! input means that the parent is gone, however it died, so the worker exits.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{process, thread};

use corogate_engine::budget::Budget;
use serde::{Deserialize, Serialize};

use super::Job;
use super::limits::{Limits, Watch, own_memory};
use crate::cli::exit::{Error, Exit, Outcome};

pub const ARGUMENT: &str = "--worker";
const HEARTBEAT: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
pub(super) struct Request<J> {
    pub job: J,
    pub threads: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Message<Output> {
    Heartbeat { work: u64, memory: u64 },
    Done(Output),
}

pub fn run<J: Job>() -> Outcome {
    // Ctrl-C reaches every process of the terminal. A worker answers it with what it has found.
    let watch = Watch::start(&Limits::default(), Instant::now())?;
    let first = io::stdin().lines().next().transpose()?.unwrap_or_default();
    let request: Request<J> = serde_json::from_str(&first)
        .map_err(|_| Error("only `corogate check` starts workers".to_owned()))?;
    let budget = Arc::new(Budget::default());
    let (listener, reporter) = (budget.clone(), budget.clone());
    thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|why| listener.stop(why));
        process::exit(Exit::CutShort as i32);
    });
    thread::spawn(move || {
        loop {
            thread::sleep(HEARTBEAT);
            if let Some(why) = watch.interrupted() {
                reporter.stop(why);
            }
            send(&Message::<()>::Heartbeat { work: reporter.work(), memory: own_memory() });
        }
    });
    send(&Message::Done(request.job.run(request.threads, budget)));
    Ok(Exit::NothingFound)
}

/// The leading newline parts a message from anything that an engine has printed.
fn send(message: &Message<impl Serialize>) {
    let line = serde_json::to_string(message).expect("every key is a string");
    if writeln!(io::stdout().lock(), "\n{line}").is_err() {
        process::exit(Exit::CutShort as i32);
    }
}
