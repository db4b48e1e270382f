//! The properties. Each is checked in every scenario.

/// Nobody waits for ever. A lost wake breaks this.
pub const NO_DEADLOCK: &str = "no-deadlock";
/// Any two accesses to plain data are ordered, unless both read. Freeing counts as a write.
pub const NO_DATA_RACE: &str = "no-data-race";
/// Every task, future and output is dropped in the end.
pub const NO_LEAK: &str = "no-leak";
/// Nothing is used after it was dropped.
pub const NO_USE_AFTER_FREE: &str = "no-use-after-free";
/// Nothing is dropped twice.
pub const DROPPED_ONCE: &str = "dropped-once";
/// A future is polled and dropped only on its own thread, and never polled after its end.
pub const FUTURE_CONTRACT: &str = "future-contract";
/// A call gives an answer that its documentation allows.
pub const RIGHT_ANSWER: &str = "right-answer";

/// These, and those that only the graph search names.
pub(crate) const ALL: [&str; 11] = [
    NO_DEADLOCK,
    NO_DATA_RACE,
    NO_LEAK,
    NO_USE_AFTER_FREE,
    DROPPED_ONCE,
    FUTURE_CONTRACT,
    RIGHT_ANSWER,
    "no-panic",
    "no-misuse",
    "terminates",
    "deterministic",
];
