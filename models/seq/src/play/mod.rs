//! Playing calls on the core and on the reference spec.
//!
//! [`play`] and [`Player`] run both sides and compare them. Each side also works alone:
//! [`SpecSide`] for the spec, and [`owner_call`] for a core with any atomics, which the model
//! checker's harness calls with its own [`Hooks`].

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
mod core_calls;
mod core_side;
mod hooks;
mod names;
mod player;
mod spec_side;
mod timers;
mod watched;

pub use core_calls::{Names, owner_call};
pub use core_side::{CoreSide, MakeCore};
pub use hooks::{Effect, Hooks};
pub use names::{NameTable, Unknown};
pub use player::{Divergence, Failure, Mismatch, Player, Stop, play};
pub use spec_side::SpecSide;
pub use timers::Timers;
