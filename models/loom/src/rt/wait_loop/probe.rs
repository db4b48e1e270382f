//! Finds out whether a loop would go on for ever if memory stayed as it is.
//!
//! The thread repeats its round alone, on the same values, while its state is watched. A count that
//! the watch cannot reach shows only by leaving, so a loop's first probe is long.
//! Once two rounds are equal, each further one reuses the events of the last, and takes no memory.

use super::history::Step;
use super::repeat::{Effect, Repeat};
use super::watch::Watch;
use super::{AGREEING_PROBES, Loop, Progress, SEARCHED_ROUNDS};
use crate::rt::access::Update;
use crate::rt::execution::{Execution, Kind, RUN_OUT_STEPS};
use crate::rt::graph::{LocationId, Mark, WriteId};
use crate::rt::op::{Op, Role, address};
use crate::rt::refcount::RefCountMark;

/// The steps and yields of a loop's first probe. They take a millisecond or two.
const PROBE_STEPS: usize = 1 << 15;

/// The rounds after which a probe may confirm a wait loop, and the steps and yields. Those cost little
/// beside its comparison.
const CONFIRMING_ROUNDS: usize = 4;
const CONFIRMING_STEPS: usize = 256;

/// After this many equal rounds, one more adds nothing to the order of SeqCst operations.
const SETTLING_ROUNDS: usize = 3;

/// What a probe is about.
#[derive(Clone, Copy)]
pub struct Names {
    /// The name under which its result is kept.
    pub signature: u64,
    /// That of the loop and its thread, whatever the history.
    pub own: u64,
    /// Whether the loop is known to wait after another history.
    pub confirms: bool,
}

pub struct Probe {
    names: Names,
    /// The round to repeat, and the index of its next step.
    round: Vec<Step>,
    next: usize,
    effect: Effect,
    /// Whether a read could not see its old value again.
    saw_news: bool,
    /// Whether that was before the state had come back, so that it did so on other values.
    saw_news_first: bool,
    /// Whether the thread is suspended only because it has ended a round.
    is_between_rounds: bool,
    /// The yields of the current round.
    yields: usize,
    totals: Totals,
    /// Where the current round began.
    start: Option<Start>,
}

impl Probe {
    fn is_settled(&self) -> bool {
        self.totals.rounds > SETTLING_ROUNDS
    }
}

#[derive(Default)]
struct Totals {
    /// The rounds before the probe, and those in it.
    earlier_rounds: usize,
    rounds: usize,
    /// Those that added events to the graph.
    kept_rounds: usize,
    steps_and_yields: usize,
    /// What the last round took of an execution's limit.
    steps_in_round: usize,
}

#[derive(Clone, Copy)]
struct Start {
    graph: Mark,
    history: usize,
    refcounts: RefCountMark,
}

impl Execution {
    /// The probe's first step is the round's last, if that `is_pending`.
    pub(super) fn start_probe(&mut self, names: Names, repeat: Repeat, is_pending: bool) {
        self.run_out(Kind::Probe);
        self.loops.suspects.begin_probe(&repeat.round);
        let is_it = |watch: &Watch| (watch.thread, watch.since) == (self.active, repeat.since);
        let Some(watch) = self.loops.watch.as_deref_mut().filter(|watch| is_it(watch)) else {
            let near = self.loops.compared.near(names.own);
            let earlier_round = repeat.since.saturating_sub(repeat.round.len());
            let from = self.threads[self.active].history.switch_before(earlier_round);
            let watch = Watch::new(self.active, from..repeat.since, names.own, near);
            self.loops.planned = Some(Box::new(watch));
            return self.loops.watch = None;
        };
        watch.next_look = (!is_pending).then(|| self.threads[self.active].history.len());
        self.loops.probe = Some(Box::new(Probe {
            names,
            next: if is_pending { repeat.round.len() - 1 } else { 0 },
            round: repeat.round,
            effect: repeat.effect,
            saw_news: false,
            saw_news_first: false,
            is_between_rounds: false,
            yields: 0,
            totals: Totals { earlier_rounds: repeat.rounds, ..Totals::default() },
            start: None,
        }));
    }

    /// The write that lets the probed thread repeat its round, or else the last one.
    pub(in crate::rt) fn probed_write(
        &mut self,
        location: LocationId,
        op: &Op,
        update: Update<'_>,
    ) -> WriteId {
        let probe = self.loops.probe.as_ref().expect("a probe is running");
        let (expected, is_settled) = (probe.round[probe.next], probe.is_settled());
        let is_expected = expected.location == location && std::ptr::eq(expected.site, op.site);
        if !is_expected || op.role == Role::Store {
            return self.graph.last_write(location);
        }
        let oldest = self.graph.oldest_visible(self.active, location);
        let writes = update(expected.old).is_some();
        // The oldest comes first, since a later write of the same value may bring news with it.
        for position in oldest..self.graph.location(location).order.len() {
            let id = self.graph.location(location).order[position];
            let write = self.graph.write(id);
            if write.value == expected.old
                && !(writes && write.taken_by.is_some())
                && (is_settled || self.keeps_seq_cst(location, op, id, writes))
            {
                return id;
            }
        }
        // If the thread now leaves, that says nothing about its loop.
        let probe = self.loops.probe.as_mut().expect("a probe is running");
        let is_own = probe.round.iter().any(|own| own.location == location && own.changes());
        probe.saw_news |= probe.effect == Effect::Idle || !is_own;
        probe.saw_news_first |= self.loops.watch.as_ref().is_some_and(|it| it.cycle.is_none());
        self.graph.last_write(location)
    }

    /// Called with each step of the probed thread, before it enters the history.
    pub(super) fn follow_probe(&mut self, step: Step) {
        let probe = self.loops.probe.as_mut().expect("a probe is running");
        let previous = probe.round[probe.next.checked_sub(1).unwrap_or(probe.round.len() - 1)];
        let has_yielded = self.threads[self.active].history.ends_in_yield();
        if !probe.round[probe.next].is_same_code(&step) || previous.yields != has_yielded {
            return self.leave_probe();
        }
        probe.next = if probe.next + 1 == probe.round.len() { 0 } else { probe.next + 1 };
    }

    /// Called with each yield of the probed thread. Gives whether it ends a round.
    pub(super) fn note_probed_yield(&mut self, is_first_in_a_row: bool) -> bool {
        let probe = self.loops.probe.as_mut().expect("a probe is running");
        probe.yields += 1;
        probe.is_between_rounds = is_first_in_a_row && probe.next == 0;
        probe.is_between_rounds
    }

    /// Called when the active thread has been suspended. Gives whether it is to go on at once.
    #[inline]
    pub(in crate::rt) fn continues_probe(&mut self) -> bool {
        self.loops.watch.is_some()
            && (self.looks_at_thread() || self.loops.is_probing() && self.start_next_round())
    }

    fn start_next_round(&mut self) -> bool {
        let probe = self.loops.probe.as_mut().expect("a probe is running");
        if !std::mem::take(&mut probe.is_between_rounds) {
            self.leave_probe();
            return false;
        }
        let totals = &mut probe.totals;
        totals.rounds += 1;
        totals.steps_and_yields += probe.round.len() + std::mem::take(&mut probe.yields);
        let most_steps = RUN_OUT_STEPS.max(self.settings.max_steps);
        totals.steps_in_round = most_steps - std::mem::replace(&mut self.steps_left, most_steps);

        let Some(found) = self.conclusion() else {
            self.reuse_last_round();
            let watch = self.loops.watch.as_mut().expect("a probe has a watch");
            watch.next_look = Some(self.threads[self.active].history.len());
            return true;
        };
        self.end_watch(found);
        false
    }

    /// What the loop is, once the probe has been long enough.
    fn conclusion(&mut self) -> Option<Loop> {
        let probe = self.loops.probe.as_ref().expect("a probe is running");
        let (totals, history) = (&probe.totals, &self.threads[self.active].history);
        let watch = self.loops.watch.as_ref().expect("a probe has a watch");
        let found = match self.watched_wait() {
            Some(_) if watch.suspects_clock() => Loop::Endless(Progress::Clock),
            wait => wait.unwrap_or(Loop::Endless(Progress::Counts)),
        };
        if watch.is_second() {
            return watch.has_ended().then_some(found);
        }
        let is_steady = watch.is_steady;
        let is_enough =
            is_steady && (probe.names.confirms || totals.steps_and_yields > PROBE_STEPS);
        if totals.rounds < if is_enough { CONFIRMING_ROUNDS } else { SEARCHED_ROUNDS } {
            return None;
        }
        let place = history.place_of_yield();
        let enough_steps = match watch.cycle {
            Some(_) if is_steady && self.loops.learned.long_probes.contains(&place) => {
                CONFIRMING_STEPS
            }
            Some(_) => PROBE_STEPS,
            // Its end is worth knowing if an execution could get there.
            None => PROBE_STEPS.max(self.settings.max_steps),
        };
        if totals.steps_and_yields < enough_steps && totals.kept_rounds < SEARCHED_ROUNDS {
            return None;
        }
        self.loops.learned.long_probes.insert(place);
        Some(match history.effect_since(history.len() - probe.round.len()) {
            Effect::Busy => Loop::Endless(Progress::Busy),
            Effect::Idle => found,
        })
    }

    /// The wait loop that the watch has seen, if the thread's state has come back.
    fn watched_wait(&self) -> Option<Loop> {
        let (probe, watch) = self.loops.probe.as_ref().zip(self.loops.watch.as_ref())?;
        let from = probe.totals.earlier_rounds;
        Some(Loop::Waits { from, to: from + watch.cycle? - 1 })
    }

    /// Ends the probe of a thread that has not left by itself, unless a second watch must follow.
    fn end_watch(&mut self, found: Loop) {
        let is_idle = found != Loop::Endless(Progress::Busy);
        let first = self.loops.watch.as_ref().filter(|watch| is_idle && !watch.is_second());
        self.loops.planned = first.and_then(|watch| watch.successor());
        if self.loops.planned.is_some() || self.loops.doubts_clock(found) {
            self.stop_probe();
        } else {
            self.end_probe(found);
        }
    }

    fn end_probe(&mut self, found: Loop) {
        let since = self.loops.watch.as_ref().expect("a probe has a watch").since;
        let Probe { names, round, saw_news_first, .. } = *self.stop_probe();
        let waits = matches!(found, Loop::Waits { .. });
        if waits && !self.loops.compared.memory.accepts_probe() {
            return;
        }
        if names.confirms && saw_news_first && waits {
            return self.loops.unrepeatable.push(names.signature);
        }
        self.loops.learn(names.signature, found);
        if waits {
            let key = |step: &Step| (self.active, address(step.site));
            self.loops.learned.waiting_sites.extend(round.iter().map(key));
            self.loops.confirmed.extend((!saw_news_first).then_some(((names.own, since), found)));
        }
    }

    pub(super) fn stop_probe(&mut self) -> Box<Probe> {
        self.graph.catch_up();
        self.loops.watch = None;
        self.loops.probe.take().expect("a probe is running")
    }

    /// Goes back to the start of the last round, if that was equal to the one before it.
    fn reuse_last_round(&mut self) {
        let probe = self.loops.probe.as_mut().expect("a probe is running");
        let history = &mut self.threads[self.active].history;
        if let Some(start) = probe.start
            && probe.is_settled()
            && history.ends_with_equal_rounds(probe.round.len())
            && self.refcounts.may_undo(start.refcounts)
            && self.graph.rewind_to(start.graph, self.active)
        {
            history.truncate(start.history);
            return self.refcounts.undo(start.refcounts);
        }
        probe.totals.kept_rounds += 1;
        probe.start = Some(Start {
            graph: self.graph.mark(self.active),
            history: history.len(),
            refcounts: self.refcounts.mark(),
        });
    }

    /// The probed thread has left its loop.
    fn leave_probe(&mut self) {
        let probe = self.loops.probe.as_ref().expect("a probe is running");
        let signature = probe.names.signature;
        if probe.saw_news {
            let Some(found) = self.watched_wait() else {
                self.stop_probe();
                return self.loops.unrepeatable.push(signature);
            };
            return self.end_watch(found);
        }
        let Totals { earlier_rounds, rounds, steps_in_round, .. } = probe.totals;
        let by = earlier_rounds + rounds + 2;
        let probes = match self.loops.learned.known.get(&signature) {
            // Its rounds are counted by a clock, and no search can cover those.
            Some(&Loop::Ends { by: before, .. }) if before != by => None,
            Some(&Loop::Ends { probes, .. }) => Some(probes + 1),
            // Most of what is probed is no loop at all.
            _ if rounds < SETTLING_ROUNDS => Some(AGREEING_PROBES),
            _ => Some(1),
        };
        let ends = |probes| Loop::Ends { by, steps_in_round, probes };
        self.end_probe(probes.map_or(Loop::Endless(Progress::Clock), ends));
    }
}
