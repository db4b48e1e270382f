//! The files that make atomic operations, for a checker that runs where they are not on disk.

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!($name))),*] };
}

/// Each file's path below `src`, and its text.
pub const SOURCES: &[(&str, &str)] = files![
    "admission.rs",
    "backend/descriptor.rs",
    "backend/event.rs",
    "backend/futex.rs",
    "backend/interrupt.rs",
    "gate.rs",
    "inbox.rs",
    "mailbox.rs",
    "registry.rs"
];
