//! The trait behind which the driver drains every durable source.

use core::time::Duration;

use crate::profile::Profile;
use crate::tasks::Tasks;

/// Something durable that producers post to before they request: a timer wheel, a channel.
///
/// The driver drains it before and after each acknowledge, so a post that is followed by a request
/// is never missed, even if the post itself is Relaxed. Combine several in a tuple.
pub trait Source {
    /// Wakes each task that something was posted for. It must end however much is being posted.
    fn drain<P: Profile>(&mut self, tasks: &mut Tasks<P>);

    /// How long from now until its next deadline, by its own clock. The owner sleeps no longer, and
    /// drains it then. It is asked after the last drain before each sleep.
    fn timeout(&self) -> Option<Duration> {
        None
    }

    /// The gate is sealed: turn later producers away. One more drain follows the join.
    fn shut<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        let _ = tasks;
    }
}

/// No source besides the built-in waits and task wakes.
impl Source for () {
    #[inline(always)]
    fn drain<P: Profile>(&mut self, _: &mut Tasks<P>) {}
}

impl<First: Source, Second: Source> Source for (First, Second) {
    #[inline(always)]
    fn drain<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        self.0.drain(tasks);
        self.1.drain(tasks);
    }

    #[inline]
    fn timeout(&self) -> Option<Duration> {
        match (self.0.timeout(), self.1.timeout()) {
            (Some(first), Some(second)) => Some(first.min(second)),
            (first, second) => first.or(second),
        }
    }

    fn shut<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        self.0.shut(tasks);
        self.1.shut(tasks);
    }
}

impl<S: Source> Source for &mut S {
    #[inline(always)]
    fn drain<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        S::drain(self, tasks);
    }

    #[inline]
    fn timeout(&self) -> Option<Duration> {
        S::timeout(self)
    }

    fn shut<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        S::shut(self, tasks);
    }
}
