//! Where findings and reports go. A place that cannot be written is found out before the search.

use std::fs;
use std::path::{Path, PathBuf};

use corogate_seq::files::numbered;
use corogate_trace::Trace;

use super::file::Kind;
use super::{console, file};
use crate::cli::exit::Error;
use crate::cli::scenario_path;

const DEFAULT: &str = "corogate-out";

#[derive(clap::Args)]
pub struct Folder {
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
        if let Err(cause) = file::probe(if path.exists() { path } else { Path::new(".") }) {
            console::warn(&format!(
                "{DEFAULT}: cannot write here: {cause}. A counterexample would be printed but not \
                 saved; choose another folder with --out."
            ));
        }
        Ok(())
    }

    /// Saves `trace` as `stem.json`, in place of an earlier run's. If that name is one of `taken`
    /// or belongs to a file that must stay, the stem gets a number. The trace of another scenario
    /// file must stay.
    pub fn save(&self, stem: &str, trace: &Trace, taken: &[PathBuf]) -> Result<PathBuf, Error> {
        let folder = self.path();
        fs::create_dir_all(folder).map_err(|cause| Error::in_file(folder, cause))?;
        // Some file systems ignore letter case.
        let folded = |path: &Path| path.to_string_lossy().to_lowercase();
        let is_free = |path: &PathBuf| {
            taken.iter().all(|other| folded(other) != folded(path))
                && file::check_replaceable(path, Kind::Trace).is_ok()
                && !is_of_another_file(path, trace)
        };
        let mut paths = numbered(stem).map(|stem| folder.join(format!("{stem}.json")));
        let path = paths.find(is_free).expect("the numbers never end");
        trace.write(&path)?;
        Ok(path)
    }
}

/// Scenario files in different folders can have one name, and so can their traces.
fn is_of_another_file(path: &Path, trace: &Trace) -> bool {
    // Reading a pipe could block.
    path.is_file()
        && Trace::read(path).is_ok_and(|earlier| {
            scenario_path::recorded(&earlier) != scenario_path::recorded(trace)
        })
}

/// Makes a folder, and tries it.
pub fn prepare(path: &Path) -> Result<(), Error> {
    if file::is_dash(path) {
        return Err(Error("`-` is standard output, and this option takes a folder".to_owned()));
    }
    file::make_writable(path)
        .map_err(|cause| Error::in_file(path, format!("cannot write here: {cause}")))
}
