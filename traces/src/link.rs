//! Works out which write each read saw.

use std::collections::{HashMap, VecDeque};

use crate::{Origin, Step, StepKind, Trace, Value};

impl Trace {
    /// Fills in [`Step::saw`], [`Step::missed`], [`Step::follows`] and the value that each store
    /// replaced, wherever the engine left them out.
    ///
    /// A read is taken to have seen the newest write of its value, which is only a guess under
    /// weak memory. It is stale if that write is not the last in modification order. A
    /// read-modify-write follows the write that it saw. A delivery is paired with the oldest
    /// undelivered send of the same text to its thread, or with the last one if it is a duplicate.
    pub fn link_reads(&mut self) {
        self.link_words();
        self.link_messages();
    }

    fn link_words(&mut self) {
        let mut last = vec![Origin::Initial; self.words.len()];
        let mut writers: HashMap<(usize, u64), Origin> = HashMap::new();
        for (index, word) in self.words.iter().enumerate() {
            writers.insert((index, word.initial.number), Origin::Initial);
        }
        for index in 0..self.steps.len() {
            let step = &self.steps[index];
            let Some(word) = step.word.filter(|&word| word < last.len()) else { continue };
            if let Some((_, read)) = step.read() {
                let is_last =
                    self.value_of(word, last[word]).is_some_and(|v| v.number == read.number);
                let guess =
                    if is_last { Some(&last[word]) } else { writers.get(&(word, read.number)) };
                self.link_read(index, guess.copied(), last[word]);
            } else if step.only_writes() && step.after.is_some() && step.before.is_none() {
                let replaced = self.value_of(word, step.follows.unwrap_or(last[word])).cloned();
                self.steps[index].before = replaced;
            }
            let step = &self.steps[index];
            if let Some((_, value)) = step.written() {
                writers.insert((word, value.number), Origin::Step(index));
                if step.lands_after(last[word]) {
                    last[word] = Origin::Step(index);
                }
            }
        }
    }

    fn link_read(&mut self, index: usize, guess: Option<Origin>, last: Origin) {
        let step = &mut self.steps[index];
        step.saw = step.saw.or(guess);
        if step.saw.is_none_or(|saw| saw == last) {
            return;
        }
        step.missed = step.missed.or(last.step());
        if step.written().is_some() && self.version_1.is_none() {
            step.follows = step.follows.or(step.saw);
        }
    }

    /// The value that a write left in a word, if it did write that word.
    pub(crate) fn value_of(&self, word: usize, write: Origin) -> Option<&Value> {
        let Origin::Step(index) = write else { return Some(&self.words.get(word)?.initial) };
        let (written, value) = self.steps.get(index)?.written()?;
        (written == word).then_some(value)
    }

    fn link_messages(&mut self) {
        // By receiver and text, then by sender.
        let mut sends: HashMap<_, HashMap<usize, Sends>> = HashMap::new();
        for (index, step) in self.steps.iter_mut().enumerate() {
            if let (StepKind::Send, Some(receiver)) = (step.kind, step.peer) {
                let senders = sends.entry((receiver, step.text.clone())).or_default();
                senders.entry(step.thread).or_default().undelivered.push_back(index);
            } else if step.kind == StepKind::Deliver
                && step.saw.is_none()
                && let Some(senders) = sends.get_mut(&(step.thread, step.text.clone()))
            {
                deliver(step, senders);
            }
        }
    }
}

/// The sends of one message from one thread to another.
#[derive(Default)]
struct Sends {
    undelivered: VecDeque<usize>,
    last_delivered: usize,
}

fn deliver(step: &mut Step, senders: &mut HashMap<usize, Sends>) {
    let candidates = senders.iter_mut().filter(|(from, _)| step.peer.is_none_or(|p| p == **from));
    let oldest = candidates.min_by_key(|(_, sends)| match sends.undelivered.front() {
        Some(&send) => send,
        None => usize::MAX - sends.last_delivered,
    });
    let Some((&sender, sends)) = oldest else { return };
    sends.last_delivered = sends.undelivered.pop_front().unwrap_or(sends.last_delivered);
    step.saw = Some(Origin::Step(sends.last_delivered));
    step.peer = Some(sender);
}
