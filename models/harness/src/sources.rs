//! The embedder's own sources in a scenario: timers, and a count of jobs that become tasks.

use corogate_core::atomics::Atomic;
use corogate_core::atomics::Ordering::Relaxed;
use corogate_core::{Frame, Profile, Source, TaskId, Tasks};

use crate::Word;
use crate::names::FRAME_BASE;

/// The frames of jobs count up from here.
const JOB_FRAMES: usize = FRAME_BASE + 0x800;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Sources {
    #[cfg(feature = "scripted")]
    pub timers: corogate_seq::play::Timers,
    /// Producers add one for each job, and the count of those that have become tasks.
    pub jobs: Option<(Word, u64)>,
    /// The tasks that the adapter model does not know of yet.
    pub spawned: Vec<(TaskId, Frame)>,
}

impl Source for Sources {
    fn drain<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        #[cfg(feature = "scripted")]
        self.timers.drain(tasks);
        let Some((word, taken)) = &mut self.jobs else { return };
        let posted = word.load("jobs.check", Relaxed);
        while *taken < posted {
            let root = Frame(JOB_FRAMES + *taken as usize);
            let Ok(task) = tasks.spawn(root) else { return };
            self.spawned.push((task, root));
            *taken += 1;
        }
    }

    #[cfg(feature = "scripted")]
    fn timeout(&self) -> Option<std::time::Duration> {
        self.timers.timeout()
    }
}
