//! Works out which write each read saw.

use std::collections::{HashMap, VecDeque};

use crate::{Origin, Step, StepKind, Trace, Value};

impl Trace {
    /// Fills in [`Step::saw`], [`Step::missed`] and the value that each store replaced, wherever
    /// the engine left them out.
    ///
    /// A read is taken to have seen the newest write of its value, and is stale if another write
    /// came after that one. A delivery is paired with the oldest undelivered send of the same
    /// text to its thread, or with the last one if it is a duplicate.
    pub fn link_reads(&mut self) {
        self.link_words();
        self.link_messages();
    }

    fn link_words(&mut self) {
        let mut newest: HashMap<usize, (Origin, Value)> = HashMap::new();
        let mut writers: HashMap<(usize, u64), Origin> = HashMap::new();
        for (index, word) in self.words.iter().enumerate() {
            newest.insert(index, (Origin::Initial, word.initial.clone()));
            writers.insert((index, word.initial.number), Origin::Initial);
        }
        for (index, step) in self.steps.iter_mut().enumerate() {
            let Some((origin, value)) = step.word.and_then(|word| newest.get(&word)) else {
                continue;
            };
            if let Some((word, read)) = step.read() {
                step.saw = step.saw.or(writers.get(&(word, read.number)).copied());
                if let (Some(saw), &Origin::Step(last)) = (step.saw, origin) {
                    step.missed = step.missed.or((saw != *origin).then_some(last));
                }
            } else if step.kind == StepKind::Store {
                step.before.get_or_insert_with(|| value.clone());
            }
            if let Some((word, value)) = step.written() {
                writers.insert((word, value.number), Origin::Step(index));
                newest.insert(word, (Origin::Step(index), value.clone()));
            }
        }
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
