//! What a search that has found no failure may have left out.

use std::fmt;

use super::op::Site;
use super::wait_loop::{BUSY_ROUNDS, Gap, Progress};

/// Why a search may have left executions out.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// The caller stopped it, for this reason.
    Stopped(&'static str),
    /// The bound on preemptions, which left out only what is beyond it.
    Preemptions(usize),
    /// Only so many rounds in a row were searched of the loop that yields at this site.
    Rounds { site: Site, progress: Progress, searched: usize },
    /// A loop ends only after too many rounds, or went on where it seemed to hang.
    CountingLoop(Site),
    /// A loop yields here, and takes no step.
    Pause(Site),
    /// A step at this site could not be repeated, in a test that keeps addresses in atomics.
    Addresses(Site),
    /// The loop that yields here was taken only to wait, though not all of its memory was compared.
    Memory(Site, Gap),
}

impl Limit {
    /// Whether it comes with the search's settings or its platform, and not with the test.
    pub fn is_bound(self) -> bool {
        matches!(self, Self::Preemptions(_) | Self::Memory(_, Gap::Allocator))
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stopped(reason) => f.write_str(reason),
            Self::Preemptions(bound) => write!(f, "its bound on preemptions is {bound}"),
            &Self::Rounds { site, progress, mut searched } => {
                write!(f, "the loop at {site} ")?;
                match progress {
                    Progress::Busy => {
                        searched = searched.max(BUSY_ROUNDS);
                        f.write_str("changes memory in every round")?;
                    }
                    Progress::Counts => f.write_str("counts its rounds")?,
                    Progress::Fails => f.write_str("has made the test fail after many rounds")?,
                    Progress::Clock => f.write_str("looks at a clock or at new addresses")?,
                    Progress::Settles(rounds) => write!(f, "makes progress for {rounds} rounds")?,
                }
                write!(f, ", and only {searched} in a row were searched; ")?;
                f.write_str("LOOM_MIN_ROUNDS asks for more")
            }
            Self::CountingLoop(site) => write!(
                f,
                "the loop at {site} counts its rounds or looks at a clock, \
                 and not every number of rounds was searched"
            ),
            Self::Pause(site) => write!(
                f,
                "the loop at {site} uses none of loom's types, \
                 and seems to wait for something outside the model"
            ),
            Self::Memory(site, Gap::Allocator) => write!(
                f,
                "the loop at {site} seems only to wait, \
                 but its heap can be compared only on 64-bit Linux, with /proc, \
                 the system's allocator and the default way of linking"
            ),
            Self::Memory(site, Gap::Size) => write!(
                f,
                "the loop at {site} seems only to wait, \
                 but can reach too much memory to compare"
            ),
            Self::Addresses(site) => write!(
                f,
                "it did not repeat its step at {site}, \
                 perhaps because the allocator gave a freed address out again"
            ),
        }
    }
}
