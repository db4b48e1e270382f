//! Runs the binary in an empty folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Checks that end at once and find nothing.
pub const SMALL: &str = "check request-vs-terminal-close --producers 1";
/// One check that finds a lost wake.
pub const FAULTY: &str = "check --fault arm-overwrites-request --engine stateright --memory sc";

/// A file in `data`. That folder links to the rest of the repository, so that a package has it all.
pub fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/data").join(name)
}

pub struct Shell(TempDir);

impl Shell {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn files(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_corogate"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        for name in ["GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE"] {
            command.env_remove(name);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str, code: i32) -> Ran {
        Ran::of(self.command(line).output().unwrap(), code)
    }

    /// Runs a check that fails, and gives the path of its first trace.
    #[track_caller]
    pub fn trace_of(&self, line: &str) -> String {
        text(&self.run(&format!("{line} --json"), 1).checks()[0]["trace"])
    }
}

pub struct Ran {
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn of(output: Output, code: i32) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(output.status.code(), Some(code), "\n{out}\n{err}");
        assert!(!err.contains("panicked"), "{err}");
        Self { out, err }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }

    #[track_caller]
    pub fn checks(&self) -> Vec<Value> {
        self.json()["checks"].as_array().unwrap().clone()
    }

    /// The values of one field over all checks, with neighbours that are equal merged.
    #[track_caller]
    pub fn column(&self, field: &str) -> Vec<String> {
        let mut values: Vec<_> = self.checks().iter().map(|check| text(&check[field])).collect();
        values.dedup();
        values
    }

    pub fn last_line(&self) -> &str {
        self.out.lines().last().unwrap_or_default()
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(unwrapped(&self.out).contains(words), "no {words:?} in:\n{}", self.out);
        self
    }

    #[track_caller]
    pub fn complains(&self, words: &str) -> &Self {
        assert!(unwrapped(&self.err).contains(words), "no {words:?} in:\n{}", self.err);
        self
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().map_or(value.to_string(), str::to_owned)
}

fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
