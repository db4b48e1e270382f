//! What the names of a file stand for, on one side.

use std::collections::BTreeMap;
use std::fmt;

use corogate_core::{Action, ExecutorHandle, TaskId, WaitHandle, WakeHandle};

use crate::lang::{ActionRef, HandleRef, Kind, Name};

/// By default frame addresses look aligned, like real ones.
const FRAME_SIZE: u64 = 16;

/// A name, or one of a frame's actions, that no call has created yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Unknown {
    /// The name.
    pub name: Name,
    /// The `N` of `f1@N`, if it is the action that is unknown.
    nth: Option<u32>,
    /// How many there are.
    known: u32,
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, nth, known } = *self;
        match nth {
            Some(nth) => write!(f, "unknown action `{name}@{nth}`: {name} has had {known} so far"),
            None if known == 0 => {
                write!(f, "unknown name `{name}`: no {} exists yet", name.kind.noun())
            }
            None => write!(f, "unknown name `{name}`: the newest is `{}`", name.kind.name(known)),
        }
    }
}

impl std::error::Error for Unknown {}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct FrameEntry<A> {
    address: u64,
    /// The newest frame at the address that was made for this one.
    newest: Name,
    actions: Vec<A>,
}

/// The handles, tasks (`T`) and actions (`A`) behind each name. A name is never forgotten.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NameTable<T, A> {
    /// Executors, waits and wakers, each as slot and generation.
    handles: [Vec<(u32, u32)>; 3],
    waker_names: BTreeMap<(u32, u32), u32>,
    tasks: Vec<T>,
    task_names: BTreeMap<T, u32>,
    frames: Vec<FrameEntry<A>>,
    /// A new frame `fN` is at `frame_base + N * frame_size`.
    frame_base: u64,
    frame_size: u64,
}

impl<T, A> Default for NameTable<T, A> {
    fn default() -> Self {
        Self {
            handles: Default::default(),
            waker_names: BTreeMap::new(),
            tasks: Vec::new(),
            task_names: BTreeMap::new(),
            frames: Vec::new(),
            frame_base: 0,
            frame_size: FRAME_SIZE,
        }
    }
}

fn find<V>(list: &[V], name: Name) -> Result<&V, Unknown> {
    let unknown = Unknown { name, nth: None, known: list.len() as u32 };
    list.get((name.number as usize).wrapping_sub(1)).ok_or(unknown)
}

impl<T: Copy + Ord, A: Copy> NameTable<T, A> {
    /// An empty table whose new frame `fN` is at `base + N`.
    pub fn with_frames_after(base: u64) -> Self {
        Self { frame_base: base, frame_size: 1, ..Self::default() }
    }

    /// How many names of this kind exist.
    pub fn count(&self, kind: Kind) -> u32 {
        let count = match kind {
            Kind::Task => self.tasks.len(),
            Kind::Frame => self.frames.len(),
            _ => self.handles(kind).len(),
        };
        count as u32
    }

    /// The slot and generation behind each name of this kind. Tasks and frames have none.
    pub fn handles(&self, kind: Kind) -> &[(u32, u32)] {
        self.handles.get(kind as usize).map_or(&[], Vec::as_slice)
    }

    /// A handle's slot and generation.
    pub fn handle(&self, handle: HandleRef) -> Result<(u32, u32), Unknown> {
        match handle {
            HandleRef::MadeUp(slot, generation) => Ok((slot, generation)),
            HandleRef::Named(name) => find(self.handles(name.kind), name).copied(),
        }
    }

    /// The task with this name.
    pub fn task(&self, name: Name) -> Result<T, Unknown> {
        find(&self.tasks, name).copied()
    }

    /// A task's name. One that was never spawned is `t0`.
    pub fn task_name(&self, task: T) -> Name {
        Kind::Task.name(self.task_names.get(&task).copied().unwrap_or(0))
    }

    /// The newest frame at an address. An address that no frame had is `f0`.
    pub fn frame_at(&self, address: u64) -> Name {
        let first = Kind::Frame.name(self.first_frame_at(address));
        let entry = find(&self.frames, first).ok().filter(|entry| entry.address == address);
        entry.map_or(Kind::Frame.name(0), |entry| entry.newest)
    }

    /// The number of the frame for which an address was new.
    fn first_frame_at(&self, address: u64) -> u32 {
        (address.saturating_sub(self.frame_base) / self.frame_size) as u32
    }

    /// How many actions were handed out for a frame.
    pub fn action_count(&self, frame: Name) -> u32 {
        find(&self.frames, frame).map_or(0, |entry| entry.actions.len() as u32)
    }

    /// A frame that has had no action gets the one that `forge` makes of its address.
    pub(crate) fn action(
        &self,
        action: ActionRef,
        forge: impl FnOnce(u64) -> A,
    ) -> Result<A, Unknown> {
        let FrameEntry { address, actions, .. } = find(&self.frames, action.frame)?;
        let unknown = Unknown { name: action.frame, nth: action.nth, known: actions.len() as u32 };
        match action.nth {
            Some(nth) => actions.get((nth as usize).wrapping_sub(1)).copied().ok_or(unknown),
            None => Ok(actions.last().copied().unwrap_or_else(|| forge(*address))),
        }
    }

    /// The address for the next frame: a new one, or that of an earlier frame.
    pub fn next_address(&self, at: Option<Name>) -> Result<u64, Unknown> {
        match at {
            Some(frame) => Ok(find(&self.frames, frame)?.address),
            None => Ok(self.frame_base + (self.frames.len() as u64 + 1) * self.frame_size),
        }
    }

    /// A waker that was handed out before keeps its name.
    pub(crate) fn add_handle(&mut self, kind: Kind, handle: (u32, u32)) -> Name {
        let next = self.count(kind) + 1;
        let number = if kind == Kind::Waker {
            *self.waker_names.entry(handle).or_insert(next)
        } else {
            next
        };
        if number == next {
            self.handles[kind as usize].push(handle);
        }
        kind.name(number)
    }

    pub(crate) fn add_task(&mut self, task: T) -> Name {
        self.tasks.push(task);
        self.task_names.insert(task, self.tasks.len() as u32);
        Kind::Task.name(self.tasks.len() as u32)
    }

    pub(crate) fn add_frame(&mut self, address: u64) -> Name {
        let newest = Kind::Frame.name(self.frames.len() as u32 + 1);
        self.frames.push(FrameEntry { address, newest, actions: Vec::new() });
        let first = self.first_frame_at(address);
        self.frames[first as usize - 1].newest = newest;
        newest
    }

    pub(crate) fn add_action(&mut self, address: u64, action: A) -> Name {
        let frame = self.frame_at(address);
        if let Some(entry) = self.frames.get_mut((frame.number as usize).wrapping_sub(1)) {
            entry.actions.push(action);
        }
        frame
    }
}

/// The name table of the core's side.
pub type Names = NameTable<TaskId, Action>;

impl Names {
    /// The core's form of an executor's handle.
    pub fn executor(&self, handle: HandleRef) -> Result<ExecutorHandle, Unknown> {
        self.handle(handle).map(|(slot, generation)| ExecutorHandle { slot, generation })
    }

    /// The core's form of a wait's handle.
    pub fn wait(&self, handle: HandleRef) -> Result<WaitHandle, Unknown> {
        self.handle(handle).map(|(slot, generation)| WaitHandle { slot, generation })
    }

    /// The core's form of a wake handle.
    pub fn waker(&self, handle: HandleRef) -> Result<WakeHandle, Unknown> {
        self.handle(handle).map(|(slot, generation)| WakeHandle { slot, generation })
    }
}
