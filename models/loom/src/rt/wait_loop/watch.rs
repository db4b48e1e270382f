//! Finds out after how many rounds a thread comes back to a state that it has been in.
//!
//! The state is the thread's stack, on which a suspended thread also has its registers, and its
//! changes to other memory. It is looked at before each round's first step. By then all of the
//! loop's code has run once, so even the bytes that are not in use are those of the round before.
//!
//! A wide comparison of other memory takes long, and a test may look at a clock. So that is left
//! to a second watch, once a first has seen the stack come back and the loop go on.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::COUNTED_YIELDS;
use super::comparison::{Compared, Comparison};
use super::memory::Memory;
use super::reader::words_of_frames;
use super::region::{Places, Scope};
use crate::rt::execution::Execution;
use crate::rt::fingerprint::fingerprint;
use crate::rt::graph::ThreadId;
use crate::rt::threads::Status;

/// The switch to the scheduler saves registers at most this far below `Stack::suspended_at`.
const SWITCH_BYTES: usize = 512;

/// The bytes below the thread's frames in which a call that has returned leaves its locals.
const RETURNED_BYTES: usize = 512;

/// The most looks until a state comes back, and the further ones in which the graph still grows.
const MAX_LOOKS: usize = 300;
const SPARE_LOOKS: usize = 8;

/// The addresses between which a thread has its frames.
#[derive(Clone, Copy, Default)]
pub struct Stack {
    pub base: usize,
    pub suspended_at: usize,
}

impl Stack {
    /// `None` if the thread has not run yet.
    fn frames(self) -> Option<Range<usize>> {
        Some(self.suspended_at.checked_sub(SWITCH_BYTES)?..self.base)
    }
}

#[derive(Default)]
pub struct Watch {
    pub thread: ThreadId,
    /// The length of the thread's history when the watch begins, at the first look, and at the next.
    /// A watched thread is slow, so it begins only in time for the round before that look.
    from: usize,
    pub since: usize,
    pub next_look: Option<usize>,
    /// That of the loop and its thread, whatever the history.
    name: u64,
    /// Whether the thread is suspended only for a look.
    is_paused: bool,
    /// Whether the scheduler has run since the thread's last call.
    is_resumed: bool,
    looks: usize,
    /// The look at which each stack was seen.
    stacks: FxHashMap<u64, usize>,
    /// The look whose stack has come back first.
    first_of_cycle: usize,
    /// That of a first watch has the near scope, and it may have none.
    comparison: Option<Comparison>,
    /// Whether a first watch has seen other memory come back too.
    is_unchanged: bool,
    /// Whether other searches must wait while it runs.
    pub needs_quiet: bool,
    /// The number of different states, once one has come back.
    pub cycle: Option<usize>,
    /// A fingerprint of what this round's calls have left below the frames, and those of others.
    returned: u64,
    rounds: FxHashSet<u64>,
    /// Whether a round has also computed what an earlier one did. One that reads a clock never has.
    pub is_steady: bool,
    /// In a second watch, whether the first never saw that.
    was_unsteady: bool,
}

impl Watch {
    pub fn new(
        thread: ThreadId,
        lead: Range<usize>,
        name: u64,
        comparison: Option<Comparison>,
    ) -> Self {
        let Range { start: from, end: since } = lead;
        Self { thread, from, since, name, comparison, next_look: Some(since), ..Self::default() }
    }

    /// Whether further looks are of no use. A round is steady after two cycles, if ever.
    pub fn has_ended(&self) -> bool {
        let last_look = match (self.cycle, self.wide()) {
            (Some(_), Some(_)) => 0,
            (Some(cycle), None) => 3 * cycle + SPARE_LOOKS,
            (None, Some(comparison)) => comparison.last_look(),
            (None, None) => MAX_LOOKS,
        };
        self.is_steady || self.looks > last_look
    }

    /// The comparison of a second watch.
    fn wide(&self) -> Option<&Comparison> {
        self.comparison.as_ref().filter(|comparison| comparison.scope == Scope::Wide)
    }

    /// The comparison, if it takes in this round.
    fn comparing(&self) -> Option<&Comparison> {
        let is_due = |it: &&Comparison| (it.looks.0 + 1..=it.last_look()).contains(&self.looks);
        self.comparison.as_ref().filter(|it| self.cycle.is_none() && is_due(it))
    }

    pub fn is_second(&self) -> bool {
        self.wide().is_some()
    }

    /// The watch that must follow this one, if its stack has come back and other memory may not have.
    pub fn successor(&self) -> Option<Box<Self>> {
        let looks = match self.wide() {
            Some(comparison) => comparison.looks,
            None if self.is_unchanged => return None,
            None => (self.first_of_cycle, self.cycle?),
        };
        let comparison = Some(Comparison::new(Scope::Wide, looks));
        let same = Self::new(self.thread, self.from..self.since, self.name, comparison);
        let was_unsteady = self.was_unsteady || self.has_ended() && self.suspects_clock();
        Some(Box::new(Self { needs_quiet: self.is_second(), was_unsteady, ..same }))
    }

    /// Whether the rounds compute different things, and progress in other memory is not the reason.
    pub fn suspects_clock(&self) -> bool {
        match self.wide() {
            Some(comparison) => self.was_unsteady && self.cycle == Some(comparison.looks.1),
            None => self.cycle.is_some() && !self.is_steady,
        }
    }

    /// Gives whether other memory has not come back with the stack, perhaps through another test.
    fn look(&mut self, stack: u64, compared: &mut Compared) -> bool {
        let look = self.looks;
        self.looks += 1;
        if self.cycle.is_some() {
            self.is_steady = !self.rounds.insert(stack ^ std::mem::take(&mut self.returned));
            return false;
        }
        let is_back =
            self.comparison.as_mut().and_then(|it| it.look(look, stack, &compared.memory));
        if let Some(first) = self.wide().map(|comparison| comparison.looks.0) {
            let Some(is_back) = is_back else { return false };
            if !is_back && !self.needs_quiet {
                return true;
            }
            compared.note(self.name, Scope::Wide, first, is_back);
            self.cycle = is_back.then_some(look);
        } else if let Some(first) = self.stacks.insert(stack, look) {
            (self.first_of_cycle, self.cycle) = (first, Some(look));
            // A wide comparison has room for what the near one has left out.
            self.is_unchanged = is_back == Some(true) && !compared.memory.region.has_overflowed();
            if self.is_unchanged {
                compared.note(self.name, Scope::Near, first, true);
            }
        }
        false
    }
}

impl Execution {
    #[inline]
    fn active_watch(&mut self) -> Option<&mut Watch> {
        let watch = self.loops.watch.as_deref_mut()?;
        (watch.thread == self.active && !watch.has_ended()).then_some(watch)
    }

    /// Called before each run.
    #[inline]
    pub(in crate::rt) fn prepare_comparison(&mut self) {
        let region = &mut self.loops.compared.memory.region;
        region.end_run();
        if let Some(comparison) = self.loops.watch.as_ref().and_then(|it| it.comparison.as_ref()) {
            region.begin_run(&self.settings.closure, comparison.scope);
        }
    }

    /// The memory beyond the stack, if the active thread's changes to it are compared in this round.
    fn compared_memory(&mut self) -> Option<&mut Memory> {
        self.active_watch()?.comparing()?;
        Some(&mut self.loops.compared.memory)
    }

    /// Called before the active thread is resumed. Gives whether it is watched.
    #[inline]
    pub(in crate::rt) fn resume_watch(&mut self) -> bool {
        let Some(watch) = self.loops.watch.as_deref_mut() else { return false };
        watch.is_resumed = true;
        if watch.thread != self.active && watch.comparing().is_some() {
            self.loops.compared.memory.note_other_thread();
        }
        let steps = self.threads[self.active].history.len();
        self.active_watch().is_some_and(|watch| watch.from <= steps)
    }

    /// Called with the end of a watched thread's frames, before anything is written below it.
    pub(in crate::rt) fn note_returned_frames(&mut self, end: usize) {
        let is_back_off = self.threads[self.active].history.yields_in_a_row >= COUNTED_YIELDS;
        if let Some(watch) = self.active_watch().filter(|it| it.cycle.is_some() && !is_back_off) {
            // SAFETY: the caller's own frame has these bytes.
            let returned = unsafe { words_of_frames(end - RETURNED_BYTES..end) };
            watch.returned = watch.returned.rotate_left(1) ^ fingerprint(returned);
        }
    }

    /// Called when a watched thread calls the runtime.
    pub(in crate::rt) fn note_call(&mut self) {
        let Some(watch) = self.active_watch() else { return };
        if !std::mem::take(&mut watch.is_resumed)
            && let Some(memory) = self.compared_memory()
        {
            memory.end_stretch();
        }
    }

    /// Called when the runtime returns to a watched thread.
    pub(in crate::rt) fn note_return(&mut self) {
        if let Some(memory) = self.compared_memory() {
            memory.begin_stretch();
        }
    }

    /// `None` if the thread is to be suspended for a look, before it takes its next step.
    #[inline]
    pub(in crate::rt) fn pause_for_watch(&mut self) -> Option<()> {
        if self.loops.watch.is_none() {
            return Some(());
        }
        let steps = self.threads[self.active].history.len();
        let Some(watch) = self.active_watch() else { return Some(()) };
        watch.is_paused = watch.next_look.take_if(|next| *next <= steps).is_some();
        (!watch.is_paused).then_some(())
    }

    /// Called when the active thread has been suspended. Gives whether that was for a look.
    pub(super) fn looks_at_thread(&mut self) -> bool {
        let Some(watch) = self.loops.watch.as_deref_mut() else { return false };
        if !std::mem::take(&mut watch.is_paused) {
            return false;
        }
        let frames = self.threads[self.active].stack.frames().unwrap_or_default();
        // SAFETY: the thread is suspended, and has had a gap below its frames.
        let stack = || unsafe { words_of_frames(frames.clone()) };
        // A round that starts a thread leaves nothing of it on its own stack.
        let name = fingerprint(stack().chain([self.threads.len()]));
        if watch.look(name, &mut self.loops.compared) {
            self.loops.planned = watch.successor();
            self.stop_probe();
        } else if let Some(comparison) = watch.comparing() {
            if watch.looks == comparison.looks.0 + 1 {
                let (scope, places) = (comparison.scope, self.places());
                self.loops.compared.memory.begin(scope, places);
            }
            if let Some(company) = &mut self.loops.company {
                company.give_way();
            }
            self.loops.compared.memory.begin_round(stack());
        }
        true
    }

    fn places(&self) -> Places {
        let others = self.threads.iter().enumerate().filter(|&(id, _)| id != self.active);
        let running = others.map(|(_, other)| other).filter(|it| it.status != Status::Finished);
        Places {
            last_yield: self.threads[self.active].history.last_yield,
            frames: self.threads[self.active].stack.frames().unwrap_or_default(),
            other_frames: running.filter_map(|other| other.stack.frames()).collect(),
            closure: self.settings.closure.clone(),
            locals: self.settings.locals.clone(),
        }
    }
}
