//! The corogate counterexample format and its views.

mod error;
mod escape;
mod file;
mod link;
mod model;
mod source;
mod validate;

pub use error::{Cause, Error, Invalid, Part};
pub use file::{FORMAT_VERSION, MAX_FILE_BYTES, write_atomically};
pub use model::{
    Call, Ending, Engine, Ordering, Origin, Parameters, Step, StepKind, Thread, Trace, Value, Word,
};
pub use source::Location;
pub use validate::{MAX_STEPS, MAX_THREADS, MAX_WORDS};
