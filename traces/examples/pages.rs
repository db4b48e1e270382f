//! Writes the files that `check-viewer.sh` opens: `pages FOLDER [TRACE]...`.
//!
//! Each sample of the tests becomes `NAME.html`, `NAME.mmd` and `NAME.txt` in the folder, and the
//! trace files become `given-0`, `given-1` and so on. `long.html` has 20,000 steps.

#[path = "../tests/samples/mod.rs"]
mod samples;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use corogate_trace::{TextOptions, Trace, write_atomically};

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(2)
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let folder = paths.next().ok_or("usage: pages FOLDER [TRACE]...")?;
    for (name, trace) in samples::all() {
        save(&trace, &folder.join(name))?;
    }
    write_atomically(folder.join("long.html"), samples::programs::ring(20_000).to_html()?)?;
    for (index, path) in paths.enumerate() {
        save(&Trace::read(path)?, &folder.join(format!("given-{index}")))?;
    }
    Ok(())
}

fn save(trace: &Trace, stem: &Path) -> Result<(), Box<dyn Error>> {
    write_atomically(stem.with_extension("html"), trace.to_html()?)?;
    write_atomically(stem.with_extension("mmd"), trace.to_mermaid()?)?;
    Ok(write_atomically(stem.with_extension("txt"), trace.to_text(&TextOptions::default())?)?)
}
