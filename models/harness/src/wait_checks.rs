//! The properties of a wait: one outcome, the winner's value, and nothing from an old handle.
//!
//! A producer reports when its call returns, which may be after the owner has seen the outcome.
//! So each side only adds to the books, and whoever comes second finds the contradiction.

use std::sync::Arc;

use corogate_core::{Outcome, Post};
use corogate_engine::model::{Checked, Ghost, ensure};
use corogate_engine::op::LocationId;
use corogate_engine::runtime::{Builder, event, fail, reach};

use crate::layout::{Layout, number};
use crate::property::{NO_FALSE_REFUSAL, ONE_OUTCOME, STALE_IS_HARMLESS};
use crate::{Wait, outcome};

const WON: u64 = 1;
/// The winner also requests, so the owner must not sleep through it.
const NOTIFIED: u64 = 1 << 1;
/// Somebody was told that a post has won.
const CONCEDED: u64 = 1 << 2;
const COMPLETED: u64 = 1 << 3;
const CANCELLED: u64 = 1 << 4;
const RETIRED: u64 = 1 << 5;

/// The ghost words of one life.
#[derive(Clone, Copy)]
struct Life {
    marks: LocationId,
    /// As the first of the winner and the reader reported it.
    value: LocationId,
}

#[derive(Clone)]
pub(crate) struct WaitChecks {
    lives: Arc<[Life]>,
    /// By slot.
    words: Arc<[LocationId]>,
    claimed: u64,
    closed: u64,
    generation: u64,
}

impl WaitChecks {
    pub fn new(builder: &Builder, layout: &Layout, lives: usize) -> Self {
        let life = |_| Life { marks: builder.ghost("marks"), value: builder.ghost("value") };
        let lives: Arc<[Life]> = (0..lives).map(life).collect();
        let all = lives.clone();
        builder.at_end(move |ghost, _| {
            (1..).zip(all.iter()).try_for_each(|(number, life)| {
                let marks = ghost.get(life.marks);
                let is_true = marks & (CONCEDED | COMPLETED) == 0 || marks & WON != 0;
                let message = format_args!("w{number} counts as posted, but no post to it has won");
                ensure(is_true, ONE_OUTCOME, message)
            })
        });
        let mask = |field| layout.mask("wait", field);
        let (claimed, closed, generation) = (mask("Claimed"), mask("Closed"), mask("gen"));
        Self { lives, words: layout.all("wait").into(), claimed, closed, generation }
    }

    /// The life of a wait whose notify has won, and whose outcome the owner has not seen.
    pub fn undelivered(&self, ghost: &Ghost<'_>) -> Option<usize> {
        let is_owed = |life: &Life| ghost.get(life.marks) & (NOTIFIED | COMPLETED) == NOTIFIED;
        self.lives.iter().position(is_owed).map(|index| index + 1)
    }

    fn life(&self, wait: Wait) -> Option<Life> {
        let index = (wait.life as usize).checked_sub(1)?;
        Some(*self.lives.get(index).expect("the fixture has adapter for every wait that is opened"))
    }

    fn word(&self, wait: Wait) -> LocationId {
        self.words[wait.handle.split().0 as usize - 1]
    }

    /// Judges what a post heard. `notifies` if a request follows a post that wins.
    pub fn heard(&self, wait: Wait, value: u64, heard: Post, notifies: bool) {
        let Some(life) = self.life(wait) else { return };
        match heard {
            Post::Posted => {
                reach(outcome::POST_WON);
                let marks = if notifies { WON | NOTIFIED } else { WON };
                event(move |ghost| life.won(wait, value, marks, ghost));
            }
            Post::Duplicate => {
                reach(outcome::POST_DUPLICATE);
                life.mark(CONCEDED);
            }
            Post::Closed | Post::Stale => {
                reach(if heard == Post::Closed {
                    outcome::POST_CLOSED
                } else {
                    outcome::STALE_POST
                });
                let (word, generation) = (self.word(wait), self.generation);
                let excuse = if heard == Post::Closed { self.closed } else { 0 };
                event(move |ghost| {
                    let word = ghost.get(word);
                    let is_over = number(word, generation) != wait.handle.split().1;
                    let message = format_args!("a post to the open wait {wait} is turned away");
                    ensure(is_over || word & excuse != 0, ONE_OUTCOME, message)
                });
            }
            Post::Invalid => fail(ONE_OUTCOME, format_args!("a post to {wait} hears invalid")),
        }
    }

    /// The owner has seen this outcome for the first time.
    pub fn ended(&self, wait: Wait, ending: Outcome) {
        let Some(life) = self.life(wait) else { return };
        if ending == Outcome::Cancelled {
            reach(outcome::CANCELLED);
        }
        event(move |ghost| life.ended(wait, ending, ghost));
    }

    pub fn retired(&self, wait: Wait) {
        self.life(wait).into_iter().for_each(|life| life.mark(RETIRED));
    }

    /// For a close that reported a pending completion.
    pub fn lost_to_post(&self, wait: Wait) {
        let (word, claimed) = (self.word(wait), self.claimed);
        event(move |ghost| {
            let message = format_args!("the close of {wait} loses although no post has won");
            ensure(ghost.get(word) & claimed != 0, NO_FALSE_REFUSAL, message)
        });
    }
}

impl Life {
    fn mark(self, marks: u64) {
        event(move |ghost| {
            ghost.set(self.marks, ghost.get(self.marks) | marks);
            Ok(())
        });
    }

    fn won(self, wait: Wait, value: u64, new: u64, ghost: &mut Ghost<'_>) -> Checked {
        let marks = ghost.get(self.marks);
        if marks & (WON | CANCELLED) != 0 {
            let message = format_args!("a post with the old handle {wait} completes a later wait");
            ensure(marks & RETIRED == 0, STALE_IS_HARMLESS, message)?;
            ensure(marks & WON == 0, ONE_OUTCOME, format_args!("two posts win {wait}"))?;
            return cancelled_too(wait);
        }
        self.agree(wait, value, marks & COMPLETED != 0, ghost)?;
        ghost.set(self.marks, marks | new);
        Ok(())
    }

    fn ended(self, wait: Wait, ending: Outcome, ghost: &mut Ghost<'_>) -> Checked {
        let marks = ghost.get(self.marks);
        let new = match ending {
            Outcome::Completed(value) => {
                self.agree(wait, value, marks & WON != 0, ghost)?;
                COMPLETED
            }
            Outcome::Cancelled if marks & WON != 0 => return cancelled_too(wait),
            Outcome::Cancelled => CANCELLED,
        };
        ghost.set(self.marks, marks | new);
        Ok(())
    }

    fn agree(self, wait: Wait, value: u64, is_second: bool, ghost: &mut Ghost<'_>) -> Checked {
        let first = ghost.get(self.value);
        ghost.set(self.value, value);
        let message =
            format_args!("the winner and the reader of {wait} differ: {first} and {value}");
        ensure(!is_second || first == value, ONE_OUTCOME, message)
    }
}

fn cancelled_too(wait: Wait) -> Checked {
    ensure(false, ONE_OUTCOME, format_args!("{wait} is cancelled although a post has won it"))
}
