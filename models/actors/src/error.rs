//! Why a check, a replay or an Explorer cannot start.

use std::{fmt, io};

use corogate_trace::Engine;

use crate::plan::MAX_PRODUCERS;

/// A request that cannot be met.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// No scenario has this name.
    UnknownScenario {
        /// The name that was given.
        name: String,
        /// The names that there are.
        known: Vec<&'static str>,
    },
    /// No fault of the actor models has this name.
    UnknownFault {
        /// The name that was given.
        name: String,
        /// The names that there are.
        known: Vec<&'static str>,
    },
    /// This number of producers is out of range.
    Producers(usize),
    /// The trace is from this other engine.
    OtherEngine(Engine),
    /// The Explorer cannot serve on a port.
    Port {
        /// The port.
        port: u16,
        /// Why not.
        cause: io::Error,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut unknown = |noun, name: &str, known: &[&str]| {
            let name: String = name.chars().take(80).flat_map(char::escape_debug).collect();
            write!(f, "the actor models have no {noun} `{name}`; they have {}", known.join(", "))
        };
        match self {
            Self::UnknownScenario { name, known } => unknown("scenario", name, known),
            Self::UnknownFault { name, known } => unknown("fault", name, known),
            Self::Producers(count) => {
                write!(f, "an actor model takes 1 to {MAX_PRODUCERS} producers, not {count}")
            }
            Self::OtherEngine(engine) => write!(f, "the trace is from {engine}, not from actors"),
            Self::Port { port, cause } if cause.kind() == io::ErrorKind::AddrInUse => {
                write!(
                    f,
                    "port {port} of 127.0.0.1 is taken; choose another, or 0 for any free one"
                )
            }
            Self::Port { port, cause } => write!(f, "cannot serve on 127.0.0.1:{port}: {cause}"),
        }
    }
}

impl std::error::Error for Error {}
