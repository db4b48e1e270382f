//! Atomic accesses, and the choices that each one has.

use std::panic::Location;
use std::sync::atomic::Ordering::SeqCst;

use super::current::{Object, retry, suspend, with};
use super::execution::{Execution, Kind};
use super::graph::{EventId, LocationId, WriteId};
use super::op::{Guard, Op, Role};
use super::path::{Choice, POSTPONE, Postponing};
use super::threads::Status;

/// What an access writes, given the value that it reads.
pub type Update<'a> = &'a dyn Fn(u64) -> Option<u64>;

/// Reads a location once the guard allows it, and writes what `update` gives in the same step.
#[inline(always)]
#[track_caller]
pub fn access(object: Object, op: Op, update: Update<'_>) -> u64 {
    // The operation stays where the caller built it. Copying it took a tenth of a search's time.
    #[track_caller]
    fn by_reference(object: Object, op: &Op, update: Update<'_>) -> u64 {
        let (old, must_suspend) = retry(|execution| {
            let old = execution.try_access(object, op, update)?;
            // A primitive must finish its operation before another thread runs.
            let yields =
                op.role.is_atomic() && execution.threads[execution.active].history.needs_yield();
            Some((old, yields && execution.note_yield(op.site, std::ptr::from_ref(op).addr())))
        });
        if must_suspend {
            suspend();
        }
        old
    }
    by_reference(object, &op, update)
}

#[track_caller]
pub fn store(object: Object, op: Op, value: u64) {
    access(object, op, &|_| Some(value));
}

#[track_caller]
pub fn fence(op: Op) {
    with(|execution| {
        let op = execution.settings.apply(op);
        execution.graph.add_fence(execution.active, op);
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
    /// `None` if the thread has to wait, or the execution has failed.
    #[inline]
    fn try_access(&mut self, object: Object, op: &Op, update: Update<'_>) -> Option<u64> {
        let location = self.index(object, op.site)?;
        let choice = match op.role {
            Role::UnlockExclusive => None,
            _ => self.decide(self.point(op.site, Some(location), op.guard), |this| {
                let op = this.settings.apply(*op);
                this.list_choices(location, op, update);
                if op.role == Role::Store { Postponing::Impossible } else { Postponing::Possible }
            }),
        };
        if choice == Some(POSTPONE) {
            return self.wait_for_write(location, op);
        }
        let (event, old, written) = match self.graph.reuse_access(self.active, op, location, update)
        {
            Some(reused) => reused,
            None => self.add_access(location, op, update, choice)?,
        };
        let thread = &mut self.threads[self.active];
        (thread.status, thread.refused, thread.is_postponed) = (Status::Runnable, 0, false);
        if self.settings.preemption_bound.is_some() {
            self.note_retry(event, op, location, update, old);
        }
        self.record_step(op, location, old, written);
        self.count_step()?;
        Some(old)
    }

    /// Gives the new event, and its old and new value.
    #[inline(never)]
    fn add_access(
        &mut self,
        location: LocationId,
        op: &Op,
        update: Update<'_>,
        choice: Option<Choice>,
    ) -> Option<(EventId, u64, Option<u64>)> {
        let mut op = self.settings.apply(*op);
        let source = match choice {
            Some(choice) => self.chosen_write(location, choice, op, update)?,
            None if self.loops.is_probing() => self.probed_write(location, op, update),
            None => self.graph.last_write(location),
        };
        let old = self.graph.write(source).value;
        if op.guard.blocks(old) {
            return self.wait_for_write(location, &op);
        }
        let written = update(old);
        if written.is_none() {
            op.order = op.failure;
        }
        let event = self.graph.add_access(self.active, op, location, source, written);
        if choice.is_some() && op.role != Role::Store {
            self.graph.events[event as usize].node = Some(self.path.last_passed().0);
        }
        if written.is_some() && self.kind == Kind::Searching && self.path.is_exhausted() {
            self.offer_write(location);
        }
        self.check_atomic_access(event, location, written.is_some())?;
        Some((event, old, written))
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

    /// The write that a choice names. Another run may have had other values here, as addresses.
    #[inline]
    fn chosen_write(
        &mut self,
        location: LocationId,
        choice: Choice,
        op: Op,
        update: Update<'_>,
    ) -> Option<WriteId> {
        let chosen = self.graph.location(location).order.iter().nth_back(choice as usize).copied();
        let fits = |&id: &WriteId| {
            let write = self.graph.write(id);
            let is_free = write.taken_by.is_none() || update(write.value).is_none();
            is_free && !op.guard.blocks(write.value)
        };
        chosen.filter(fits).or_else(|| self.diverge())
    }

    /// Lists the writes that the access may read or follow, the last one first.
    #[inline(never)]
    fn list_choices(&mut self, location: LocationId, op: Op, update: Update<'_>) {
        let thread = self.active;
        let oldest = self.graph.oldest_visible(thread, location);
        let last = self.graph.location(location).order.len() - 1;
        let is_bounded = self.settings.preemption_bound.is_some() && !self.path.is_scripted();
        let mut may_retry = None;
        for position in (oldest..=last).rev() {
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
                continue;
            }
            if is_bounded
                && self.would_retry(&op, location, update, value)
                && !*may_retry.get_or_insert_with(|| self.may_retry())
            {
                continue;
            }
            if position < last && !self.keeps_seq_cst(location, op, id, written.is_some()) {
                continue;
            }
            if self.would_only_spin(op, location, value, written) {
                continue;
            }
            if self.kind != Kind::Searching {
                return;
            }
            self.choices.push((last - position) as Choice);
        }
    }

    pub(super) fn keeps_seq_cst(
        &mut self,
        location: LocationId,
        op: Op,
        source: WriteId,
        writes: bool,
    ) -> bool {
        let op = Op { order: if writes { op.order } else { op.failure }, ..op };
        if op.order != SeqCst && self.graph.seq_cst_fences.is_empty() {
            return true;
        }
        let event = self.graph.candidate(self.active, op, Some(location), Some(source));
        self.seq_cst.allows(&self.graph, &event, writes)
    }

    /// Each read that the thread's new write does not depend on could have waited for it.
    fn offer_write(&mut self, location: LocationId) {
        for other in 0..self.threads.len() {
            let mut access = self.graph.location(location).accesses.latest(other);
            while let Some(id) = access.filter(|&id| !self.graph.depends_on(self.active, id)) {
                self.want_postponed(id);
                access = self.graph.event(id).previous_here;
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
    with(|execution| execution.graph.add(execution.active, op, None));
}
