//! A failing plain sequence as a case for the shrinker.

use std::collections::HashMap;
use std::ops::Range;

use corogate_engine::budget::Budget;

use super::shrink::{Shrinkable, minimize, remove_chunks};
use crate::lang::{
    Call, GateOp, HandleRef, How, InputError, Kind, Line, Name, PlainOp, ProducerCall, Reply,
    Script, Settings, WaitOp,
};
use crate::play::{Failure, MakeCore, Player, SpecSide, Stop};

/// Up to this length, every run of calls and every pair of calls is tried as well.
const SHORT: usize = 48;
/// How many calls of longer sequences a brief shrink plays.
const BRIEF: u64 = 300_000;

/// Shrinks a script whose play ends in a mismatch, and gives `None` for one that passes.
///
/// If the core differs from the spec, the result still shows a divergence. If both differ from a
/// written result, its last line has that written result and gets the same answer as before. All
/// other results are the spec's. If `budget` stops, it is the smallest so far.
pub fn shrink(
    script: &Script,
    make: MakeCore<'_>,
    budget: &Budget,
) -> Result<Option<Script>, InputError> {
    let mut player = Player::new(make(&script.fitted_settings()));
    let mut steps = Vec::new();
    for line in &script.lines {
        match player.line(line) {
            Ok(reply) => steps.push(Step { call: line.call, reply }),
            Err(Failure::Input(error)) => return Err(error),
            Err(Failure::Mismatch(mismatch)) => {
                steps.push(Step { call: line.call, reply: mismatch.divergence.spec });
                let wants_divergence = mismatch.is_divergence();
                let mut sequence = FailingSequence {
                    make,
                    budget,
                    wants_divergence,
                    settings: script.settings,
                    steps,
                };
                minimize(&mut sequence, budget);
                let mut shrunk = sequence.script();
                if let Some(last) = shrunk.lines.last_mut().filter(|_| !wants_divergence) {
                    last.expected.clone_from(&line.expected);
                }
                return Ok(Some(shrunk));
            }
        }
    }
    Ok(None)
}

/// As [`shrink`], but it gives up on a sequence that stays long, as a crowd's does. A script that
/// does not fail comes back as it is.
pub fn shrink_briefly(script: Script, make: MakeCore<'_>) -> Script {
    let budget = Budget::default().with_max_work(BRIEF);
    shrink(&script, make, &budget).ok().flatten().unwrap_or(script)
}

/// A call and the spec's result.
#[derive(Clone, Copy)]
struct Step {
    call: Call,
    reply: Reply,
}

impl Step {
    fn created(&self) -> impl Iterator<Item = Name> {
        let names = match (self.call, self.reply) {
            (_, Reply::Spawned(task, frame)) => [Some(task), Some(frame)],
            (_, Reply::Name(name)) | (Call::Resumed(_, How::Await(_)), Reply::About(_, name)) => {
                [Some(name), None]
            }
            _ => [None, None],
        };
        names.into_iter().flatten()
    }
}

/// What later names mean once a call that created one is gone.
#[derive(Clone, Copy, PartialEq)]
enum Naming {
    /// They follow their things: `w2` becomes `w1`, and calls on the old `w1` go.
    Renumbered,
    /// They stay as written, as if a line had been deleted in an editor.
    Literal,
    /// As `Renumbered`, but an answer for a frame that is gone goes to the frame whose turn it is.
    Inherited,
}

impl Naming {
    /// The call under its new names, unless one of them is gone.
    fn apply(
        self,
        mut call: Call,
        renamed: &mut HashMap<Name, Name>,
        side: &SpecSide,
    ) -> Option<Call> {
        if self == Self::Inherited
            && let Call::Checked(old, _) | Call::Resumed(old, _) | Call::Destroyed(old) = call
            && let Some(action) = side.spec().action()
        {
            renamed.entry(old.frame).or_insert(side.names().frame_at(action.frame));
        }
        if self != Self::Literal {
            for name in call.names_mut() {
                *name = *renamed.get(name)?;
            }
        }
        if let Call::Spawn(at) | Call::Resumed(_, How::Await(at)) = &mut call {
            at.take_if(|frame| side.is_in_use(*frame));
        }
        Some(call)
    }
}

struct FailingSequence<'a> {
    make: MakeCore<'a>,
    /// Pays for the calls that are played while the sequence is not short.
    budget: &'a Budget,
    wants_divergence: bool,
    settings: Settings,
    steps: Vec<Step>,
}

impl Shrinkable for FailingSequence<'_> {
    fn lines(&self) -> usize {
        self.steps.len()
    }

    fn call(&self, line: usize) -> Option<Call> {
        Some(self.steps[line].call)
    }

    fn try_remove(&mut self, lines: Range<usize>) -> bool {
        self.remove(|line| lines.contains(&line))
    }

    fn try_replace(&mut self, line: usize, call: Call) -> bool {
        let mut steps = self.steps.clone();
        steps[line].call = call;
        self.adopt(self.settings, &steps, Naming::Literal)
    }

    fn try_other_edits(&mut self) -> bool {
        self.remove_any_few() || self.reset_a_setting() || self.take_shortcut()
    }
}

impl FailingSequence<'_> {
    /// Some calls can only go together, such as a pin and its unpin, or one slice of a task.
    fn remove_any_few(&mut self) -> bool {
        let length = self.steps.len();
        let mut pairs =
            (0..length).flat_map(|first| (first + 1..length).map(move |last| (first, last)));
        length <= SHORT
            && pairs.any(|(first, last)| {
                self.try_remove(first..last + 1)
                    || self.remove(|line| line == first || line == last)
            })
    }

    fn remove(&mut self, goes: impl Fn(usize) -> bool) -> bool {
        let kept = self.steps.iter().enumerate().filter(|(line, _)| !goes(*line));
        let kept: Vec<Step> = kept.map(|(_, step)| *step).collect();
        [Naming::Renumbered, Naming::Literal, Naming::Inherited]
            .into_iter()
            .any(|naming| self.adopt(self.settings, &kept, naming))
    }

    /// A wait or gate often ends by way of a whole task's life, of which no part can be removed.
    /// This drops the tasks, and then the driver too, and puts the direct calls in their place.
    fn take_shortcut(&mut self) -> bool {
        let Some((&last, before)) = self.steps.split_last().filter(|_| self.steps.len() <= SHORT)
        else {
            return false;
        };
        let without = |goes: fn(&Call) -> bool| -> Vec<Step> {
            before.iter().filter(|step| !goes(&step.call)).chain([&last]).copied().collect()
        };
        for rest in [without(|call| runs_tasks(call) || needs_driver(call)), without(runs_tasks)] {
            for (at, shortcut) in
                (0..rest.len()).flat_map(|at| shortcuts(&rest[..at]).map(move |calls| (at, calls)))
            {
                let mut trial = FailingSequence { steps: self.steps.clone(), ..*self };
                let candidate = [&rest[..at], &shortcut, &rest[at..]].concat();
                if trial.adopt(self.settings, &candidate, Naming::Literal) {
                    while remove_chunks(&mut trial, self.budget) {}
                }
                if trial.steps.len() < self.steps.len() {
                    self.steps = trial.steps;
                    return true;
                }
            }
        }
        false
    }

    fn reset_a_setting(&mut self) -> bool {
        let steps = self.steps.clone();
        self.settings.each_reset().any(|settings| self.adopt(settings, &steps, Naming::Literal))
    }

    /// Keeps a candidate if it still fails.
    fn adopt(&mut self, settings: Settings, candidate: &[Step], naming: Naming) -> bool {
        if self.steps.len() > SHORT {
            self.budget.spend(candidate.len() as u64);
        }
        let Some(steps) = self.replay(settings, candidate, naming) else {
            return false;
        };
        (self.settings, self.steps) = (settings, steps);
        true
    }

    /// Plays a candidate, leaving out calls whose names are gone, and returns it if it fails.
    fn replay(&self, settings: Settings, candidate: &[Step], naming: Naming) -> Option<Vec<Step>> {
        let mut player =
            Player::new((self.make)(&settings.fitted_to(candidate.iter().map(|step| &step.call))));
        let mut renamed = HashMap::new();
        let mut played = Vec::new();
        for old in candidate {
            let Some(call) = naming.apply(old.call, &mut renamed, player.spec()) else { continue };
            match player.call(&call) {
                Err(Stop::Unknown(_)) => {}
                Err(Stop::Diverged(divergence)) => {
                    played.push(Step { call, reply: divergence.spec });
                    return self.wants_divergence.then_some(played);
                }
                Ok(reply) => {
                    let new = Step { call, reply };
                    renamed.extend(old.created().zip(new.created()));
                    played.push(new);
                }
            }
        }
        let (last, wanted) = (played.last()?, self.steps.last()?);
        let same_answer = last.call.word() == wanted.call.word() && last.reply == wanted.reply;
        (same_answer && !self.wants_divergence).then_some(played)
    }

    fn script(&self) -> Script {
        let first = self.settings.to_string().lines().count() as u32 + 1;
        let lines = (first..)
            .zip(&self.steps)
            .map(|(at, step)| Line::new(at, step.call, Some(step.reply.into())));
        Script { settings: self.settings, lines: lines.collect() }
    }
}

fn runs_tasks(call: &Call) -> bool {
    use PlainOp::{Next, NextCancel};
    matches!(
        call,
        Call::Spawn(_)
            | Call::Checked(..)
            | Call::Resumed(..)
            | Call::Destroyed(_)
            | Call::Plain(Next | NextCancel)
    )
}

/// A post stands in the way of the direct close, and a bind in that of the direct seal.
fn needs_driver(call: &Call) -> bool {
    use ProducerCall::{Notify, Post};
    matches!(call, Call::Gate(GateOp::Bind, _) | Call::Producer(Post(..) | Notify(..)))
}

/// A poll, and the shortest way to retire each gate and wait that `earlier` creates.
fn shortcuts(earlier: &[Step]) -> impl Iterator<Item = Vec<Step>> {
    let retire = |name: Name| {
        let handle = HandleRef::Named(name);
        let gate = [GateOp::Seal, GateOp::Quiesce, GateOp::Retire].map(|op| Call::Gate(op, handle));
        let wait = [WaitOp::Close, WaitOp::Quiesce, WaitOp::Take, WaitOp::Retire]
            .map(|op| Call::Wait(op, handle));
        match name.kind {
            Kind::Executor => Some(gate.to_vec()),
            Kind::Wait => Some(wait.to_vec()),
            _ => None,
        }
    };
    let ways = earlier
        .iter()
        .flat_map(Step::created)
        .filter_map(retire)
        .chain([vec![Call::Plain(PlainOp::Poll)]]);
    ways.map(|calls| calls.into_iter().map(|call| Step { call, reply: Reply::REFUSED }).collect())
}
