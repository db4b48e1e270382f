//! A search of one of our scenarios, by our explorer, by loom or by shuttle.

use std::process::Command;

use crate::measure::{Request, Searcher};
use crate::process::{self, Found, Run};

/// Followed by a request in JSON, it makes this program the child that searches.
pub const CHILD_FLAG: &str = "--search";

pub fn request(scenario: &str, producers: usize, searcher: Searcher) -> Request {
    Request { scenario: scenario.into(), producers, searcher, fault: None, workers: 1, seconds: 60 }
}

pub fn run(request: &Request) -> Run {
    let mut command = Command::new(std::env::current_exe().expect("this program has a path"));
    command.args([CHILD_FLAG, &serde_json::to_string(request).expect("it is plain data")]);
    process::measure(&mut command, |output| {
        let (size, is_violated, is_finished) = serde_json::from_str(output).ok()?;
        let found = match (is_violated, is_finished) {
            (true, _) => Found::Violation,
            (_, true) => Found::Nothing,
            _ => Found::Unfinished,
        };
        Some((found, size))
    })
}

pub fn serve(request: &str) {
    let request: Request = serde_json::from_str(request).expect("the parent wrote it");
    println!("{}", serde_json::json!(request.search()));
}
