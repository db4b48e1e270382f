//! A worker process, as its parent sees it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{self, Command, Stdio};
use std::sync::mpsc::Sender;
use std::time::Instant;
use std::{env, thread};

use super::worker::{ARGUMENT, Message, Order};
use crate::cli::check::job::{Done, Job};

/// How much of a crashed worker's last line is quoted.
const MAX_LAST_WORDS: usize = 200;

pub(super) enum Event {
    Said(Message),
    /// Its output has ended. This is the last line of its standard error.
    Closed(String),
}

pub(super) struct Child {
    process: process::Child,
    started: Instant,
    result: Option<Result<Box<Done>, String>>,
    pub threads: usize,
    pub work: u64,
    pub memory: u64,
}

impl Child {
    /// Its events go to `events`, under `index`.
    pub fn spawn(order: &Order, index: usize, events: Sender<(usize, Event)>) -> io::Result<Self> {
        let mut command = Command::new(this_program()?);
        command.arg(ARGUMENT).env("RUST_BACKTRACE", "0");
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let out = process.stdout.take().expect("it is piped");
        let err = process.stderr.take().expect("it is piped");
        let (started, threads) = (Instant::now(), order.threads);
        let mut child = Self { process, started, result: None, threads, work: 0, memory: 0 };
        let last_words = thread::Builder::new().spawn(|| last_line(err))?;
        thread::Builder::new().spawn(move || {
            for message in lines(out).filter_map(|line| serde_json::from_slice(&line).ok()) {
                let _ = events.send((index, Event::Said(message)));
            }
            let _ = events.send((index, Event::Closed(last_words.join().unwrap_or_default())));
        })?;
        child.tell(&serde_json::to_string(order)?);
        Ok(child)
    }

    /// A worker that cannot be told has died, and its [`Event::Closed`] is on the way.
    pub fn tell(&mut self, line: &str) {
        if let Some(input) = &mut self.process.stdin {
            let _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }

    pub fn hear(&mut self, message: Message) {
        match message {
            Message::Beat { work, memory } => (self.work, self.memory) = (work, memory),
            Message::Done(result) => self.result = Some(result),
        }
    }

    pub fn kill(&mut self) {
        let _ = self.process.kill();
    }

    /// After [`Event::Closed`]. Whatever happened to it, only its own word is a pass.
    pub fn finish(mut self, job: &Job, last_words: &str, stopped_by: Option<&str>) -> Done {
        let status = self.process.wait().map_or_else(|it| it.to_string(), |it| it.to_string());
        let reason = match (self.result.take(), stopped_by) {
            (Some(Ok(done)), _) => return *done,
            (Some(Err(cause)), _) => cause,
            (None, Some(limit)) => format!("cut short by {limit}"),
            (None, None) => format!("the engine crashed ({status}) {last_words}").trim().to_owned(),
        };
        let mut done = job.incomplete(reason);
        (done.report.states, done.report.seconds) =
            (self.work, self.started.elapsed().as_secs_f64());
        done
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
        let _ = self.process.wait();
    }
}

/// If a build has replaced the file since the start, Linux still has the one that is running.
fn this_program() -> io::Result<PathBuf> {
    let path = env::current_exe()?;
    Ok(if cfg!(target_os = "linux") && !path.exists() { "/proc/self/exe".into() } else { path })
}

fn lines(stream: impl Read) -> impl Iterator<Item = Vec<u8>> {
    BufReader::new(stream).split(b'\n').map_while(Result::ok)
}

fn last_line(stream: impl Read) -> String {
    let line = lines(stream).filter(|line| !line.trim_ascii().is_empty()).last();
    String::from_utf8_lossy(&line.unwrap_or_default()).chars().take(MAX_LAST_WORDS).collect()
}
