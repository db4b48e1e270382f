//! The owner's table of tasks, with their frame chains and queues.

use crate::atomics::low_bits;
use crate::error::{Call, Cause, Error, Resource};
use crate::executor::Phase;
use crate::handle::{Frame, MAX_GENERATION_BITS, TaskId};
use crate::pool::{Entry, Pool};
use crate::profile::{Fixed, Profile, Slots, value_traits};
use crate::wakes::WakeStage;

/// What a wake finds a task to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum State {
    /// The slot is free.
    Ended,
    /// It is in a queue, has the pending action, or is parked on a wait.
    Live,
    /// A wake will ready it.
    Suspended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Task {
    generation: u64,
    /// The deepest frame.
    pub(crate) frame: Frame,
    /// The slot of that frame's parent among the ancestors, or 0.
    parent: u32,
    /// The next task in the same queue, or 0.
    behind: u32,
    /// The wait that a parked or due task consumes when it is readied, or 0.
    pub(crate) wait: u32,
    pub(crate) state: State,
    /// Woken while not suspended, so its next suspend must not last.
    token: bool,
    /// Its next turn destroys its frames.
    pub(crate) cancelled: bool,
    /// Of the slot's mailbox. Both outlast the task.
    pub(crate) wake_generation: u64,
    pub(crate) wake_stage: WakeStage,
}

impl Entry for Task {
    const VACANT: Self = Self {
        generation: 0,
        frame: Frame(0),
        parent: 0,
        behind: 0,
        wait: 0,
        state: State::Ended,
        token: false,
        cancelled: false,
        wake_generation: 0,
        wake_stage: WakeStage::Closed,
    };
    const RESOURCE: Resource = Resource::Tasks;
}

/// A frame that waits for its child.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Ancestor {
    frame: Frame,
    parent: u32,
}

impl Entry for Ancestor {
    const VACANT: Self = Self { frame: Frame(0), parent: 0 };
    const RESOURCE: Resource = Resource::Awaits;
}

/// A first-in, first-out queue of task slots, linked through `Task::behind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Queue {
    first: u32,
    last: u32,
}

impl Queue {
    pub(crate) const EMPTY: Self = Self { first: 0, last: 0 };

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.first == 0
    }

    /// The ends are read and written one by one: a load of both would wait for the two stores.
    #[inline(always)]
    fn append<S: Slots>(&mut self, pool: &mut Pool<S, Task>, first: u32, last: u32) {
        match core::mem::replace(&mut self.last, last) {
            0 => self.first = first,
            before => pool.at_mut(before).behind = first,
        }
    }

    /// Removes the first slot, which must exist.
    #[inline(always)]
    fn pop<'a, S: Slots>(&mut self, pool: &'a mut Pool<S, Task>) -> (u32, &'a mut Task) {
        let (slot, task) = (self.first, pool.at_mut(self.first));
        self.first = core::mem::take(&mut task.behind);
        if self.first == 0 {
            self.last = 0;
        }
        (slot, task)
    }
}

/// The tasks of one executor, as a [`Source`](crate::Source) sees them.
pub struct Tasks<P: Profile> {
    pub(crate) pool: Pool<P::Tasks, Task>,
    ancestors: Pool<P::Awaits, Ancestor>,
    pub(crate) ready: Queue,
    /// Parked tasks whose wait or wake has come already. The next poll readies them.
    due: Queue,
    /// How many tasks are parked, suspended or due.
    pub(crate) parked: u32,
    /// A close is under way, which would never run a new task.
    pub(crate) is_closing: bool,
}

value_traits!(Tasks<P: Profile> { pool, ancestors, ready, due, parked, is_closing });

impl<const E: usize, const T: usize, const W: usize, const C: usize, A: crate::atomics::Atomics>
    Tasks<Fixed<E, T, W, C, A>>
{
    pub(crate) const fn fixed() -> Self {
        let (ready, due) = (Queue::EMPTY, Queue::EMPTY);
        Self {
            pool: Pool::fixed(),
            ancestors: Pool::fixed(),
            ready,
            due,
            parked: 0,
            is_closing: false,
        }
    }
}

#[cfg(feature = "alloc")]
impl<A: crate::atomics::Atomics> Tasks<crate::Heap<A>> {
    #[inline]
    pub(crate) fn boxed(tasks: usize, awaits: usize) -> Result<Self, Error> {
        let (pool, ancestors) = (Pool::boxed(tasks)?, Pool::boxed(awaits)?);
        Ok(Self {
            pool,
            ancestors,
            ready: Queue::EMPTY,
            due: Queue::EMPTY,
            parked: 0,
            is_closing: false,
        })
    }
}

impl<P: Profile> Tasks<P> {
    /// Appends a new task to the ready queue, for a source that carries new work. The drains of a
    /// close refuse it, and the frame is then still the source's.
    pub fn spawn(&mut self, root: Frame) -> Result<TaskId, Error> {
        if self.is_closing {
            return Err(Call::Spawn.refuse(Cause::Phase(Phase::Closing)));
        }
        self.add(root).map_err(|cause| Call::Spawn.refuse(cause))
    }

    /// Readies a task that is [suspended](crate::Resumed::Suspend). Any other live task keeps the
    /// wake for its next suspend.
    #[inline(always)]
    pub fn wake(&mut self, task: TaskId) -> Result<(), Error> {
        let slot = self.find(task).map_err(|cause| Call::WakeTask.refuse(cause))?;
        if self.takes_wake(slot) {
            self.unpark(slot);
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn find(&self, task: TaskId) -> Result<u32, Cause> {
        let (slot, generation) = task.split();
        let entry = self.pool.find((slot, generation))?;
        if entry.generation != generation || entry.state == State::Ended {
            return Err(Cause::StaleHandle);
        }
        Ok(slot)
    }

    #[inline]
    pub(crate) fn id(&self, slot: u32) -> TaskId {
        TaskId::join(slot, self.pool.at(slot).generation)
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, root: Frame) -> Result<TaskId, Cause> {
        let (slot, task) = self.pool.take()?;
        task.generation += 1;
        (task.frame, task.state) = (root, State::Live);
        let id = TaskId::join(slot, task.generation);
        self.ready.append(&mut self.pool, slot, slot);
        Ok(id)
    }

    /// Forgets a task whose last frame is gone. `recycle` must follow.
    #[inline]
    pub(crate) fn end(&mut self, slot: u32) {
        let task = self.pool.at_mut(slot);
        let Task { generation, wake_generation, wake_stage, .. } = *task;
        *task = Task { generation, wake_generation, wake_stage, ..Task::VACANT };
        self.pool.unlink(slot);
    }

    #[inline]
    pub(crate) fn recycle(&mut self, slot: u32, wake_is_worn: bool) {
        let id_is_worn = self.pool.at(slot).generation == low_bits(MAX_GENERATION_BITS);
        self.pool.recycle(slot, wake_is_worn || id_is_worn);
    }
}

/// Frame chains.
impl<P: Profile> Tasks<P> {
    pub(crate) fn push_frame(&mut self, slot: u32, child: Frame) -> Result<(), Cause> {
        let (ancestor, entry) = self.ancestors.take()?;
        let task = self.pool.at_mut(slot);
        *entry = Ancestor { frame: task.frame, parent: task.parent };
        (task.frame, task.parent) = (child, ancestor);
        Ok(())
    }

    /// Forgets the deepest frame unless it is the root, and returns whether it did.
    #[inline]
    pub(crate) fn pop_frame(&mut self, slot: u32) -> bool {
        let task = self.pool.at_mut(slot);
        let ancestor = task.parent;
        if ancestor == 0 {
            return false;
        }
        let parent = self.ancestors.at(ancestor);
        (task.frame, task.parent) = (parent.frame, parent.parent);
        self.ancestors.free(ancestor, false);
        true
    }

    /// A task's frames, deepest first.
    pub(crate) fn frames(&self, slot: u32) -> impl Iterator<Item = Frame> {
        let task = self.pool.at(slot);
        let deepest = Ancestor { frame: task.frame, parent: task.parent };
        let parent =
            |child: &Ancestor| (child.parent != 0).then(|| *self.ancestors.at(child.parent));
        core::iter::successors(Some(deepest), parent).map(|link| link.frame)
    }
}

/// Queues.
impl<P: Profile> Tasks<P> {
    #[inline(always)]
    pub(crate) fn make_ready(&mut self, slot: u32) {
        self.ready.append(&mut self.pool, slot, slot);
    }

    /// Takes the first ready task off the queue, and returns it with its slot.
    #[inline(always)]
    pub(crate) fn start_first(&mut self) -> Option<(u32, &mut Task)> {
        (!self.ready.is_empty()).then(|| self.ready.pop(&mut self.pool))
    }

    /// Queues the task in `slot` and takes the first one off, unless that is cancelled. Returns its
    /// slot and its deepest frame.
    #[inline(always)]
    pub(crate) fn rotate(&mut self, slot: u32) -> Option<(u32, Frame)> {
        let first = self.ready.first;
        if first == 0 {
            return Some((slot, self.pool.at(slot).frame));
        }
        let task = self.pool.at_mut(first);
        if task.cancelled {
            return None;
        }
        let (frame, second) = (task.frame, core::mem::take(&mut task.behind));
        if second == 0 {
            self.ready.first = slot;
        } else {
            self.ready.first = second;
            self.pool.at_mut(self.ready.last).behind = slot;
        }
        self.ready.last = slot;
        Some((first, frame))
    }

    #[inline]
    pub(crate) fn park(&mut self, slot: u32, wait: u32) {
        self.pool.at_mut(slot).wait = wait;
        self.parked += 1;
    }

    #[inline(always)]
    pub(crate) fn suspend(&mut self, slot: u32) {
        let task = self.pool.at_mut(slot);
        self.parked += 1;
        if core::mem::take(&mut task.token) {
            self.make_due(slot);
        } else {
            task.state = State::Suspended;
        }
    }

    #[inline]
    pub(crate) fn make_due(&mut self, slot: u32) {
        self.due.append(&mut self.pool, slot, slot);
    }

    #[inline]
    pub(crate) fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    /// Readies the first due task, and returns the wait that it consumes, or 0.
    #[inline]
    pub(crate) fn ready_first_due(&mut self) -> u32 {
        let (slot, &mut Task { wait, .. }) = self.due.pop(&mut self.pool);
        self.unpark(slot);
        wait
    }

    #[inline(always)]
    pub(crate) fn unpark(&mut self, slot: u32) {
        let task = self.pool.at_mut(slot);
        (task.state, task.wait) = (State::Live, 0);
        self.parked -= 1;
        self.ready.append(&mut self.pool, slot, slot);
    }

    /// Puts a parked task at the front of `batch`. A drain meets the newest post first, so its
    /// batch ends up in the order of the posts.
    #[inline]
    pub(crate) fn unpark_into(&mut self, batch: &mut Queue, slot: u32) {
        let task = self.pool.at_mut(slot);
        (task.state, task.wait, task.behind) = (State::Live, 0, batch.first);
        *batch = Queue { first: slot, last: if batch.is_empty() { slot } else { batch.last } };
        self.parked -= 1;
    }

    /// Whether a wake readies the task. If not, the task keeps it.
    #[inline(always)]
    pub(crate) fn takes_wake(&mut self, slot: u32) -> bool {
        let task = self.pool.at_mut(slot);
        if task.state != State::Suspended {
            task.token = true;
        }
        task.state == State::Suspended
    }

    #[inline]
    pub(crate) fn ready_all(&mut self, batch: Queue) {
        if !batch.is_empty() {
            self.ready.append(&mut self.pool, batch.first, batch.last);
        }
    }

    pub(crate) fn ready_slots(&self) -> impl Iterator<Item = u32> {
        let nonzero = |slot| (slot != 0).then_some(slot);
        core::iter::successors(nonzero(self.ready.first), move |&slot| {
            nonzero(self.pool.at(slot).behind)
        })
    }
}
