//! The failure in plain sentences.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Explanation;
use super::races::{Race, RaceKind};
use super::wording::{counted, listed, sentence};
use crate::{Ending, Starved, StepKind};

/// The most calls and events of one thread, and the most threads, that one sentence names.
const MAX_NAMED: usize = 3;

/// Steps of other threads while one thread stands still, just after its step `paused_at`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Window {
    paused_at: usize,
    resumed_at: Option<usize>,
}

impl Explanation {
    /// Which property broke, and what the check found.
    pub fn verdict(&self) -> String {
        match (&self.trace.property, self.trace.message.as_str()) {
            (property, "") => format!("Property {property} is violated."),
            (property, message) => sentence(&format!("Property {property} is violated: {message}")),
        }
    }

    /// How it came about, and what mends it.
    pub fn story(&self) -> Vec<String> {
        let mut story =
            Vec::from_iter(self.trace.failed_at.iter().map(|at| format!("It fails at `{at}`.")));
        story.extend(self.tell_schedule());
        story.extend(self.races.iter().map(|race| self.tell_race(race)));
        story.extend(self.why());
        story.extend(self.cure());
        story.extend(self.tell_fault());
        story.extend(self.trace.loop_start.map(|start| self.tell_loop(start)));
        story.extend(self.starved());
        story.extend(self.doubt());
        story
    }

    /// A sentence for each thread or task that is starved.
    pub fn starved(&self) -> impl Iterator<Item = String> {
        self.trace.starved.iter().map(|starved| {
            let name = match starved {
                Starved::Thread(thread) => &self.trace.threads[*thread].name,
                Starved::Task(name) => name,
            };
            format!("Starved: {name} never makes progress.")
        })
    }

    /// The doubt that a trace of version 1 may carry.
    pub fn doubt(&self) -> Option<String> {
        let reason = self.trace.version_1.as_ref()?.possibly_spurious.as_ref()?;
        Some(sentence(&format!("Possibly spurious: {reason}")))
    }

    fn tell_schedule(&self) -> Vec<String> {
        // A data race does not depend on when the threads switch.
        if self.trace.data_race.is_some() {
            return Vec::new();
        }
        let windows = self.windows();
        if !windows.is_empty() || !self.gaps().is_empty() {
            return windows.into_iter().map(|window| self.tell_window(window)).collect();
        }
        let doings = self.doings(0..self.trace.steps.len());
        if doings.is_empty() { Vec::new() } else { vec![sentence(&doings)] }
    }

    /// The steps of a range that are worth a word.
    fn told(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        range.filter(|&index| !self.is_declined(index))
    }

    /// The pause of `thread` that holds step `moment`, which another thread takes.
    fn window(&self, thread: usize, moment: usize) -> Option<Window> {
        let steps = &self.trace.steps;
        let paused_at = self.told(0..moment).rfind(|&index| steps[index].thread == thread)?;
        let resumed_at =
            self.told(moment..steps.len()).find(|&index| steps[index].thread == thread);
        let is_over = resumed_at.is_none() && self.trace.threads[thread].ending == Ending::Finished;
        (!is_over && steps[moment].thread != thread).then_some(Window { paused_at, resumed_at })
    }

    fn splits_call(&self, window: &Window) -> bool {
        self.is_open_at(window.paused_at, window.paused_at + 1)
    }

    /// The window of the best race, and the last one of the thread that takes the last step.
    fn windows(&self) -> BTreeSet<Window> {
        let racing = self.races.first().and_then(|race| {
            let around_second = self.window(self.step(race.first).thread, race.second);
            let around_first = self.window(self.step(race.second).thread, race.first);
            let both = around_second.into_iter().chain(around_first);
            both.min_by_key(|window| (!self.splits_call(window), window.resumed_at.is_none()))
        });
        let steps = &self.trace.steps;
        let last = steps.last().and_then(|last| {
            let switch =
                self.told(0..steps.len()).rfind(|&index| steps[index].thread != last.thread);
            self.window(last.thread, switch?)
        });
        let last = last.filter(|window| racing.is_none() || self.splits_call(window));
        racing.into_iter().chain(last).collect()
    }

    fn tell_window(&self, window: Window) -> String {
        let Window { paused_at, resumed_at } = window;
        let doings = self.doings(paused_at + 1..resumed_at.unwrap_or(self.trace.steps.len()));
        let actor = self.actor(paused_at);
        let call = self.call_of(paused_at).filter(|_| self.splits_call(&window));
        let place = call.map(|call| format!(" inside `{}`", call.label)).unwrap_or_default();
        let edge = |index: usize| match self.call_of(index).filter(|_| call.is_none()) {
            Some(call) => format!("runs `{}` (step {})", call.label, index + 1),
            None => self.deed_at(index),
        };
        let pause = match resumed_at {
            Some(next) => {
                format!("pauses{place} after it {} and before it {}", edge(paused_at), edge(next))
            }
            None if self.step(paused_at).kind == StepKind::Block => {
                return format!(
                    "{actor} {}{place}. After that, {doings}.",
                    self.deed_at(paused_at)
                );
            }
            None => format!("stops{place} after it {}", edge(paused_at)),
        };
        format!("{actor} {pause}. In that window, {doings}.")
    }

    /// What each thread does in a range of steps.
    fn doings(&self, range: Range<usize>) -> String {
        let mut threads = Vec::new();
        for step in self.told(range.clone()).map(|index| self.step(index)) {
            if !threads.contains(&step.thread) {
                threads.push(step.thread);
            }
        }
        let unnamed = threads.len().saturating_sub(MAX_NAMED);
        let mut clauses: Vec<String> =
            threads[unnamed..].iter().map(|&thread| self.doings_of(thread, &range)).collect();
        if unnamed > 0 {
            let verb = if unnamed == 1 { "runs" } else { "run" };
            clauses.insert(0, format!("{} {verb}", counted(unnamed, "other thread")));
        }
        clauses.join("; ")
    }

    /// The last few calls and events of one thread in a range of steps.
    fn doings_of(&self, thread: usize, range: &Range<usize>) -> String {
        let own: Vec<usize> =
            self.told(range.clone()).filter(|&i| self.step(i).thread == thread).collect();
        let mut deeds = Vec::new();
        for steps in own.chunk_by(|&a, &b| self.step(a).call == self.step(b).call) {
            deeds.extend(self.share_of_call(steps[0], range));
            let told = steps.iter().filter(|&&i| self.step(i).call.is_none() || self.is_event(i));
            deeds.extend(told.map(|&index| self.deed(index)));
        }
        let skipped = if deeds.len() > MAX_NAMED + 1 { deeds.len() - MAX_NAMED } else { 0 };
        let opening = if skipped > 0 { "does other work, then " } else { "" };
        let mut deeds = deeds.split_off(skipped);
        if deeds.iter().all(|deed| deed.starts_with("runs ")) {
            deeds.iter_mut().skip(1).for_each(|deed| deed.replace_range(.."runs ".len(), ""));
        }
        format!("{} {opening}{}", self.trace.threads[thread].name, listed(&deeds))
    }

    /// How much of a step's call lies in a range.
    fn share_of_call(&self, index: usize, range: &Range<usize>) -> Option<String> {
        let (call, span) = self.call_of(index).zip(self.span_of(index))?;
        let ends = range.contains(&span.last) && call.result.is_some();
        Some(match (range.contains(&span.first), ends) {
            (true, true) => format!("runs `{}`", call.with_result()),
            (false, true) => format!("finishes `{}`", call.with_result()),
            (true, false) => format!("starts `{}`", call.label),
            (false, false) => format!("goes on with `{}`", call.label),
        })
    }

    fn deed_at(&self, index: usize) -> String {
        format!("{} (step {})", self.deed(index), index + 1)
    }

    fn tell_race(&self, race: &Race) -> String {
        let (one, other) = (self.actor(race.first), self.actor(race.second));
        let (first, second) = (self.deed_at(race.first), self.deed_at(race.second));
        let told = match race.kind {
            RaceKind::Data => {
                format!("{one} {first} and {other} {second}, and nothing orders them")
            }
            RaceKind::LandedEarly => format!(
                "{one} {first}; {other} writes later (step {}), but that write lands earlier",
                race.second + 1
            ),
            RaceKind::Aba => format!(
                "{one} {first}; the value then changes and comes back (step {}), so that \
                 {one} still {second}",
                self.restoring_write(race).unwrap_or(race.first) + 1
            ),
            RaceKind::Stale => format!("{one} {first}, but {other} still {second}, a stale value"),
            RaceKind::Overwritten => {
                format!(
                    "{one} {first}, and {other} overwrites that unread (step {})",
                    race.second + 1
                )
            }
            RaceKind::SleptThrough => format!(
                "{other} {second}, but {one} blocks without looking again after step {}",
                race.first + 1
            ),
            RaceKind::Outdated => {
                format!("{other} {second}, after {one}'s last look at it (step {})", race.first + 1)
            }
            RaceKind::Overlapped => format!("{one} {first} before {other} {second}"),
        };
        let name = if race.kind == RaceKind::Data { "Data race" } else { "Race" };
        format!("{name} {}: {told}.", race.letter)
    }

    fn tell_fault(&self) -> Option<String> {
        let faulted = (1..).zip(&self.trace.steps).filter(|(_, step)| step.faulted);
        let mut numbers: Vec<String> = faulted.map(|(number, _)| format!("{number}")).collect();
        if numbers.len() > MAX_NAMED + 1 {
            numbers[MAX_NAMED] = format!("{} more", numbers.len() - MAX_NAMED);
            numbers.truncate(MAX_NAMED + 1);
        }
        let noun = if numbers.len() == 1 { "step" } else { "steps" };
        (!numbers.is_empty())
            .then(|| format!("The planted fault (!) changes {noun} {}.", listed(&numbers)))
    }

    fn tell_loop(&self, start: usize) -> String {
        let end = self.trace.steps.len();
        let steps = match end - start {
            1 => format!("Step {end} repeats"),
            _ => format!("Steps {} to {end} repeat", start + 1),
        };
        format!("{steps} for ever: {}.", self.doings(start..end))
    }
}
