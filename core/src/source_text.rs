//! This crate's source, for a checker that runs where it is not on disk.

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!($name))),*] };
}

/// Each file's path below `src`, and its text.
pub const SOURCES: &[(&str, &str)] = files![
    "action.rs",
    "admission.rs",
    "atomics.rs",
    "backend/descriptor.rs",
    "backend/event.rs",
    "backend/futex.rs",
    "backend/guard.rs",
    "backend/interrupt.rs",
    "backend/mod.rs",
    "backend/os/fd.rs",
    "backend/os/linux.rs",
    "backend/os/mod.rs",
    "backend/os/park.rs",
    "dispatch/actions.rs",
    "dispatch/adapter.rs",
    "dispatch/closing.rs",
    "dispatch/mod.rs",
    "error.rs",
    "executor/close.rs",
    "executor/driver.rs",
    "executor/inspect.rs",
    "executor/mod.rs",
    "executor/scheduler.rs",
    "executor/wait_calls.rs",
    "futures/completion.rs",
    "futures/join.rs",
    "futures/local.rs",
    "futures/mod.rs",
    "futures/orders.rs",
    "futures/remote.rs",
    "futures/run.rs",
    "futures/runtime.rs",
    "futures/task.rs",
    "gate.rs",
    "gate/transitions.rs",
    "handle.rs",
    "inbox.rs",
    "lib.rs",
    "mailbox.rs",
    "native.rs",
    "notify.rs",
    "pool.rs",
    "profile.rs",
    "registry.rs",
    "source.rs",
    "source_text.rs",
    "sys.rs",
    "tasks.rs",
    "token.rs",
    "waits.rs",
    "waits/source.rs",
    "wakes.rs"
];

#[cfg(test)]
mod tests {
    extern crate std;

    use std::collections::BTreeSet;
    use std::path::Path;
    use std::string::{String, ToString};
    use std::{format, fs};

    fn add_files(folder: &Path, prefix: &str, files: &mut BTreeSet<String>) {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = format!("{prefix}{}", entry.file_name().display());
            if entry.path().is_dir() {
                add_files(&entry.path(), &(name + "/"), files);
            } else if name.ends_with(".rs") {
                files.insert(name);
            }
        }
    }

    #[test]
    fn each_file_is_listed() {
        let mut on_disk = BTreeSet::new();
        add_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "", &mut on_disk);
        assert_eq!(on_disk, super::SOURCES.iter().map(|(name, _)| name.to_string()).collect());
    }
}
