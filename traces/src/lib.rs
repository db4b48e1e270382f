//! The corogate counterexample format and its views.
//!
//! A [`Trace`] is one execution that breaks a property. It is plain data: an engine fills it in,
//! [`Trace::write`] saves it and [`Trace::read`] checks and loads it. It is shown by
//! [`Trace::to_text`], [`Trace::to_html`], [`Trace::to_itf`] and [`Trace::to_mermaid`]. Nothing
//! here knows a particular algorithm.
//!
//! ```
//! use corogate_trace::{Step, StepKind, TextOptions, Thread, Trace, Word};
//!
//! let thread = |name: &str| Thread { name: name.into(), ..Thread::default() };
//! let access = |thread, kind| Step { thread, kind, word: Some(0), ..Step::default() };
//! let mut trace = Trace {
//!     scenario: "counter".into(),
//!     property: "no-lost-update".into(),
//!     message: "the count is 1, not 11".into(),
//!     threads: vec![thread("left"), thread("right")],
//!     words: vec![Word { name: "count".into(), initial: 0.into() }],
//!     steps: vec![
//!         Step { before: Some(0.into()), ..access(0, StepKind::Load) },
//!         Step { after: Some(10.into()), ..access(1, StepKind::Store) },
//!         Step { after: Some(1.into()), ..access(0, StepKind::Store) },
//!     ],
//!     ..Trace::default()
//! };
//! trace.link_reads();
//!
//! assert_eq!(Trace::from_json(trace.to_json(), "counter.json")?, trace);
//! assert!(trace.to_text(&TextOptions::default())?.contains("store count: 10 → 1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod decimal;
mod error;
mod escape;
mod explain;
mod file;
mod html;
mod itf;
mod link;
mod mermaid;
mod model;
mod modification_order;
mod source;
mod text;
mod validate;

pub use error::{Cause, Error, Invalid, Part};
pub use escape::printable;
pub use file::{FORMAT_VERSION, MAX_FILE_BYTES, replaced_file, write_atomically};
pub use model::{
    Call, Cure, Ending, Engine, Ordering, Origin, Parameters, Starved, Step, StepKind,
    Strengthening, Thread, Trace, Value, Version1, Word,
};
pub use source::Location;
pub use text::TextOptions;
pub use validate::{MAX_STEPS, MAX_THREADS, MAX_WORDS};
