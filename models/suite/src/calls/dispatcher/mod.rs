//! The shipped dispatcher against a plain loop over the spec.
//!
//! The loop goes first. It makes every random choice, and writes each call and callback on a tape.
//! The dispatcher must then do just what the tape says. That covers what a `.seq` file cannot say:
//! budgets, policies, the backend and its timeouts, a user's sources, `wait_finish`, and a second
//! executor.

mod host_calls;
mod reference;
mod replayer;
mod tape;

use corogate_engine::model::Checked;

use super::search::{CallLog, Search};

/// How many runs are tried after one has failed, for one that fails sooner.
const RUNS_FOR_A_SHORTER: u64 = 300;

pub(super) fn search(search: &Search) -> Option<String> {
    let first = fastrand::Rng::with_seed(search.seed).u64(..);
    let text = |seed| format!("run {seed}\n");
    let failure = |run: u64| {
        let seed = first.wrapping_add(run);
        search.set_current(move || text(seed));
        let (replayed, checked) = replayer::replay(&reference::record(seed), None);
        checked.is_err().then_some((replayed, seed))
    };
    let run =
        (0..search.size).take_while(|_| search.may_try()).find(|run| failure(*run).is_some())?;
    (run..run + RUNS_FOR_A_SHORTER).filter_map(failure).min().map(|(_, seed)| text(seed))
}

pub(super) fn play(text: &str, log: &CallLog) -> Result<Checked, String> {
    let seed = text.trim().strip_prefix("run ").and_then(|seed| seed.parse().ok());
    let seed = seed.ok_or("its scenario_text must be `run` and a number")?;
    Ok(replayer::replay(&reference::record(seed), Some(log)).1)
}
