//! Where findings and reports go. A place that cannot be written is found out before the search.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use corogate_trace::Trace;

use super::console;
use super::exit::Error;

const DEFAULT: &str = "corogate-out";

#[derive(clap::Args)]
pub(super) struct Folder {
    /// The folder for counterexamples [default: corogate-out, made when needed]
    #[arg(long = "out", value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    given: Option<PathBuf>,
}

impl Folder {
    pub fn path(&self) -> &Path {
        self.given.as_deref().unwrap_or(Path::new(DEFAULT))
    }

    /// Makes a folder that was asked for. The default may never be needed, so it only gets a warning.
    pub fn prepare(&self) -> Result<(), Error> {
        let path = self.path();
        if self.given.is_some() {
            return prepare(path);
        }
        if let Err(cause) = probe(if path.exists() { path } else { Path::new(".") }) {
            console::warn(&format!(
                "{DEFAULT}: cannot write here: {cause}. A counterexample would be printed but not \
                 saved; choose another folder with --out."
            ));
        }
        Ok(())
    }

    /// Saves `trace` as `stem.json`.
    pub fn save(&self, stem: &str, trace: &Trace) -> Result<PathBuf, Error> {
        let folder = self.path();
        fs::create_dir_all(folder).map_err(|cause| Error::in_file(folder, cause))?;
        let path = folder.join(format!("{stem}.json"));
        trace.write(&path)?;
        Ok(path)
    }
}

/// Makes a folder, and tries it.
pub(super) fn prepare(path: &Path) -> Result<(), Error> {
    make_writable(path).map_err(|cause| Error::in_file(path, format!("cannot write here: {cause}")))
}

/// Makes the folder of a file that will be written later, and tries it.
pub(super) fn prepare_file(path: &Path) -> Result<(), Error> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let ready = match fs::metadata(path) {
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        // A device or a pipe is written in place.
        Ok(found) if !found.is_file() => Ok(()),
        _ => make_writable(folder.unwrap_or(Path::new("."))),
    };
    ready.map_err(|cause| unwritable(path, &cause))
}

/// Refuses an output file that is one of the inputs.
pub(super) fn spare(inputs: &[impl AsRef<Path>], output: &Path) -> Result<(), Error> {
    let Ok(target) = output.canonicalize() else { return Ok(()) };
    let is_target = |input: &Path| input.canonicalize().is_ok_and(|input| input == target);
    if target.is_file() && inputs.iter().any(|input| is_target(input.as_ref())) {
        return Err(Error::in_file(output, "it is an input, and would be overwritten"));
    }
    Ok(())
}

/// Writes a file whole or not at all.
pub(super) fn write_file(path: &Path, content: &str) -> Result<(), Error> {
    corogate_trace::write_atomically(path, content).map_err(|cause| unwritable(path, &cause))
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::in_file(path, format!("cannot write this file: {cause}"))
}

fn make_writable(folder: &Path) -> io::Result<()> {
    if !folder.exists() {
        fs::create_dir_all(folder)?;
    }
    probe(folder)
}

fn probe(folder: &Path) -> io::Result<()> {
    let path = folder.join(format!(".corogate-{}.probe", std::process::id()));
    File::create(&path)?;
    fs::remove_file(path)
}
