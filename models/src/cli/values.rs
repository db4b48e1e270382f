//! The values of options, each with its limits.

use std::time::Duration;

use clap::builder::{
    EnumValueParser, PossibleValuesParser, RangedI64ValueParser, TypedValueParser,
};
use corogate_engine::memory::MemoryModel;
use corogate_suite::scenarios::MAX_PRODUCERS;
use corogate_trace::Engine;

use super::catalog::ENGINES;

const MAX_THREADS: usize = 256;
const MAX_SECONDS: f64 = 1e7;
const MAX_MIB: i64 = 1 << 24;

pub(super) fn engine() -> impl TypedValueParser<Value = Engine> {
    PossibleValuesParser::new(["stateright", "loom", "shuttle", "actors", "calls", "graph"])
        .try_map(|name| {
            let is_named = |engine: &Engine| engine.to_string().eq_ignore_ascii_case(&name);
            ENGINES.into_iter().find(is_named).ok_or("no such engine")
        })
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Memory {
    Rc11,
    Sc,
}

pub(super) fn memory() -> impl TypedValueParser<Value = MemoryModel> {
    EnumValueParser::new().map(|memory| match memory {
        Memory::Rc11 => MemoryModel::Rc11,
        Memory::Sc => MemoryModel::Sc,
    })
}

// Counts are parsed as signed, so that a negative one is answered with the range too.

pub(super) fn producers() -> RangedI64ValueParser<usize> {
    (1..=MAX_PRODUCERS as i64).into()
}

pub(super) fn threads() -> RangedI64ValueParser<usize> {
    (1..=MAX_THREADS as i64).into()
}

pub(super) fn mebibytes() -> RangedI64ValueParser<u64> {
    (1..=MAX_MIB).into()
}

pub(super) fn all_cores() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS))
}

pub(super) fn seed(text: &str) -> Result<u64, String> {
    text.parse().map_err(|_| format!("expected a whole number from 0 to {}", u64::MAX))
}

pub(super) fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0 && *seconds <= MAX_SECONDS);
    let expected = format!("expected a number of seconds above 0 and up to {MAX_SECONDS}");
    seconds.map(Duration::from_secs_f64).ok_or(expected)
}
