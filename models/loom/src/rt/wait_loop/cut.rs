//! Whether a repeat ends a branch of the search, by what probes have found out about its loop.

use super::past::name_of_past;
use super::probe::Names;
use super::repeat::{Effect, Repeat};
use super::{AGREEING_PROBES, Loop, MAX_KNOWN, Progress, SEARCHED_ROUNDS, WaitLoops};
use crate::rt::execution::{Execution, Kind};
use crate::rt::fingerprint::fingerprint;
use crate::rt::limit::Limit;

/// A loop that has changed nothing for so many rounds is cut, though it has not repeated itself.
const IRREGULAR_ROUNDS: usize = 2 * SEARCHED_ROUNDS;

/// A wait loop whose round could not be repeated is most often about to end. It is given so many.
const UNREPEATABLE_ROUNDS: usize = 8;

/// The last rounds that are searched of a longer one.
const LAST_ROUNDS: usize = 5;

impl WaitLoops {
    /// The signature under which a repeat is known, and what is known of it.
    fn look_up(&self, mut signature: u64, repeat: &Repeat) -> (u64, Option<Loop>) {
        // The same code may count its rounds in one state, and wait in another.
        while let Some(&Loop::Ends { by, .. }) = self.learned.known.get(&signature)
            && by < repeat.rounds
        {
            signature = fingerprint([signature as usize, by]);
        }
        (signature, self.learned.known.get(&signature).copied())
    }

    pub(super) fn learn(&mut self, signature: u64, found: Loop) {
        if self.learned.known.len() == MAX_KNOWN {
            self.learned.known.clear();
        }
        self.learned.known.insert(signature, found);
    }
}

impl Execution {
    /// Whether one of the repeats ends this branch of the search. If the loop of one is not known
    /// yet, this execution becomes its probe.
    pub(super) fn cuts(&mut self, repeats: Vec<Repeat>, is_pending: bool) -> bool {
        let mut left_out = None;
        for repeat in repeats {
            let (names, found) = self.knowledge_of(&repeat);
            let progress = match found {
                _ if self.loops.unrepeatable.contains(&names.signature) => (names.confirms
                    && repeat.rounds >= UNREPEATABLE_ROUNDS)
                    .then_some(Progress::Counts),
                Some(Loop::Waits { .. }) if repeat.effect == Effect::Busy => None,
                // A confirming probe could not clear such a loop, and would use up the search's budget.
                Some(Loop::Waits { .. } | Loop::Endless(Progress::Counts)) | None
                    if (found.is_some() || names.confirms)
                        && self.loops.suspects.distrusts(&repeat.round) =>
                {
                    Some(Progress::Fails)
                }
                Some(Loop::Waits { to, .. }) if to <= repeat.rounds => return true,
                Some(Loop::Waits { from, to }) if from <= repeat.rounds => {
                    Some(Progress::Settles(to))
                }
                Some(Loop::Endless(progress)) => Some(progress),
                Some(Loop::Ends { by, steps_in_round, probes: AGREEING_PROBES }) => {
                    if by > SEARCHED_ROUNDS && !self.skips_to_end(&repeat, by, steps_in_round) {
                        return true;
                    }
                    None
                }
                Some(Loop::Ends { .. } | Loop::Waits { .. }) | None => {
                    self.start_probe(names, repeat, is_pending);
                    return false;
                }
            };
            left_out =
                left_out.or(progress.filter(|&it| self.loops.rounds.cuts(repeat.rounds, it)));
        }
        let cut = self.threads[self.active].history.last_yield.zip(left_out);
        cut.map(|(site, progress)| self.loops.rounds.note_cut(site, progress)).is_some()
    }

    /// Cuts a wait that has gone on for long with no period, as one that picks victims at random.
    pub(super) fn cuts_irregular_loop(&mut self) -> bool {
        let history = &self.threads[self.active].history;
        let is_cut = self.kind == Kind::Searching && history.has_only_waited(IRREGULAR_ROUNDS);
        if is_cut {
            self.leave_out();
        }
        is_cut
    }

    /// What probes have found out about a repeat of the active thread, and under which name.
    fn knowledge_of(&self, repeat: &Repeat) -> (Names, Option<Loop>) {
        let own = repeat.signature.wrapping_add(self.active as u64);
        let (signature, found) = self.loops.look_up(own, repeat);
        let here = self.loops.confirmed.iter().find(|(key, _)| *key == (own, repeat.since));
        if here.is_some() || !matches!(found, Some(Loop::Waits { .. })) {
            return (Names { signature, own, confirms: false }, here.map(|it| it.1).or(found));
        }
        let history = &self.threads[self.active].history;
        let detour = repeat.start.saturating_sub(repeat.since);
        let steps = history.fingerprint(repeat.start, &repeat.round);
        let last = history.last_event_with_news(repeat).or(self.graph.views[self.active].last);
        let past = last.map_or(0, |last| name_of_past(&self.graph, last));
        let name = fingerprint([own, steps, past, detour as u64].map(|it| it as usize));
        let (signature, found) = self.loops.look_up(name, repeat);
        (Names { signature, own, confirms: true }, found)
    }

    /// Notes that the search leaves out some counts of the active thread's long loop.
    pub(in crate::rt) fn leave_out(&mut self) {
        let site = self.threads[self.active].history.last_yield;
        self.loops.limit = self.loops.limit.or(site.map(Limit::CountingLoop));
    }

    /// Makes the thread repeat a long loop, with no other choice, until it is about to give up.
    /// Gives whether the execution has room for that.
    fn skips_to_end(&mut self, repeat: &Repeat, by: usize, steps_in_round: usize) -> bool {
        let rounds = by.saturating_sub(repeat.rounds + LAST_ROUNDS);
        let has_room = rounds * steps_in_round <= self.steps_left / 2;
        if has_room {
            self.threads[self.active].history.skip(repeat.round.len(), rounds);
        } else {
            self.leave_out();
        }
        has_room
    }
}
