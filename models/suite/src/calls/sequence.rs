//! Cases that are `.seq` sequences.

use corogate_engine::model::{Checked, NO_PANIC, Violation};
use corogate_harness::property::*;
use corogate_seq::fuzz::{Campaign, Coverage, Generator, check_input, sequence_of, shrink_briefly};
use corogate_seq::lang::{Call, Reply, Script, Word};
use corogate_seq::play::{CoreSide, Divergence, Player, Stop};

use super::search::{CallLog, Search};

/// Tries the inputs that `corogate fuzz` starts with.
pub(super) fn search(search: &Search) -> Option<String> {
    let campaign = Campaign { seed: search.seed, ..Campaign::default() };
    try_inputs(search, (0..search.size).map(|run| campaign.input(run)))
}

/// Tries crowds of each size around a power of two, smallest first, and more of the smaller ones.
pub(super) fn search_crowds(search: &Search) -> Option<String> {
    let campaign = Campaign { seed: search.seed, ..Campaign::default() };
    let sizes = crowd_sizes(search.size).flat_map(|size| {
        let tries = (search.size / u64::from(size)).clamp(1, 8);
        std::iter::repeat_n(size, tries as usize)
    });
    let crowd = |(run, size)| (Generator::CrowdOf(size), campaign.input(run).1);
    try_inputs(search, (0..).zip(sizes).map(crowd))
}

/// Each power of two from 4 to `largest`, and its two neighbours.
pub(super) fn crowd_sizes(largest: u64) -> impl Iterator<Item = u32> {
    (2..=largest.ilog2()).flat_map(|power| (1 << power) - 1..=(1 << power) + 1)
}

fn try_inputs(
    search: &Search,
    inputs: impl Iterator<Item = (Generator, Vec<u8>)>,
) -> Option<String> {
    let mut coverage = Coverage::new(&Generator::ALL);
    let found = inputs.take_while(|_| search.may_try()).find_map(|(generator, input)| {
        let current = input.clone();
        search.set_current(move || sequence_of(generator, &current).to_string());
        check_input(generator, &input, &CoreSide::shipped, &mut coverage).err()
    });
    found.map(|script| shrunk(search, script))
}

pub(super) fn shrunk(search: &Search, script: Script) -> String {
    let whole = script.to_string();
    search.set_current(move || whole.clone());
    shrink_briefly(script, &CoreSide::shipped).to_string()
}

pub(super) fn play(text: &str, log: &CallLog) -> Result<Checked, String> {
    let script = Script::parse(text.as_bytes()).map_err(|error| error.to_string())?;
    let mut player = Player::new(CoreSide::shipped(&script.fitted_settings()));
    for line in &script.lines {
        log.enter(line.call);
        match player.call(&line.call) {
            Ok(reply) => log.leave(reply),
            Err(Stop::Unknown(unknown)) => return Err(unknown.to_string()),
            Err(Stop::Diverged(divergence)) => {
                if let Some(reply) = divergence.core {
                    log.leave(reply);
                }
                return Ok(Err(judge(&line.call, &divergence)));
            }
        }
    }
    Ok(Ok(()))
}

/// Names the property of the protocol that a divergence breaks, where one fits.
fn judge(call: &Call, divergence: &Divergence) -> Violation {
    let Divergence { core, spec, detail } = divergence;
    let detail = detail.as_deref().unwrap_or_default();
    let named = [REFUSAL_IS_PURE, STALE_IS_HARMLESS, ONE_DOORBELL]
        .into_iter()
        .find_map(|name| Some((name, detail.strip_prefix(name)?.trim_start_matches(": "))));
    let (property, finding) = match (named, *core) {
        (Some((property, finding)), _) => (property, finding.to_owned()),
        (_, None) => (NO_PANIC, detail.to_owned()),
        (_, Some(core)) if core == *spec => (MATCHES_SPEC, detail.to_owned()),
        (_, Some(core)) => {
            (broken_by(call, core, *spec), format!("the core says `{core}`, the spec `{spec}`"))
        }
    };
    Violation { property, message: format!("at `{call}`, {finding}") }
}

fn broken_by(call: &Call, core: Reply, spec: Reply) -> &'static str {
    match (call, core, spec) {
        (_, Reply::REFUSED, _) => NO_FALSE_REFUSAL,
        (Call::Destroyed(_), _, Reply::REFUSED) => DESTROY_ONCE,
        (_, Reply::Word(Word::Posted | Word::Published), Reply::Word(Word::Stale)) => {
            STALE_IS_HARMLESS
        }
        (_, Reply::Completed(_), _) | (_, _, Reply::Completed(_)) => ONE_OUTCOME,
        (_, Reply::Word(Word::Sleep), _) => NO_LOST_WAKE,
        _ => MATCHES_SPEC,
    }
}
