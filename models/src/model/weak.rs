//! Release/acquire memory, for shortening and replaying what loom finds.
//!
//! Each thread has a *view*: for every word, the oldest write that it may still read. A release
//! attaches the view to its write, and an acquire takes the attached view on. As in loom, writes to
//! a word are ordered as they ran, and a SeqCst access is only an acquire and a release.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Release, SeqCst};

use super::{Effect, Op, WordId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct View(Box<[u32]>);

impl View {
    fn join(&mut self, other: &Self) {
        for (mine, theirs) in self.0.iter_mut().zip(&other.0) {
            *mine = (*mine).max(*theirs);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Write {
    value: u64,
    /// None for a word's initial value.
    attached: Option<std::sync::Arc<View>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Observer {
    view: View,
    /// What its next acquire fence takes on.
    unacquired: View,
    /// Its view at its last release fence, which even a Relaxed write carries.
    fenced: View,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct History {
    /// By word, oldest first.
    writes: Vec<Vec<Write>>,
    threads: Vec<Observer>,
    /// What SeqCst fences pass from one to the next.
    total_order: View,
}

fn acquires(order: Ordering) -> bool {
    matches!(order, Acquire | AcqRel | SeqCst)
}

fn releases(order: Ordering) -> bool {
    matches!(order, Release | AcqRel | SeqCst)
}

impl History {
    pub fn new(initial: &[u64], threads: usize) -> Self {
        let view = View(vec![0; initial.len()].into());
        let observer =
            Observer { view: view.clone(), unacquired: view.clone(), fenced: view.clone() };
        Self {
            writes: initial.iter().map(|&value| vec![Write { value, attached: None }]).collect(),
            threads: vec![observer; threads],
            total_order: view,
        }
    }

    fn oldest_visible(&self, thread: usize, word: WordId) -> usize {
        self.threads[thread].view.0[word.index()] as usize
    }

    /// The distinct values that a load may see, newest first.
    pub fn visible(&self, thread: usize, word: WordId) -> Vec<u64> {
        let mut values = Vec::new();
        for write in self.writes[word.index()][self.oldest_visible(thread, word)..].iter().rev() {
            if !values.contains(&write.value) {
                values.push(write.value);
            }
        }
        values
    }

    /// Performs `op`, which writes `new`, and returns the value it read.
    ///
    /// A load reads the oldest visible write of `pick`, which synchronises least. If there is
    /// none, as after a fix, it reads the latest.
    pub fn access(
        &mut self,
        thread: usize,
        op: &Op,
        word: WordId,
        new: Option<u64>,
        pick: Option<u64>,
    ) -> u64 {
        let oldest = self.oldest_visible(thread, word);
        let (writes, me) = (&mut self.writes[word.index()], &mut self.threads[thread]);
        let wanted = pick.filter(|_| op.effect == Effect::Load);
        let index = (oldest..writes.len()).find(|&index| Some(writes[index].value) == wanted);
        let index = index.unwrap_or(writes.len() - 1);
        let Write { value: read, attached } = writes[index].clone();
        let attached = attached.filter(|_| !matches!(op.effect, Effect::Store(_)));
        let order = op.effective_order(read);

        if let Some(attached) = &attached {
            if acquires(order) { &mut me.view } else { &mut me.unacquired }.join(attached);
        }
        me.view.0[word.index()] = if new.is_some() { writes.len() } else { index } as u32;
        if let Some(value) = new {
            let mut view = if releases(order) { me.view.clone() } else { me.fenced.clone() };
            // A read-modify-write carries on the release sequence that it read from.
            attached.iter().for_each(|attached| view.join(attached));
            writes.push(Write { value, attached: Some(view.into()) });
        }
        read
    }

    pub fn fence(&mut self, thread: usize, order: Ordering) {
        let me = &mut self.threads[thread];
        if acquires(order) {
            me.view.join(&me.unacquired);
        }
        if order == SeqCst {
            me.view.join(&self.total_order);
            self.total_order = me.view.clone();
        }
        if releases(order) {
            me.fenced = me.view.clone();
        }
    }

    /// A thread that waited for a word to change has seen it change. That orders nothing else.
    pub fn catch_up(&mut self, thread: usize, word: WordId) {
        self.threads[thread].view.0[word.index()] = self.writes[word.index()].len() as u32 - 1;
    }
}
