//! Weakens the core's memory orderings one at a time, to show which of them are needed.
//!
//! The operations come from the core's embedded source, so that none can be missed. A [`Survey`]
//! runs the scenarios to confirm them, and to learn which check can show what.

mod reasons;
mod source;
mod survey;
#[cfg(test)]
mod tests;
mod trial;
mod weakening;

pub(crate) use reasons::reason_for;
pub(crate) use source::{Operation, operations};
pub(crate) use survey::Survey;
pub(crate) use trial::Trial;
pub(crate) use weakening::{Part, Weakening};
