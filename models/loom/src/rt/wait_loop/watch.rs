//! Finds out after how many rounds a thread comes back to a state that it has been in.
//!
//! The state is the thread's stack, on which a suspended thread also has its registers, and its
//! changes to other memory. It is looked at before each round's first step. By then all of the
//! loop's code has run once, so even the bytes that are not in use are those of the round before.
//!
//! Other memory takes long to compare, and a test may look at a clock. So that is left to a second
//! watch, once a first has seen the stack come back and the loop go on.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::comparison::{Compared, Comparison, Subject};
use super::memory::{Memory, may_be_pointer};
use super::reader::{read, read_words, words};
use super::{COUNTED_YIELDS, Company, LARGEST_NUMBER};
use crate::rt::execution::Execution;
use crate::rt::fingerprint::fingerprint;
use crate::rt::graph::ThreadId;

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

#[derive(Default)]
pub struct Watch {
    pub thread: ThreadId,
    /// The length of the thread's history at the first look, and at the next.
    pub since: usize,
    pub next_look: Option<usize>,
    /// Until the stack has come back, it has only the loop's signature in place of that.
    subject: Subject,
    /// Whether the thread is suspended only for a look.
    is_paused: bool,
    /// Whether the scheduler has run since the thread's last call.
    is_resumed: bool,
    looks: usize,
    /// The look at which each stack was seen.
    stacks: FxHashMap<u64, usize>,
    /// The look whose stack has come back first.
    first_of_cycle: usize,
    /// Present in a second watch.
    comparison: Option<Comparison>,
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
    pub fn new(thread: ThreadId, since: usize, subject: Subject) -> Self {
        Self { thread, since, subject, next_look: Some(since), ..Self::default() }
    }

    /// Whether further looks are of no use. A round is steady after two cycles, if ever.
    pub fn has_ended(&self) -> bool {
        let last_look = match (self.cycle, &self.comparison) {
            (Some(_), Some(_)) => 0,
            (Some(cycle), None) => 3 * cycle + SPARE_LOOKS,
            (None, Some(comparison)) => comparison.last_look(),
            (None, None) => MAX_LOOKS,
        };
        self.is_steady || self.looks > last_look
    }

    /// The other memory, if it is compared in this round.
    fn memory(&mut self) -> Option<&mut Memory> {
        let is_due = |it: &&mut Comparison| self.cycle.is_none() && self.looks > it.looks.0;
        Some(&mut self.comparison.as_mut().filter(is_due)?.memory)
    }

    pub fn is_second(&self) -> bool {
        self.comparison.is_some()
    }

    /// The second watch that must follow this one, if its stack has come back.
    pub fn second(&self, compared: &Compared, needs_quiet: bool) -> Option<Box<Self>> {
        let (first, last) = match &self.comparison {
            Some(comparison) => comparison.looks,
            None => (self.first_of_cycle, self.cycle?),
        };
        let comparison = Some(compared.plan(self.subject, first, last)?);
        let same = Self::new(self.thread, self.since, self.subject);
        let was_unsteady = self.was_unsteady || self.has_ended() && self.suspects_clock();
        Some(Box::new(Self { comparison, needs_quiet, was_unsteady, ..same }))
    }

    /// Whether the rounds compute different things, and progress in other memory is not the reason.
    pub fn suspects_clock(&self) -> bool {
        match &self.comparison {
            Some(comparison) => self.was_unsteady && self.cycle == Some(comparison.looks.1),
            None => self.cycle.is_some() && !self.is_steady,
        }
    }

    /// `name` is that of the stack in any run. Gives whether other memory has just failed to come
    /// back with the stack, and `is_doubtful`.
    fn look(&mut self, stack: u64, name: u64, compared: &mut Compared, is_doubtful: bool) -> bool {
        let look = self.looks;
        self.looks += 1;
        if self.cycle.is_some() {
            self.is_steady = !self.rounds.insert(stack ^ std::mem::take(&mut self.returned));
        } else if let Some(comparison) = &mut self.comparison {
            let Some(is_back) = comparison.look(look, stack, compared) else { return false };
            if !is_back && is_doubtful {
                return true;
            }
            compared.note(self.subject, is_back, &mut comparison.memory);
            self.cycle = is_back.then_some(look);
        } else if let Some(first) = self.stacks.insert(stack, look) {
            (self.first_of_cycle, self.cycle) = (first, Some(look));
            self.subject.stack ^= name;
        }
        false
    }
}

/// Names a stack by its small numbers. Addresses, and the id in loom's objects, differ in each run.
fn name_in_any_run(stack: &[usize], execution: u32) -> u64 {
    let halves = stack.iter().flat_map(|&word| [word as u32, (word as u64 >> 32) as u32]);
    let numbers = halves.map(|half| if half == execution { u32::MAX } else { half });
    fingerprint(numbers.map(|number| LARGEST_NUMBER.min(number.into()) as usize))
}

fn addresses<T: ?Sized>(value: &T) -> Range<usize> {
    let start = std::ptr::from_ref(value).addr();
    start..start + size_of_val(value)
}

impl Execution {
    #[inline]
    fn active_watch(&mut self) -> Option<&mut Watch> {
        let watch = self.loops.watch.as_deref_mut()?;
        (watch.thread == self.active && !watch.has_ended()).then_some(watch)
    }

    /// Called before the active thread is resumed. Gives whether it is watched.
    #[inline]
    pub(in crate::rt) fn resume_watch(&mut self) -> bool {
        let Some(watch) = self.loops.watch.as_deref_mut() else { return false };
        watch.is_resumed = true;
        if watch.thread != self.active
            && let Some(memory) = watch.memory()
        {
            memory.forget_last_stretch();
        }
        self.active_watch().is_some()
    }

    /// Called with the end of a watched thread's frames, before anything is written below it.
    pub(in crate::rt) fn note_returned_frames(&mut self, end: usize) {
        let is_back_off = self.threads[self.active].history.yields_in_a_row >= COUNTED_YIELDS;
        if let Some(watch) = self.active_watch().filter(|it| it.cycle.is_some() && !is_back_off) {
            let mut bytes = [0; RETURNED_BYTES];
            read(end - RETURNED_BYTES, &mut bytes);
            watch.returned = watch.returned.rotate_left(1) ^ fingerprint(words(&bytes));
        }
    }

    /// Called when a watched thread calls the runtime.
    pub(in crate::rt) fn note_call(&mut self) {
        let Some(watch) = self.active_watch() else { return };
        if !std::mem::take(&mut watch.is_resumed)
            && let Some(memory) = watch.memory()
        {
            memory.end_stretch();
        }
    }

    /// Called when the runtime returns to a watched thread.
    pub(in crate::rt) fn note_return(&mut self) {
        if let Some(memory) = self.active_watch().and_then(Watch::memory) {
            memory.begin_stretch();
        }
    }

    /// Counts a lock's or a cell's data, and what that points to, as the thread's to change.
    pub(in crate::rt) fn watch_data(&mut self, data: Range<usize>) {
        let Some(watch) = self.active_watch().filter(|watch| watch.looks > 0) else { return };
        let start = data.start - data.start % size_of::<usize>();
        let words = read_words(start..data.end).unwrap_or_default();
        watch.subject.writes_data |= words.iter().any(|&word| may_be_pointer(word));
        if let Some(memory) = watch.memory() {
            memory.reach([start].into_iter().chain(words).collect());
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
        let runtime = [addresses(self), addresses(&*self.threads)];
        let Some(watch) = self.loops.watch.as_deref_mut() else { return false };
        if !std::mem::take(&mut watch.is_paused) {
            return false;
        }
        let thread = &self.threads[self.active];
        let frames = thread.stack.suspended_at - SWITCH_BYTES..thread.stack.base;
        let Some(words) = read_words(frames.clone()) else { return true };
        let (stack, name) = (fingerprint(words.iter().copied()), name_in_any_run(&words, self.id));
        let may_be_disturbed = self.loops.company.as_ref().is_some_and(Company::may_disturb);
        if watch.look(stack, name, &mut self.loops.compared, may_be_disturbed) {
            self.loops.planned = watch.second(&self.loops.compared, true);
            self.stop_probe();
        } else if let Some(memory) = watch.memory() {
            let locals = thread.locals.iter().filter_map(|local| local.value.as_ref());
            let values = self.statics.iter().map(|(_, value)| value).chain(locals);
            let read = thread.history.last_round().iter().map(|step| step.old as usize);
            let roots = values.map(|value| Rc::as_ptr(value).addr()).chain(read);
            // The thread's frames point to these too, and they would lead to all of the runtime.
            let is_of_user = |word: &usize| runtime.iter().all(|range| !range.contains(word));
            memory.begin_round(words.into_iter().filter(is_of_user).chain(roots), frames);
        }
        true
    }
}
