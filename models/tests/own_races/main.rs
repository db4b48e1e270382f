//! Scenario files and the fuzzing of races, through the command as a user runs it.

mod checking;
mod errors;
mod fuzzing;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// An empty folder to run the command in.
struct Desk(TempDir);

struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder with one file, `it.seq`.
    fn with(content: impl AsRef<[u8]>) -> Self {
        let desk = Self::new();
        fs::write(desk.path("it.seq"), content).unwrap();
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, arguments: &str) -> Ran {
        let mut command = Command::new(env!("CARGO_BIN_EXE_corogate"));
        let output = command.args(arguments.split_whitespace()).current_dir(&self.0).output();
        let output = output.unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    /// Runs a command that must end with `code`.
    #[track_caller]
    fn expect(&self, code: i32, arguments: &str) -> Ran {
        let ran = self.run(arguments);
        assert_eq!(ran.code, code, "corogate {arguments}\n{}{}", ran.out, ran.err);
        ran
    }

    /// The first result of an exhaustive check of `it.seq`.
    #[track_caller]
    fn search(&self, options: &str) -> Value {
        let ran = self.run(&format!("check it.seq --engine stateright --json {options}"));
        let results: Value = serde_json::from_str(&ran.out).expect(&ran.err);
        let first = results["checks"][0].clone();
        assert_eq!(ran.code, i32::from(first["verdict"] != "holds"), "{}", ran.out);
        first
    }
}

/// The property that an exhaustive check finds broken, or else its verdict.
#[track_caller]
fn judge(text: &str, options: &str) -> String {
    let check = Desk::with(text.replace(';', "\n")).search(options);
    check["property"].as_str().or(check["verdict"].as_str()).unwrap().to_owned()
}

fn example(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../traces/scenarios");
    fs::read_to_string(format!("{folder}/{name}.seq")).unwrap()
}
