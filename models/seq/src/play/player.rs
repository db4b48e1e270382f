//! Plays calls on the core and the spec side by side.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use corogate_engine::heartbeat::watched;

use super::core_side::{CoreSide, MakeCore};
use super::names::Unknown;
use super::spec_side::SpecSide;
use super::watched;
use crate::lang::{Call, GateOp, InputError, Line, Reply, Script, Word, printable};

/// Tables with up to this many slots in all are compared in full after every call. Larger ones are
/// compared in full at intervals, so that a file plays in linear time.
const SMALL_TABLES: u64 = 256;
/// Each call pays for comparing this many slots of a large table.
const SLOTS_PER_CALL: u64 = 8;

/// How the core and the spec disagreed on one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Divergence {
    /// The core's result, unless it had none.
    pub core: Option<Reply>,
    /// The spec's result.
    pub spec: Reply,
    /// What went wrong, where the two results do not show it.
    pub detail: Option<String>,
}

/// Why a call has no agreed result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It has a name that does not exist. Nothing was called.
    Unknown(Unknown),
    /// The two sides differ. The player is of no further use.
    Diverged(Divergence),
}

/// The core and the spec, in step.
#[derive(Debug)]
pub struct Player {
    core: CoreSide,
    spec: SpecSide,
    refusal: Option<&'static str>,
    /// How many calls go by between two comparisons of the tables.
    interval: u64,
    calls: u64,
}

impl Player {
    /// Pairs a new core with a spec of the same sizes.
    pub fn new(core: CoreSide) -> Self {
        let settings = core.settings();
        let sizes = [settings.executors, settings.waits, settings.tasks, settings.awaits];
        let slots: u64 = sizes.into_iter().map(u64::from).sum();
        let interval = if slots <= SMALL_TABLES { 1 } else { slots / SLOTS_PER_CALL };
        Self { spec: SpecSide::new(settings), core, refusal: None, interval, calls: 0 }
    }

    /// The spec's side.
    pub fn spec(&self) -> &SpecSide {
        &self.spec
    }

    /// Why the last call was refused, if it was.
    pub fn refusal(&self) -> Option<&'static str> {
        self.refusal
    }

    /// Makes one call on both sides and compares the results and the states. A call that is
    /// refused, or hears closed, stale or invalid, must change nothing. A panic in the core is a
    /// divergence too.
    pub fn call(&mut self, call: &Call) -> Result<Reply, Stop> {
        let answer = self.spec.explained_call(call).map_err(Stop::Unknown)?;
        self.refusal = answer.err().map(|refusal| refusal.0);
        let spec = answer.unwrap_or(Reply::REFUSED);
        self.calls += 1;
        let follow = || watched(|| self.follow(call, spec));
        let (core, detail) = match catch_unwind(AssertUnwindSafe(follow)) {
            Ok(Ok(())) => return Ok(spec),
            Ok(Err(difference)) => difference,
            Err(panic) => {
                let text = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref().copied());
                (
                    None,
                    Some(format!("the core panicked: {}", printable(text.unwrap_or("no message")))),
                )
            }
        };
        Err(Stop::Diverged(Divergence { core, spec, detail }))
    }

    /// Makes the call on the core, after the spec has given `wanted`.
    fn follow(
        &mut self,
        call: &Call,
        wanted: Reply,
    ) -> Result<(), (Option<Reply>, Option<String>)> {
        let tables = self.calls.is_multiple_of(self.interval);
        let broken_by_a_change = match wanted {
            Reply::REFUSED => Some("refusal-is-pure"),
            Reply::Word(Word::Closed | Word::Stale | Word::Invalid) => Some("stale-is-harmless"),
            _ => None,
        };
        if tables && wanted == Reply::REFUSED && reaches_owner(call) {
            self.core.machine().save_owner();
        }
        let digest = watched::digest();
        let reply = self.core.call(call).map_err(|unknown| (None, Some(unknown.to_string())))?;
        if reply != wanted {
            return Err((Some(reply), None));
        }
        match broken_by_a_change.filter(|_| watched::digest() != digest) {
            Some(property) => Err(format!("{property}: the call changed a shared word")),
            None => self.core.machine().compare(&self.spec, reply, tables),
        }
        .map_err(|detail| (Some(reply), Some(detail)))
    }

    /// Plays one line, and also compares with the result that is written there.
    pub fn line(&mut self, line: &Line) -> Result<Reply, Failure> {
        let divergence = match self.call(&line.call) {
            Ok(reply) if line.expected.as_ref().is_none_or(|expected| expected.accepts(reply)) => {
                return Ok(reply);
            }
            Ok(reply) => Divergence { core: Some(reply), spec: reply, detail: None },
            Err(Stop::Diverged(divergence)) => divergence,
            Err(Stop::Unknown(unknown)) => {
                return Err(Failure::Input(line.error_at(unknown.name, unknown.to_string())));
            }
        };
        Err(Failure::Mismatch(Box::new(Mismatch {
            line: line.clone(),
            divergence,
            refusal: self.refusal,
        })))
    }
}

/// The other calls get only the shared tables, so they cannot change the owner's state.
fn reaches_owner(call: &Call) -> bool {
    match call {
        Call::Producer(_) => false,
        Call::Gate(op, _) => *op == GateOp::Bind,
        _ => true,
    }
}

/// A line on which the file, the core and the spec do not all agree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The line.
    pub line: Line,
    /// The two results. They are equal, with no detail, if only the written result is wrong.
    pub divergence: Divergence,
    refusal: Option<&'static str>,
}

impl Mismatch {
    /// Whether the core differs from the spec, rather than both from the file.
    pub fn is_divergence(&self) -> bool {
        let Divergence { core, spec, detail } = &self.divergence;
        *core != Some(*spec) || detail.is_some()
    }
}

/// Prints `LINE: call`, then one row each for the expected, core and spec results.
impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Divergence { core, spec, detail } = &self.divergence;
        let expected = self.line.expected.as_ref().map(ToString::to_string);
        writeln!(f, "{}: {}", self.line.number, self.line.call)?;
        writeln!(f, "  expected: {}", expected.as_deref().unwrap_or("(nothing written)"))?;
        writeln!(
            f,
            "  core:     {}",
            core.map(|reply| reply.to_string()).as_deref().unwrap_or("(no result)")
        )?;
        write!(f, "  spec:     {spec}")?;
        self.refusal.iter().try_for_each(|reason| write!(f, " ({reason})"))?;
        detail.iter().try_for_each(|detail| write!(f, "\n  {detail}"))
    }
}

/// Why a file did not play to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// It uses a name that does not exist.
    Input(InputError),
    /// A result or a state differs.
    Mismatch(Box<Mismatch>),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(error) => error.fmt(f),
            Self::Mismatch(mismatch) => mismatch.fmt(f),
        }
    }
}

impl std::error::Error for Failure {}

/// Plays a whole script and returns each call's result.
pub fn play(script: &Script, make: MakeCore<'_>) -> Result<Vec<Reply>, Failure> {
    let mut player = Player::new(make(&script.fitted_settings()));
    script.lines.iter().map(|line| player.line(line)).collect()
}
