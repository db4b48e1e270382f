//! The values of options, each with its limits.

use std::ops::RangeInclusive;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use corogate_engine::memory::MemoryModel;
use corogate_suite::scenarios::MAX_PRODUCERS;
use corogate_trace::Engine;

const MAX_THREADS: u64 = 256;
const MAX_SECONDS: f64 = 1e7;
const MAX_MIB: u64 = 1 << 24;

/// The engines that `check` runs, in the order of its output.
pub(super) const ENGINES: [Engine; 5] =
    [Engine::Stateright, Engine::Loom, Engine::Shuttle, Engine::Actors, Engine::Calls];

/// Those that can plant a fault.
pub(super) const FAULT_ENGINES: [Engine; 4] =
    [Engine::Stateright, Engine::Loom, Engine::Shuttle, Engine::Actors];

pub(super) fn engine() -> impl TypedValueParser<Value = Engine> {
    PossibleValuesParser::new(["stateright", "loom", "shuttle", "actors", "calls"]).try_map(
        |name| {
            let is_named = |engine: &Engine| engine.to_string().eq_ignore_ascii_case(&name);
            ENGINES.into_iter().find(is_named).ok_or("no such engine")
        },
    )
}

pub(super) fn whole(text: &str, range: RangeInclusive<u64>) -> Result<u64, String> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.ok_or(format!("expected a whole number from {} to {}", range.start(), range.end()))
}

pub(super) fn producers(text: &str) -> Result<usize, String> {
    whole(text, 1..=MAX_PRODUCERS as u64).map(|count| count as usize)
}

pub(super) fn threads(text: &str) -> Result<usize, String> {
    whole(text, 1..=MAX_THREADS).map(|count| count as usize)
}

pub(super) fn all_cores() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS as usize))
}

pub(super) fn seed(text: &str) -> Result<u64, String> {
    whole(text, 0..=u64::MAX)
}

pub(super) fn mebibytes(text: &str) -> Result<u64, String> {
    whole(text, 1..=MAX_MIB)
}

pub(super) fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0 && *seconds <= MAX_SECONDS);
    let expected = format!("expected a number of seconds above 0 and up to {MAX_SECONDS}");
    seconds.map(Duration::from_secs_f64).ok_or(expected)
}

pub(super) fn memory() -> impl TypedValueParser<Value = MemoryModel> {
    let parse = |name: String| match name.eq_ignore_ascii_case("sc") {
        true => MemoryModel::Sc,
        false => MemoryModel::Rc11,
    };
    PossibleValuesParser::new(["rc11", "sc"]).map(parse)
}
