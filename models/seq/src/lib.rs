//! Call sequences for corogate: the `.seq` language, a player that compares the core with the
//! reference spec, and a fuzzer on top of both.
//!
//! ```
//! use corogate_seq::lang::Script;
//! use corogate_seq::play::{CoreSide, play};
//!
//! let script = Script::parse(b"register -> e1\narm-idle e1 -> ok\nrequest e1")?;
//! let results = play(&script, &CoreSide::shipped)?;
//! assert_eq!(results[2].to_string(), "idle-wake");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

pub mod command;
pub mod files;
pub mod fuzz;
pub mod lang;
pub mod play;
