//! Happens-before as RC11 defines it, and the orderings that it would take to get it.
//!
//! A step happens before a later one if a chain leads there: program order, spawns, joins, locks
//! and messages, and releases that an acquire reads, by way of fences and release sequences too.
//! One pass over the steps finds the chain that lacks the fewest orderings.

use crate::{Ordering, Step, StepKind, Trace};

/// A load that saw a store, or a read-modify-write after it, and did not synchronise with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Gap {
    pub store: usize,
    pub load: usize,
    pub lacks_release: bool,
    pub lacks_acquire: bool,
}

/// A way from one step to a later one. Without gaps, the one happens before the other.
pub(super) struct Chain {
    pub start: usize,
    pub gaps: Vec<Gap>,
}

/// The best chain from any of `starts`, which are sorted, to step `end`. The value that `end`
/// itself reads is no part of it.
pub(super) fn best_chain(trace: &Trace, starts: &[usize], end: usize) -> Option<Chain> {
    let mut walk = Walk {
        trace,
        threads: vec![ThreadState::default(); trace.threads.len()],
        reached: vec![None; end],
        published: vec![None; end],
        unlocked: vec![None; trace.words.len()],
        gaps: Vec::new(),
    };
    for index in *starts.first()?..end {
        walk.enter(index);
        walk.take(index, starts.binary_search(&index).is_ok());
    }
    walk.enter(end);

    let path = walk.threads[trace.steps[end].thread].reached?;
    let links = std::iter::successors(path.last_gap, |&gap| walk.gaps[gap].1);
    let mut gaps: Vec<Gap> = links.map(|gap| walk.gaps[gap].0).collect();
    gaps.reverse();
    Some(Chain { start: path.start, gaps })
}

/// A chain so far.
#[derive(Clone, Copy)]
struct Path {
    start: usize,
    /// 0 if it lacks no ordering. Each one that it lacks adds its [`Walk::price`].
    cost: usize,
    /// Index into [`Walk::gaps`].
    last_gap: Option<usize>,
}

/// A chain that has got as far as a store, and goes on in whoever reads that.
#[derive(Clone, Copy)]
struct Published {
    path: Path,
    store: usize,
    lacks_release: bool,
}

#[derive(Clone, Default)]
struct ThreadState {
    /// The best chain to the thread's latest step.
    reached: Option<Path>,
    /// The best chain to its latest release fence.
    release_fence: Option<Path>,
    /// The best chain that an acquire fence would take over from its loads.
    loaded: Option<Path>,
}

struct Walk<'a> {
    trace: &'a Trace,
    threads: Vec<ThreadState>,
    /// By step.
    reached: Vec<Option<Path>>,
    /// By step, for each atomic write.
    published: Vec<Option<Published>>,
    /// By word, the best chain to any unlock.
    unlocked: Vec<Option<Path>>,
    /// Each gap, with the one before it in its chain.
    gaps: Vec<(Gap, Option<usize>)>,
}

/// Of two chains that cost the same, the later is nearer to the failure.
fn improve(best: &mut Option<Path>, other: Option<Path>) {
    *best = other.into_iter().chain(*best).min_by_key(|path| path.cost);
}

impl Walk<'_> {
    /// Follows what orders a step other than atomics.
    fn enter(&mut self, index: usize) {
        let step = &self.trace.steps[index];
        let mut best = self.threads[step.thread].reached;
        for &earlier in &step.synchronizes_with {
            improve(&mut best, self.reached[earlier]);
        }
        let implied = match step.kind {
            StepKind::Join => step.peer.and_then(|peer| self.threads[peer].reached),
            StepKind::Deliver => step.source().and_then(|send| self.reached[send]),
            StepKind::Lock if step.synchronizes_with.is_empty() => {
                step.word.and_then(|lock| self.unlocked[lock])
            }
            _ => None,
        };
        improve(&mut best, implied);
        self.threads[step.thread].reached = best;
    }

    fn take(&mut self, index: usize, is_start: bool) {
        let step = &self.trace.steps[index];
        let seen =
            step.source().and_then(|write| self.published[write]).filter(|_| !step.is_plain());
        if let Some(seen) = seen {
            self.load(index, seen);
        }
        let thread = &mut self.threads[step.thread];
        if step.kind == StepKind::Fence && step.acquires() {
            improve(&mut thread.reached, thread.loaded);
        }
        if is_start {
            thread.reached = Some(Path { start: index, cost: 0, last_gap: None });
        }
        let reached = thread.reached;
        self.reached[index] = reached;
        match (step.kind, step.peer, step.word) {
            (StepKind::Fence, ..) if step.releases() => thread.release_fence = reached,
            (StepKind::Spawn, Some(child), _) => improve(&mut self.threads[child].reached, reached),
            (StepKind::Unlock, _, Some(lock)) => improve(&mut self.unlocked[lock], reached),
            _ => {}
        }
        if step.written().is_some() && !step.is_plain() {
            // A read-modify-write continues the release sequence that it read from.
            let choices = seen.into_iter().chain(self.store(index));
            self.published[index] = choices.min_by_key(|published| published.path.cost);
        }
    }

    fn load(&mut self, load: usize, seen: Published) {
        let step = &self.trace.steps[load];
        let Published { path, store, lacks_release } = seen;
        let gap = Gap { store, load, lacks_release, lacks_acquire: false };
        let acquired = if lacks_release { self.across(path, gap) } else { path };
        let direct = if step.acquires() {
            acquired
        } else {
            let path = Path { cost: path.cost + self.price(step), ..path };
            self.across(path, Gap { lacks_acquire: true, ..gap })
        };
        let thread = &mut self.threads[step.thread];
        improve(&mut thread.loaded, Some(acquired));
        improve(&mut thread.reached, Some(direct));
    }

    fn store(&self, store: usize) -> Option<Published> {
        let step = &self.trace.steps[store];
        let thread = &self.threads[step.thread];
        let path = thread.reached?;
        if step.releases() {
            return Some(Published { path, store, lacks_release: false });
        }
        let cost = path.cost + self.price(step);
        Some(match thread.release_fence {
            Some(path) if path.cost <= cost => Published { path, store, lacks_release: false },
            _ => Published { path: Path { cost, ..path }, store, lacks_release: true },
        })
    }

    fn across(&mut self, path: Path, gap: Gap) -> Path {
        self.gaps.push((gap, path.last_gap));
        // The load that sees the store itself is easier to follow than a later one.
        let detour = usize::from(self.trace.steps[gap.load].source() != Some(gap.store));
        Path { cost: path.cost + detour, last_gap: Some(self.gaps.len() - 1), ..path }
    }

    /// What it costs to blame a step's ordering. The cure and the planted fault know better than
    /// a count does.
    fn price(&self, step: &Step) -> usize {
        if step.faulted || self.trace.cure_for(step).is_some() { 10 } else { 30 }
    }
}

impl Step {
    /// A step that has no ordering, such as a system call's, cannot be blamed for it.
    fn acquires(&self) -> bool {
        !matches!(self.ordering, Some(Ordering::Relaxed | Ordering::Release))
    }

    fn releases(&self) -> bool {
        !matches!(self.ordering, Some(Ordering::Relaxed | Ordering::Acquire))
    }
}

/// For each step, the last step of another thread that directly orders it other than through an
/// atomic or a message: its spawn, the end of the thread it joins, an unlock or an unpark.
pub(super) fn handovers(trace: &Trace) -> Vec<Option<usize>> {
    let mut spawn = vec![None; trace.threads.len()];
    let mut latest = vec![None; trace.threads.len()];
    let mut unlock = vec![None; trace.words.len()];
    let mut handovers = Vec::new();
    for (index, step) in trace.steps.iter().enumerate() {
        let mut implied = spawn[step.thread].take();
        match (step.kind, step.peer, step.word) {
            (StepKind::Spawn, Some(child), _) => spawn[child] = Some(index),
            (StepKind::Join, Some(child), _) => implied = latest[child],
            (StepKind::Unlock, _, Some(lock)) => unlock[lock] = Some(index),
            (StepKind::Lock, _, Some(lock)) => implied = unlock[lock].max(implied),
            _ => {}
        }
        latest[step.thread] = Some(index);
        let from = step.synchronizes_with.iter().copied().max().or(implied);
        handovers.push(from.filter(|&from| trace.steps[from].thread != step.thread));
    }
    handovers
}
