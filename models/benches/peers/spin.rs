//! Builds and runs SPIN's verifier for one of the Promela models.

use std::process::Command;

use tempfile::TempDir;

use crate::process::{self, Found, Run};

pub struct Verifier {
    folder: TempDir,
    /// The hash table has two to the power of this many slots.
    table_bits: u32,
}

impl Verifier {
    pub fn build(model: &str, producers: usize, is_fused: bool, fault: Option<&str>) -> Self {
        let folder = tempfile::tempdir().expect("a folder for the verifier");
        let succeed = |command: &mut Command| {
            let output = command.current_dir(&folder).output();
            let output = output.unwrap_or_else(|error| panic!("{command:?} cannot start: {error}"));
            assert!(output.status.success(), "{command:?} failed: {output:?}");
        };
        let defines = [format!("N={producers}")]
            .into_iter()
            .chain(is_fused.then(|| "FUSED".into()))
            .chain(fault.map(|fault| fault.to_uppercase().replace('-', "_")));
        let source = format!("{}/benches/peers/{model}", env!("CARGO_MANIFEST_DIR"));
        succeed(
            Command::new("spin")
                .args(defines.map(|name| format!("-D{name}")))
                .args(["-a", &source]),
        );
        succeed(Command::new("cc").args([
            "-O2",
            "-DSAFETY",
            "-DNOFAIR",
            "-DNOBOUNDCHECK",
            "-w",
            "-o",
            "pan",
            "pan.c",
        ]));
        Self { folder, table_bits: 24 }
    }

    /// Also fits the table to the states, so that the next run pays for no more than it needs.
    pub fn run(&mut self) -> Run {
        let mut command = Command::new(self.folder.path().join("pan"));
        command.current_dir(&self.folder).args(["-n", &format!("-w{}", self.table_bits)]);
        let run = process::measure(&mut command, |output| {
            let errors: u64 =
                output.split_once("errors: ")?.1.split_whitespace().next()?.parse().ok()?;
            let states: f64 =
                output.split_once(" states, stored")?.0.split_whitespace().last()?.parse().ok()?;
            let found = match errors {
                0 if output.contains("too small") || output.contains("not completed") => {
                    Found::Unfinished
                }
                0 => Found::Nothing,
                _ => Found::Violation,
            };
            Some((found, states as u64))
        });
        self.table_bits = run.size.next_power_of_two().ilog2().max(10);
        run
    }
}
