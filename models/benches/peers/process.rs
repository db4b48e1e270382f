//! Runs one search in a process of its own, and takes its cost from the operating system.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    Nothing,
    Violation,
    /// It ran out of time.
    Unfinished,
}

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub found: Found,
    /// States, or executions.
    pub size: u64,
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    pub mebibytes: f64,
}

/// `read` makes sense of what the command prints.
pub fn measure(command: &mut Command, read: impl Fn(&str) -> Option<(Found, u64)>) -> Run {
    let (started, mut output) = (Instant::now(), String::new());
    let mut child = command.stdout(Stdio::piped()).spawn().expect("the search starts");
    child.stdout.take().expect("it is piped").read_to_string(&mut output).expect("it prints text");
    let usage = child.wait4().expect("the search ends").rusage;
    let (found, size) = read(&output).unwrap_or_else(|| panic!("{command:?} printed:\n{output}"));
    Run {
        found,
        size,
        cpu_seconds: (usage.utime + usage.stime).as_secs_f64(),
        wall_seconds: started.elapsed().as_secs_f64(),
        mebibytes: usage.maxrss as f64 / f64::from(1 << 20),
    }
}
