//! Playing calls on the core and on the reference spec.
//!
//! [`play`] and [`Player`] run both sides and compare them. Each side also works alone:
//! [`SpecSide`] for the spec, and [`owner_call`] and [`producer_call`] for a core with any atomics.
//! The model checker's harness calls those with its own [`OwnerHooks`] and [`ProducerHooks`].

/// Converts an enum whose variants are named as the words that stand for them.
macro_rules! same_words {
    ($from:ident: $($variant:ident),*) => {
        impl From<$from> for Word {
            fn from(result: $from) -> Self {
                match result {
                    $($from::$variant => Self::$variant,)*
                }
            }
        }
    };
}

mod compare;
mod core_side;
mod hooks;
mod names;
mod owner_calls;
mod player;
mod producer_calls;
mod spec_side;
mod timers;
mod watched;

pub use core_side::{CoreSide, MakeCore};
pub use hooks::{Effect, OwnerHooks};
pub use names::{NameTable, Names, Unknown};
pub use owner_calls::owner_call;
pub use player::{Divergence, Failure, Mismatch, Player, Stop, play};
pub use producer_calls::{ProducerHooks, producer_call};
pub use spec_side::SpecSide;
pub use timers::Timers;
