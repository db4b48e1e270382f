//! One-shot waits: the first post wins, unless the owner closes the wait before it.

use crate::slots::{Miss, Slots};
use crate::{Handle, Life, Refusal, Request, Spec, TaskId, require};

/// One wait.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Wait {
    /// Whether producers are let in.
    pub life: Life,
    /// How far the winning post has come.
    pub progress: Progress,
    /// The winning post's value.
    pub value: u64,
    /// The task that is parked on it.
    pub parked: Option<TaskId>,
    /// Its outcome has readied a task, or was taken.
    pub consumed: bool,
    /// The owner has given it up, and only its post is left to arrive and to be taken.
    abandoned: bool,
    order: u64,
}

/// The way of a post from its producer to the owner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Progress {
    /// Nobody has posted.
    #[default]
    Unposted,
    /// A post has won, but no poll can see it yet.
    Claimed,
    /// The next poll finds it.
    Posted,
    /// A poll has found it.
    Drained,
}

/// How a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// A post won, with this value.
    Completed(u64),
    /// The owner closed and quiesced it first.
    Cancelled,
}

/// What a producer hears from a post or a task wake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Post {
    /// This call won.
    Posted,
    /// An earlier call won.
    Duplicate,
    /// The owner has shut producers out.
    Closed,
    /// The slot is at another generation.
    Stale,
    /// There is no such slot, or the generation is 0.
    Invalid,
}

impl From<Miss> for Post {
    fn from(miss: Miss) -> Self {
        match miss {
            Miss::Invalid => Post::Invalid,
            Miss::Stale => Post::Stale,
            Miss::Retired => Post::Closed,
        }
    }
}

/// The result of [`Spec::wait_close`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaitClose {
    /// Producers are shut out from now on.
    Started,
    /// A post is not drained yet. Nothing changed: poll, then close again.
    CompletionPending,
    /// It was closed before.
    AlreadyClosing,
    /// It was closed and quiesced before.
    AlreadyQuiesced,
}

impl Wait {
    /// The outcome, once the owner knows it.
    pub fn outcome(&self) -> Option<Outcome> {
        match (self.progress, self.life) {
            (Progress::Drained, _) => Some(Outcome::Completed(self.value)),
            (Progress::Unposted, Life::Quiesced) => Some(Outcome::Cancelled),
            _ => None,
        }
    }

    fn post_is_pending(&self) -> bool {
        matches!(self.progress, Progress::Claimed | Progress::Posted)
    }

    pub(crate) fn require_unspoken_for(&self) -> Result<(), Refusal> {
        require(self.parked.is_none(), "a task is parked on the wait")?;
        require(!self.consumed, "the wait's outcome was consumed")
    }
}

/// A wait that the owner has neither retired nor abandoned.
pub(crate) fn owned(waits: &mut Slots<Wait>, wait: Handle) -> Result<&mut Wait, Refusal> {
    let entry = waits.get_mut(wait)?;
    require(!entry.abandoned, "the wait is abandoned")?;
    Ok(entry)
}

impl Spec {
    /// Reserves a wait.
    pub fn wait_open(&mut self) -> Result<Handle, Refusal> {
        self.require_new_work()?;
        let order = self.waits_opened;
        let wait = self.waits.open(Wait { order, ..Wait::default() })?;
        self.waits_opened += 1;
        self.unquiesced.insert(order, wait);
        Ok(wait)
    }

    /// The wait of a handle, until it is retired or abandoned.
    pub fn wait(&self, wait: Handle) -> Option<&Wait> {
        self.waits.get(wait).ok().filter(|entry| !entry.abandoned)
    }

    /// How many waits are not retired.
    pub fn wait_count(&self) -> usize {
        self.waits.occupied()
    }

    /// Producer: completes a wait. It is [`claim`](Self::claim), then [`publish`](Self::publish).
    pub fn post(&mut self, wait: Handle, value: u64) -> Post {
        let heard = self.claim(wait, value);
        if heard == Post::Posted {
            self.publish(wait);
        }
        heard
    }

    /// Producer: the first part of a post, which decides its result.
    pub fn claim(&mut self, wait: Handle, value: u64) -> Post {
        match self.waits.get_mut(wait) {
            Err(miss) => miss.into(),
            Ok(entry) if entry.life != Life::Active => Post::Closed,
            Ok(entry) if entry.progress != Progress::Unposted => Post::Duplicate,
            Ok(entry) => {
                (entry.progress, entry.value) = (Progress::Claimed, value);
                self.claims += 1;
                Post::Posted
            }
        }
    }

    /// Producer: shows a claim that won to the next poll. On any other wait it does nothing.
    pub fn publish(&mut self, wait: Handle) {
        if let Ok(entry @ Wait { progress: Progress::Claimed, .. }) = self.waits.get_mut(wait) {
            entry.progress = Progress::Posted;
            self.claims -= 1;
            self.posted.push_back(wait);
        }
    }

    /// Producer: posts and, if the post won, requests.
    pub fn notify(
        &mut self,
        wait: Handle,
        value: u64,
        executor: Handle,
    ) -> (Post, Option<Request>) {
        let heard = self.post(wait, value);
        (heard, (heard == Post::Posted).then(|| self.request(executor)))
    }

    /// Shuts producers out of a wait.
    pub fn wait_close(&mut self, wait: Handle) -> Result<WaitClose, Refusal> {
        let entry = owned(&mut self.waits, wait)?;
        Ok(match entry.life {
            Life::Closing => WaitClose::AlreadyClosing,
            Life::Quiesced => WaitClose::AlreadyQuiesced,
            Life::Active if entry.post_is_pending() => WaitClose::CompletionPending,
            Life::Active => {
                entry.life = Life::Closing;
                WaitClose::Started
            }
        })
    }

    /// Records that the platform has forgotten a closed wait. A cancellation takes effect here.
    pub fn wait_quiesce(&mut self, wait: Handle) -> Result<Outcome, Refusal> {
        let entry = owned(&mut self.waits, wait)?;
        require(entry.life == Life::Closing, "the wait is not closed, or already quiesced")?;
        require(!entry.post_is_pending(), "a post is on its way")?;
        entry.life = Life::Quiesced;
        self.unquiesced.remove(&entry.order);
        // A drained post has already seen to its task, so only a cancellation makes one due.
        if entry.progress == Progress::Drained {
            return Ok(Outcome::Completed(entry.value));
        }
        self.due.extend(entry.parked);
        Ok(Outcome::Cancelled)
    }

    /// Consumes the outcome of a wait that no task is parked on.
    pub fn wait_take(&mut self, wait: Handle) -> Result<Outcome, Refusal> {
        let entry = owned(&mut self.waits, wait)?;
        entry.require_unspoken_for()?;
        let outcome = entry.outcome().ok_or(Refusal("the wait has no outcome yet"))?;
        entry.consumed = true;
        Ok(outcome)
    }

    /// Frees a wait's slot.
    pub fn wait_retire(&mut self, wait: Handle) -> Result<(), Refusal> {
        let entry = owned(&mut self.waits, wait)?;
        require(entry.life == Life::Quiesced, "the wait is not quiesced")?;
        require(entry.consumed, "the wait's outcome is not consumed")?;
        self.waits.vacate(wait.unpack().0);
        Ok(())
    }

    /// Gives up a wait in any stage, and tells its outcome. `None` if a post has won and is not yet
    /// published: see [`take_abandoned`](Self::take_abandoned).
    pub fn wait_abandon(&mut self, wait: Handle) -> Result<Option<Outcome>, Refusal> {
        let is_pending = self.begin_abandon(wait)?;
        if !std::mem::take(&mut self.skips_poll) && is_pending {
            self.drain_posts();
        }
        let entry = self.waits.live(wait);
        self.unquiesced.remove(&entry.order);
        if entry.post_is_pending() {
            entry.abandoned = true;
            return Ok(None);
        }
        let outcome = entry.outcome().unwrap_or(Outcome::Cancelled);
        self.waits.vacate(wait.unpack().0);
        Ok(Some(outcome))
    }

    /// Shuts producers out, and tells whether a post has yet to be drained.
    pub(crate) fn begin_abandon(&mut self, wait: Handle) -> Result<bool, Refusal> {
        let entry = owned(&mut self.waits, wait)?;
        require(entry.parked.is_none(), "a task is parked on the wait")?;
        if entry.life == Life::Active {
            entry.life = Life::Closing;
        }
        Ok(entry.post_is_pending())
    }

    /// Frees an abandoned wait whose post has been drained since, and gives that post.
    pub fn take_abandoned(&mut self) -> Option<(Handle, u64)> {
        let wait = self.late.pop()?;
        let value = self.waits.live(wait).value;
        self.waits.vacate(wait.unpack().0);
        Some((wait, value))
    }

    pub(crate) fn drain_posts(&mut self) {
        let earlier = self.late.len();
        while let Some(wait) = self.posted.pop_front() {
            let entry = self.waits.live(wait);
            entry.progress = Progress::Drained;
            if let Some(task) = entry.parked {
                self.make_ready(task);
            } else if entry.abandoned {
                self.late.insert(earlier, wait);
            }
        }
    }
}
