//! The choices of the current execution, as the stack of a depth-first search.

use std::fmt;
use std::str::FromStr;

use super::graph::{EventId, LocationId, ThreadId, WriteId};
use super::op::{Guard, Site};

/// An alternative's number. For an access it counts back from the last write.
pub type Choice = u32;

/// The choice to refuse all writes that are there, and wait for another.
pub const POSTPONE: Choice = Choice::MAX;

/// Added to the choice of a weak compare-exchange that is to fail on the value that it expects.
pub const SPURIOUS: Choice = 1 << 30;

/// Where an execution stands when it makes a choice.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub site: Site,
    pub thread: ThreadId,
    pub location: Option<LocationId>,
    pub guard: Guard,
    pub follows_yield: bool,
    pub events: EventId,
    pub writes: WriteId,
}

impl Point {
    #[inline]
    fn is_same(&self, other: &Self) -> bool {
        let counts = |point: &Self| (point.thread, point.location, point.events, point.writes);
        std::ptr::eq(self.site, other.site) && counts(self) == counts(other)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Postponing {
    Impossible,
    /// No execution has shown a write to wait for yet.
    Possible,
    /// Executions have shown only writes that depend on the read.
    Suspected,
    Wanted,
    /// The node's choice is to wait, though it had others.
    Chosen,
}

pub struct Node {
    pub point: Point,
    pub choice: Choice,
    pub postponing: Postponing,
    /// The threads that could write nothing, as `Execution::idle_threads` gives them.
    pub idle: u64,
    /// Where its alternatives start in `Path::untried`.
    untried: usize,
}

/// The execution has left the path, so the closure is not deterministic.
pub struct Diverged;

#[derive(Default)]
pub struct Path {
    nodes: Vec<Node>,
    /// The alternatives that are left, node after node.
    untried: Vec<Choice>,
    /// How many nodes the execution has passed.
    depth: usize,
    /// The bound on preemptions has left out an execution after each of so many first nodes.
    incomplete: usize,
    /// If present, it makes every choice.
    script: Option<Script>,
}

impl Path {
    pub fn new(script: Option<Script>) -> Self {
        Self { script, ..Self::default() }
    }

    pub fn is_scripted(&self) -> bool {
        self.script.is_some()
    }

    pub fn has_script_left(&self) -> bool {
        self.script.as_ref().is_some_and(|script| self.depth < script.0.len())
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Starts another execution. Gives the number of events before its first new choice.
    pub fn rewind(&mut self) -> EventId {
        self.depth = 0;
        self.nodes.last().map_or(0, |last| last.point.events)
    }

    /// Passes a node whose event the graph has repeated.
    #[inline(always)]
    pub fn pass(&mut self, node: u32) {
        self.depth = node as usize + 1;
    }

    /// Takes back the last node, whose choice does not fit this execution.
    pub fn step_back(&mut self) {
        self.depth -= 1;
    }

    /// Whether the execution has passed every node, so that what it does now is new.
    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.depth == self.nodes.len()
    }

    /// The node that was passed last.
    #[inline]
    pub fn last_passed(&self) -> (u32, &Node) {
        (self.depth as u32 - 1, &self.nodes[self.depth - 1])
    }

    /// The site of the next node, if the path has one.
    pub fn expected(&self) -> Option<Site> {
        self.nodes.get(self.depth).map(|node| node.point.site)
    }

    /// The choice that the path already has for this point, if it has one.
    #[inline]
    pub fn follow(&mut self, point: &Point) -> Result<Option<Choice>, Diverged> {
        let Some(node) = self.nodes.get(self.depth) else { return Ok(None) };
        if !node.point.is_same(point) {
            return Err(Diverged);
        }
        self.depth += 1;
        Ok(Some(node.choice))
    }

    /// Adds a node, and takes its first choice. With none, the thread has to wait.
    #[inline]
    pub fn branch(
        &mut self,
        point: Point,
        idle: u64,
        choices: &[Choice],
        mut postponing: Postponing,
    ) -> Result<Choice, Diverged> {
        let untried = self.untried.len();
        let choice = match (&self.script, choices) {
            (Some(script), _) => {
                let choice = *script.0.get(self.depth).ok_or(Diverged)?;
                let may_wait = choice == POSTPONE && postponing == Postponing::Possible;
                if !may_wait && !choices.contains(&choice) {
                    return Err(Diverged);
                }
                postponing = Postponing::Impossible;
                choice
            }
            (None, [only]) => *only,
            (None, [first, rest @ ..]) => {
                self.untried.extend(rest.iter().rev());
                *first
            }
            (None, []) => {
                postponing = Postponing::Impossible;
                POSTPONE
            }
        };
        self.nodes.push(Node { point, choice, postponing, idle, untried });
        self.depth += 1;
        Ok(choice)
    }

    /// Notes that a node's read could have waited for a later write.
    #[inline]
    pub fn want_postponed(&mut self, node: u32) {
        let postponing = &mut self.nodes[node as usize].postponing;
        if matches!(postponing, Postponing::Possible | Postponing::Suspected) {
            *postponing = Postponing::Wanted;
        }
    }

    /// Notes that another thread has written after a node's read.
    #[inline]
    pub fn suspect(&mut self, node: u32) {
        let postponing = &mut self.nodes[node as usize].postponing;
        if *postponing == Postponing::Possible {
            *postponing = Postponing::Suspected;
        }
    }

    /// Notes that the bound on preemptions leaves out an execution that has all these nodes.
    pub fn note_left_out(&mut self) {
        self.incomplete = self.nodes.len();
    }

    /// Gives up the alternatives of all later nodes.
    pub fn drop_after(&mut self, node: u32) {
        self.truncate(node as usize + 1);
    }

    /// Gives up the nodes that the execution has not reached.
    pub fn drop_unpassed(&mut self) {
        self.truncate(self.depth);
    }

    fn truncate(&mut self, nodes: usize) {
        if let Some(next) = self.nodes.get(nodes) {
            self.untried.truncate(next.untried);
            self.nodes.truncate(nodes);
        }
    }

    /// Moves to the next execution, unless that was the last. `may_postpone` is asked about the
    /// last of the nodes that it is given.
    pub fn advance(&mut self, mut may_postpone: impl FnMut(&[Node]) -> bool) -> bool {
        while let Some(last) = self.nodes.len().checked_sub(1) {
            self.incomplete = self.incomplete.min(self.nodes.len());
            if self.untried.len() > self.nodes[last].untried {
                self.nodes[last].choice = self.untried.pop().expect("it was not empty");
                return true;
            }
            let is_wanted = match self.nodes[last].postponing {
                Postponing::Wanted => true,
                Postponing::Suspected => last < self.incomplete,
                _ => false,
            };
            if is_wanted {
                self.nodes[last].choice = POSTPONE;
                self.nodes[last].postponing = Postponing::Chosen;
                if may_postpone(&self.nodes) {
                    return true;
                }
                self.note_left_out();
            }
            self.nodes.pop();
        }
        false
    }

    /// The choices that the execution has made.
    pub fn script(&self) -> Script {
        Script(self.nodes[..self.depth].iter().map(|node| node.choice).collect())
    }
}

/// The choices of one execution. As text, `0x3.w.s1` is three times 0, a wait, and a spurious 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script(Vec<Choice>);

/// A run of one choice in a script is at most this long, so that no text can exhaust memory.
const MAX_RUN: usize = u16::MAX as usize;

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("0x0");
        }
        let runs = self.0.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(MAX_RUN));
        for (index, run) in runs.enumerate() {
            f.write_str(if index == 0 { "" } else { "." })?;
            match run[0] {
                POSTPONE => f.write_str("w")?,
                choice if choice >= SPURIOUS => write!(f, "s{}", choice - SPURIOUS)?,
                choice => write!(f, "{choice}")?,
            }
            if run.len() > 1 {
                write!(f, "x{}", run.len())?;
            }
        }
        Ok(())
    }
}

impl FromStr for Script {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut choices = Vec::new();
        for run in text.split('.') {
            let (choice, count) = run.split_once('x').unwrap_or((run, "1"));
            let choice = match choice.strip_prefix('s') {
                Some(write) => SPURIOUS | write.parse::<Choice>()?,
                None if choice == "w" => POSTPONE,
                None => choice.parse()?,
            };
            choices.extend(std::iter::repeat_n(choice, count.parse::<u16>()?.into()));
        }
        Ok(Self(choices))
    }
}
