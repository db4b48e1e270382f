//! The `.seq` language: its calls and results, its parser and its printer.
//!
//! [`Script`] is a whole file. A larger language can be built from the parts: [`decode`] and
//! [`lines`] give each line as [`Words`], for [`Settings::parse_line`] and [`Line::parse`].

mod call;
mod line;
mod reply;
mod results;
mod script;
mod source;
pub(crate) mod vocabulary;
mod words;

pub use call::{
    ActionRef, Call, GateOp, HandleRef, How, Kind, Name, PlainOp, ProducerCall, WaitOp,
};
pub(crate) use corogate_trace::printable;
pub use line::Line;
pub use reply::{Expected, Reply, Word};
pub use script::{MAX_CALLS, Script, Settings, WordBits, first_thread};
pub use source::{InputError, MAX_FILE_BYTES, decode, is_trace, read_bytes};
pub use words::{LINE_ENDS, Words, lines};
