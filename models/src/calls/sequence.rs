//! Cases that are `.seq` sequences.

use corogate_seq::fuzz::{Campaign, Coverage, Generator, check_input, sequence_of, shrink};
use corogate_seq::lang::{Call, Reply, Script, Word};
use corogate_seq::play::{CoreSide, Divergence, Player, Stop};

use super::{Journal, Search};
use crate::harness::property::*;
use crate::model::{Checked, NO_PANIC, Violation};

/// Tries the inputs that `corogate fuzz` starts with.
pub(super) fn search(search: &Search) -> Option<String> {
    let campaign = Campaign { seed: search.seed, ..Campaign::default() };
    let mut coverage = Coverage::new(&Generator::ALL);
    let found = (0..search.size).take_while(|_| search.may_try()).find_map(|run| {
        search.blame(move || {
            let (generator, input) = campaign.input(run);
            sequence_of(generator, &input).to_string()
        });
        let (generator, input) = campaign.input(run);
        check_input(generator, &input, &CoreSide::shipped, &mut coverage).err()
    });
    found.map(|script| shrunk(search, script))
}

pub(super) fn shrunk(search: &Search, script: Script) -> String {
    let whole = script.to_string();
    search.blame(move || whole.clone());
    shrink(&script, &CoreSide::shipped).ok().flatten().unwrap_or(script).to_string()
}

pub(super) fn play(text: &str, journal: &Journal) -> Result<Checked, String> {
    let script = Script::parse(text.as_bytes()).map_err(|error| error.to_string())?;
    let mut player = Player::new(CoreSide::shipped(&script.fitted_settings()));
    for line in &script.lines {
        journal.enter(line.call);
        match player.call(&line.call) {
            Ok(reply) => journal.leave(reply),
            Err(Stop::Unknown(unknown)) => return Err(unknown.to_string()),
            Err(Stop::Diverged(divergence)) => {
                divergence.core.into_iter().for_each(|reply| journal.leave(reply));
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
