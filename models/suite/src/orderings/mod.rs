//! Weakens the core's memory orderings one at a time, to show which of them are needed.
//!
//! The operations come from the core's embedded source, so that none can be missed. A [`Survey`]
//! runs the scenarios to confirm them, and to learn which check can show what.

mod reasons;
mod survey;
#[cfg(test)]
mod tests;
mod trial;

pub use reasons::reason_for;
pub use survey::Survey;
pub use trial::Trial;
