//! The memory model and the runtime that corogate's model checkers share.

pub mod cure;
pub mod fiber;
#[cfg(feature = "litmus")]
pub mod litmus;
pub mod rc11;
