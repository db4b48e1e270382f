//! Atomic accesses, and the choices that each one has.

use std::panic::Location;
use std::sync::atomic::Ordering::SeqCst;

use super::current::{Object, clear_stack, peek, retry, suspend, with, with_unwatched};
use super::execution::{Execution, Kind};
use super::graph::{EventId, LocationId, Repeated, WriteId};
use super::op::{Guard, Op, Role, Site};
use super::path::{Choice, POSTPONE, Postponing, SPURIOUS};
use super::threads::{Status, Thread};

/// What an access writes, given the value that it reads.
pub type Update<'a> = &'a dyn Fn(u64) -> Option<u64>;

/// Reads a location once the guard allows it, and writes what `update` gives in the same step.
#[inline(always)]
#[track_caller]
pub fn access(object: Object, op: Op, update: &impl Fn(u64) -> Option<u64>) -> u64 {
    read_and_write(object, op, update).old
}

/// What an access did.
#[derive(Clone, Copy)]
pub struct Accessed {
    pub old: u64,
    pub has_written: bool,
}

/// Like `access`. Most accesses repeat one of the last execution, so that case is inlined.
#[inline(always)]
#[track_caller]
pub fn read_and_write(object: Object, op: Op, update: &impl Fn(u64) -> Option<u64>) -> Accessed {
    let repeated = with_unwatched(
        #[inline(always)]
        |execution| execution.repeat_access(object, op, update),
    );
    let accessed = match repeated.flatten() {
        Some(accessed) => accessed,
        None => access_anew(object, &{ op }, update),
    };
    // A primitive must finish its operation before another thread runs.
    if op.role.is_atomic() {
        may_yield(op.site);
    }
    accessed
}

/// Yields for a loop that never does. A primitive that can be polled calls this first.
#[inline(always)]
pub fn may_yield(site: Site) {
    if with_unwatched(|it| it.threads[it.active].history.may_need_yield()) != Some(false) {
        yield_if_looping(site);
        clear_stack();
    }
}

#[inline(never)]
fn access_anew(object: Object, op: &Op, update: Update<'_>) -> Accessed {
    retry(|execution| execution.try_access(object, op, update))
}

#[inline(never)]
fn yield_if_looping(site: Site) {
    let stack = (&raw const site).addr();
    if peek(|it| it.threads[it.active].history.may_need_yield())
        && with(|it| it.threads[it.active].history.needs_yield() && it.note_yield(site, stack))
    {
        suspend();
    }
}

#[track_caller]
pub fn store(object: Object, op: Op, value: u64) {
    access(object, op, &|_| Some(value));
}

#[track_caller]
pub fn fence(op: Op) {
    retry(|execution| {
        let op = execution.settings.apply(op);
        execution.graph.add_fence(execution.active, op);
        execution.check_length()
    });
}

/// Any number below `count`. A run-out takes 0.
#[track_caller]
pub fn choose(count: usize) -> usize {
    let site = Location::caller();
    with(|execution| {
        let choice = execution.decide(execution.point(site, None, Guard::Open), |execution| {
            execution.choices.extend(0..count as Choice);
            Postponing::Impossible
        });
        choice.map_or(0, |choice| choice as usize % count)
    })
}

impl Execution {
    /// `None` unless the graph of the last execution has this access as its next event.
    #[inline(always)]
    fn repeat_access(
        &mut self,
        object: Object,
        op: Op,
        update: &(impl Fn(u64) -> Option<u64> + ?Sized),
    ) -> Option<Accessed> {
        if object.execution != self.id {
            return None;
        }
        let Repeated { node, old, new } =
            self.graph.reuse_access(self.active, &op, object.index, update)?;
        if let Some(node) = node {
            self.path.pass(node);
        }
        if self.may_be_retry(&op, new.is_some()) {
            self.note_retry(&{ op }, object.index, &|old| update(old), old);
        }
        self.record_step(&op, object.index, old, new);
        // The last execution had room for it.
        self.steps_left = self.steps_left.saturating_sub(1);
        Some(Accessed { old, has_written: new.is_some() })
    }

    /// `None` if the thread has to wait, or the execution has failed.
    #[inline]
    fn try_access(&mut self, object: Object, op: &Op, update: Update<'_>) -> Option<Accessed> {
        self.pause_for_watch()?;
        let accessed = match self.repeat_access(object, *op, update) {
            Some(accessed) => accessed,
            None => self.choose_access(object, op, update)?,
        };
        let thread = &mut self.threads[self.active];
        (thread.status, thread.refused, thread.is_postponed) = (Status::Runnable, 0, false);
        Some(accessed)
    }

    #[inline]
    fn choose_access(
        &mut self,
        object: Object,
        op: &Op,
        mut update: Update<'_>,
    ) -> Option<Accessed> {
        let location = self.index(object, op.site)?;
        if self.kind != Kind::Searching && self.is_preempted(op) {
            return None;
        }
        let op = &self.settings.apply(*op);
        let mut choice = match op.role {
            Role::UnlockExclusive => None,
            _ => self.decide(self.point(op.site, Some(location), op.guard), |this| {
                this.list_choices(location, op, update)
            }),
        };
        match choice {
            Some(POSTPONE) => return self.wait_for_write(location, op),
            Some(failing) if failing & SPURIOUS != 0 => {
                self.note_spurious(op.site, location, 1);
                (choice, update) = (Some(failing - SPURIOUS), &|_| None);
            }
            _ => {}
        }
        self.graph.catch_up();
        let source = match choice {
            Some(choice) => self.chosen_write(location, choice, op, update),
            None if self.loops.is_probing() => self.probed_write(location, op, update),
            None => self.graph.last_write(location),
        };
        let old = self.graph.write(source).value;
        if op.guard.blocks(old) {
            return self.wait_for_write(location, op);
        }
        let written = update(old);
        self.add_access(location, op, source, written, choice.is_some())?;
        if self.may_be_retry(op, written.is_some()) {
            self.note_retry(op, location, update, old);
        }
        self.record_step(op, location, old, written);
        self.count_step()?;
        Some(Accessed { old, has_written: written.is_some() })
    }

    #[inline]
    fn add_access(
        &mut self,
        location: LocationId,
        op: &Op,
        source: WriteId,
        written: Option<u64>,
        has_node: bool,
    ) -> Option<()> {
        let order = if written.is_some() { op.order } else { op.failure };
        let id =
            self.graph.add_access(self.active, &Op { order, ..*op }, location, source, written);
        if has_node {
            self.graph.events[id as usize].node = Some(self.path.last_passed().0);
        }
        if written.is_some() && self.kind == Kind::Searching && self.path.is_exhausted() {
            self.offer_write(location);
            if self.settings.preemption_bound.is_some() {
                self.suspect_reads(id, location);
            }
        }
        self.check_atomic_access(id, location, written.is_some())
    }

    fn wait_for_write<T>(&mut self, location: LocationId, op: &Op) -> Option<T> {
        let thread = &mut self.threads[self.active];
        thread.pending = Some(*op);
        thread.status = Status::Waiting(location);
        thread.refused = self.graph.next_write();
        if self.kind == Kind::Searching {
            thread.is_postponed |= self.path.last_passed().1.postponing == Postponing::Chosen;
        }
        None
    }

    /// The write that a choice names. Another run may have had other values here, as addresses, and
    /// then this one is run out.
    #[inline]
    fn chosen_write(
        &mut self,
        location: LocationId,
        choice: Choice,
        op: &Op,
        update: Update<'_>,
    ) -> WriteId {
        let fits = |&id: &WriteId| {
            let write = self.graph.write(id);
            let is_free = write.taken_by.is_none() || update(write.value).is_none();
            is_free && !op.guard.blocks(write.value)
        };
        self.named_write(location, choice).filter(fits).unwrap_or_else(|| {
            self.path.step_back();
            self.run_out(Kind::Diverged);
            self.graph.last_write(location)
        })
    }

    #[inline]
    fn named_write(&self, location: LocationId, choice: Choice) -> Option<WriteId> {
        self.graph.location(location).order.iter().nth_back(choice as usize).copied()
    }

    #[inline]
    fn list_choices(&mut self, location: LocationId, op: &Op, update: Update<'_>) -> Postponing {
        self.list_writes(location, op, update);
        if let Some(value) = self.threads[self.active].history.skipped_value(op, location)
            && self.keep_only(location, value)
        {
            return Postponing::Impossible;
        }
        if op.is_weak && self.kind == Kind::Searching && self.may_be_spurious(op.site, location) {
            // With no other choice the thread must wait, whatever a spurious failure shows.
            let must_wait = self.choices.is_empty();
            self.choices.extend(must_wait.then_some(POSTPONE));
            self.list_spurious_failures(location, op, update);
            if must_wait {
                return Postponing::Impossible;
            }
        }
        match op.role {
            Role::Store => Postponing::Impossible,
            _ if self.may_hide_writes(location, op) => Postponing::Wanted,
            _ => Postponing::Possible,
        }
    }

    /// A read that has refused the last write can see only older ones. The SC axiom may then forbid
    /// another thread the very steps that lead to a write worth waiting for, so it waits unasked.
    #[inline]
    fn may_hide_writes(&self, location: LocationId, op: &Op) -> bool {
        self.graph.last_write(location) < self.threads[self.active].refused
            && (op.order == SeqCst || op.failure == SeqCst || !self.graph.seq_cst_fences.is_empty())
            && !self.path.is_scripted()
    }

    /// Lists the writes that the access may read or follow, the last one first.
    #[inline]
    fn list_writes(&mut self, location: LocationId, op: &Op, update: Update<'_>) {
        let thread = self.active;
        let oldest = self.graph.oldest_visible(thread, location);
        let last = self.graph.location(location).order.len() - 1;
        let is_bounded = self.settings.preemption_bound.is_some() && !self.path.is_scripted();
        let (mut may_retry, mut spins_on_last) = (None, false);
        for position in (oldest..last + 1).rev() {
            let id = self.graph.location(location).order[position];
            let write = self.graph.write(id);
            let (value, taken_by) = (write.value, write.taken_by);
            if id < self.threads[thread].refused || op.guard.blocks(value) {
                continue;
            }
            let written = update(value);
            if let Some(rival) = taken_by.filter(|_| written.is_some()) {
                // This one could have come first, had the other waited.
                if !self.graph.depends_on(thread, rival) {
                    self.want_postponed(rival);
                }
                self.suspect(rival);
                continue;
            }
            if is_bounded
                && op.role == Role::Exchange
                && let Some(retry) = self.known_retry(op, location, update, value)
                && !*may_retry.get_or_insert_with(|| self.may_retry(retry))
            {
                continue;
            }
            if position < last && !self.keeps_seq_cst(location, op, id, written.is_some()) {
                continue;
            }
            if self.would_only_spin(op, location, value, written) {
                spins_on_last |= position == last;
                continue;
            }
            if self.kind != Kind::Searching {
                return;
            }
            if is_bounded && written.is_none() && self.is_subsumed(location, op, oldest..position) {
                continue;
            }
            self.choices.push((last - position) as Choice);
        }
        // A thread may hang on the last write, which its round before left to an older one.
        if is_bounded && spins_on_last && !self.choices.is_empty() {
            self.choices.push(0);
        }
    }

    /// Lists each write of the expected value that a weak compare-exchange may read and fail on.
    fn list_spurious_failures(&mut self, location: LocationId, op: &Op, update: Update<'_>) {
        let last = self.graph.location(location).order.len() - 1;
        for position in (self.graph.oldest_visible(self.active, location)..=last).rev() {
            let id = self.graph.location(location).order[position];
            if id >= self.threads[self.active].refused
                && update(self.graph.write(id).value).is_some()
                && (position == last || self.keeps_seq_cst(location, op, id, false))
            {
                self.choices.push((last - position) as Choice + SPURIOUS);
            }
        }
    }

    /// Leaves only the choice of the oldest write of this value, if there is one.
    #[cold]
    fn keep_only(&mut self, location: LocationId, value: u64) -> bool {
        let has_value = |&choice: &Choice| {
            self.named_write(location, choice).is_some_and(|id| self.graph.write(id).value == value)
        };
        let Some(choice) = self.choices.iter().copied().rfind(has_value) else { return false };
        let has_ended = |thread: &&Thread| thread.status == Status::Finished;
        if self.choices.len() > 1
            || self.threads.iter().filter(has_ended).count() + 1 < self.threads.len()
        {
            self.leave_out();
        }
        self.choices.clear();
        self.choices.push(choice);
        true
    }

    pub(super) fn keeps_seq_cst(
        &mut self,
        location: LocationId,
        op: &Op,
        source: WriteId,
        writes: bool,
    ) -> bool {
        let op = Op { order: if writes { op.order } else { op.failure }, ..*op };
        if op.order != SeqCst && self.graph.seq_cst_fences.is_empty() {
            return true;
        }
        let event = self.graph.candidate(self.active, &op, location, source);
        self.seq_cst.allows(&self.graph, &event, writes)
    }

    /// Each read that the thread's new write does not depend on could have waited for it.
    #[inline]
    fn offer_write(&mut self, location: LocationId) {
        let (porf, accesses) =
            (self.graph.porf(self.active), &self.graph.location(location).accesses);
        for other in 0..self.threads.len() {
            let mut access = accesses.latest(other);
            while let Some(id) = access.filter(|&id| !porf.covers(other, id)) {
                let event = self.graph.event(id);
                if let Some(node) = event.node {
                    self.path.want_postponed(node);
                }
                access = event.previous_here;
            }
        }
    }

    #[inline]
    pub(super) fn want_postponed(&mut self, event: EventId) {
        if let Some(node) = self.graph.event(event).node {
            self.path.want_postponed(node);
        }
    }
}

/// Adds a step to the trace.
#[track_caller]
pub fn note(phrase: &'static str) {
    let op = Op::at(Location::caller(), phrase, Role::Note);
    with(|execution| _ = execution.graph.add(execution.active, op, None));
}
