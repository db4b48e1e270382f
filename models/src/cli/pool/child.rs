//! A worker process, as its parent sees it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{self, Command, Stdio};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};
use std::{env, thread};

use corogate_suite::check::{OUT_OF_MEMORY, is_about_memory};

use super::Job;
use super::worker::{ARGUMENT, Message, Request};

/// How much of a crashed worker's last line is quoted.
const MAX_ERROR_CHARS: usize = 200;
/// How long a worker has to hand in what it has found before it is killed.
const GRACE: Duration = Duration::from_secs(1);

pub(super) enum Event<Output> {
    Message(Message<Output>),
    /// Its output has ended. This is the line of its standard error that says why.
    Closed(String),
}

pub(super) struct Child<J: Job> {
    process: process::Child,
    started: Instant,
    result: Option<J::Output>,
    /// Why it was told to stop, and when.
    stop: Option<(String, Instant)>,
    pub threads: usize,
    pub work: u64,
    pub memory: u64,
}

impl<J: Job> Child<J> {
    /// Its events go to `events`, under `index`.
    pub fn spawn(
        request: &Request<J>,
        index: usize,
        events: Sender<(usize, Event<J::Output>)>,
    ) -> io::Result<Self> {
        let mut command = Command::new(this_program()?);
        command.arg(ARGUMENT).env("RUST_BACKTRACE", "0");
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let out = process.stdout.take().expect("it is piped");
        let err = process.stderr.take().expect("it is piped");
        let (started, threads) = (Instant::now(), request.threads);
        let mut child =
            Self { process, started, result: None, stop: None, threads, work: 0, memory: 0 };
        let last_error = thread::Builder::new().spawn(|| last_error_line(err))?;
        thread::Builder::new().spawn(move || {
            for message in lines(out).filter_map(|line| serde_json::from_slice(&line).ok()) {
                let _ = events.send((index, Event::Message(message)));
            }
            let _ = events.send((index, Event::Closed(last_error.join().unwrap_or_default())));
        })?;
        child.send(&serde_json::to_string(request)?);
        Ok(child)
    }

    /// A worker that cannot be reached has died, and its [`Event::Closed`] is on the way.
    fn send(&mut self, line: &str) {
        if let Some(input) = &mut self.process.stdin {
            let _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }

    pub fn receive(&mut self, message: Message<J::Output>) {
        match message {
            Message::Heartbeat { work, memory } => (self.work, self.memory) = (work, memory),
            Message::Done(result) => self.result = Some(result),
        }
    }

    /// Asks it to end with what it has found. `why` completes "cut short by …".
    pub fn stop(&mut self, why: &str) {
        if self.stop.is_none() {
            self.send(why);
            self.stop = Some((why.to_owned(), Instant::now()));
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.is_some()
    }

    pub fn kill_if_overdue(&mut self) {
        if self.stop.as_ref().is_some_and(|(_, since)| since.elapsed() > GRACE) {
            let _ = self.process.kill();
        }
    }

    /// After [`Event::Closed`]. Whatever happened to it, only its own word is a pass.
    pub fn finish(mut self, job: &J, last_error: &str) -> J::Output {
        let status = self.process.wait().map_or_else(|it| it.to_string(), |it| it.to_string());
        if let Some(output) = self.result.take() {
            return output;
        }
        let reason = match &self.stop {
            Some((why, _)) => format!("cut short by {why}"),
            None if is_about_memory(last_error) => OUT_OF_MEMORY.to_owned(),
            None if status.contains("SIGKILL") => {
                format!("the engine crashed ({status}), as when the system runs out of memory")
            }
            None => format!("the engine crashed ({status}) {last_error}").trim().to_owned(),
        };
        job.unfinished(reason, self.work, self.started.elapsed().as_secs_f64())
    }
}

impl<J: Job> Drop for Child<J> {
    fn drop(&mut self) {
        let _ = self.process.kill();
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

/// The line which says that memory ran out, or else the last one.
fn last_error_line(stream: impl Read) -> String {
    let mut kept = String::new();
    for line in lines(stream).filter(|line| !line.trim_ascii().is_empty()) {
        if !is_about_memory(&kept) {
            kept = String::from_utf8_lossy(&line).chars().take(MAX_ERROR_CHARS).collect();
        }
    }
    kept
}
