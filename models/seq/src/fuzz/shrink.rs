//! Cuts a failing sequence down until no call can be removed.

use std::collections::HashMap;
use std::ops::Range;

use crate::lang::{
    ActionRef, Call, How, InputError, Line, Name, ProducerCall, Reply, Script, Settings,
};
use crate::play::{Failure, MakeCore, Player, Stop};

/// Up to this length, every run of calls and every pair of calls is tried as well.
const SHORT: usize = 48;

/// Shrinks a script whose play ends in a mismatch, and gives `None` for one that passes.
///
/// If the core differs from the spec, the result still shows a divergence. If both differ from a
/// written result, its last line has that written result and gets the same answer as before. All
/// other results are the spec's.
pub fn shrink(script: &Script, make: MakeCore<'_>) -> Result<Option<Script>, InputError> {
    let mut player = Player::new(make(&script.fitted_settings()));
    let mut steps = Vec::new();
    for line in &script.lines {
        match player.line(line) {
            Ok(reply) => steps.push(Step { call: line.call, reply }),
            Err(Failure::Input(error)) => return Err(error),
            Err(Failure::Mismatch(mismatch)) => {
                steps.push(Step { call: line.call, reply: mismatch.divergence.spec });
                let wants_divergence = mismatch.is_divergence();
                let mut shrinker =
                    Shrinker { make, wants_divergence, settings: script.settings, steps };
                shrinker.run();
                let mut shrunk = shrinker.script();
                if let Some(last) = shrunk.lines.last_mut().filter(|_| !wants_divergence) {
                    last.expected.clone_from(&line.expected);
                }
                return Ok(Some(shrunk));
            }
        }
    }
    Ok(None)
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
}

struct Shrinker<'a> {
    make: MakeCore<'a>,
    wants_divergence: bool,
    settings: Settings,
    steps: Vec<Step>,
}

impl Shrinker<'_> {
    fn run(&mut self) {
        while self.remove_chunks()
            || self.remove_any_few()
            || self.simplify_calls()
            || self.simplify_settings()
        {}
    }

    /// Tries halves, then quarters, and so on down to single calls.
    fn remove_chunks(&mut self) -> bool {
        let before = self.steps.len();
        let mut size = before.next_power_of_two();
        while size > 1 {
            size /= 2;
            let mut start = 0;
            while start < self.steps.len() {
                if !self.remove(start..start + size, 0..0) {
                    start += size;
                }
            }
        }
        self.steps.len() < before
    }

    /// Some calls can only go together, such as a pin and its unpin, or one slice of a task.
    fn remove_any_few(&mut self) -> bool {
        let length = self.steps.len();
        let mut pairs =
            (0..length).flat_map(|first| (first + 1..length).map(move |last| (first, last)));
        length <= SHORT
            && pairs.any(|(first, last)| {
                self.remove(first..last + 1, 0..0) || self.remove(first..first + 1, last..last + 1)
            })
    }

    fn remove(&mut self, these: Range<usize>, those: Range<usize>) -> bool {
        let kept = self
            .steps
            .iter()
            .enumerate()
            .filter(|(at, _)| !these.contains(at) && !those.contains(at));
        let kept: Vec<Step> = kept.map(|(_, step)| *step).collect();
        [Naming::Renumbered, Naming::Literal]
            .into_iter()
            .any(|naming| self.adopt(self.settings, &kept, naming))
    }

    fn simplify_calls(&mut self) -> bool {
        (0..self.steps.len()).any(|at| {
            simpler(self.steps[at].call).any(|call| {
                let mut steps = self.steps.clone();
                steps[at].call = call;
                self.adopt(self.settings, &steps, Naming::Literal)
            })
        })
    }

    fn simplify_settings(&mut self) -> bool {
        let (now, default, steps) = (self.settings, Settings::default(), self.steps.clone());
        let plainer = [
            Settings { executors: default.executors, ..now },
            Settings { waits: default.waits, ..now },
            Settings { tasks: default.tasks, ..now },
            Settings { awaits: default.awaits, ..now },
            Settings { word_bits: default.word_bits, ..now },
            Settings { generation_bits: default.generation_bits, ..now },
        ];
        plainer
            .into_iter()
            .any(|settings| settings != now && self.adopt(settings, &steps, Naming::Literal))
    }

    /// Keeps a candidate if it still fails.
    fn adopt(&mut self, settings: Settings, candidate: &[Step], naming: Naming) -> bool {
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
            let mut call = old.call;
            let rename = |name: &mut Name| renamed.get(name).map(|new| *name = *new).is_some();
            if naming == Naming::Renumbered && !call.names_mut().all(rename) {
                continue;
            }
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

/// The same call with one optional part left out or made smaller.
fn simpler(call: Call) -> impl Iterator<Item = Call> {
    use ProducerCall::{Notify, NotifyWake, Post, PostWake};
    let latest = |action| ActionRef { nth: None, ..action };
    // Value 1 is for failures that a value of 0 would hide.
    let smaller = |value: u64| [0, value.min(1)];
    let options = match call {
        Call::Spawn(_) => [Call::Spawn(None), call],
        Call::Producer(Post(wait, value)) => {
            smaller(value).map(|value| Call::Producer(Post(wait, value)))
        }
        Call::Producer(Notify(wait, gate, value)) => {
            [Post(wait, value), Notify(wait, gate, 0)].map(Call::Producer)
        }
        Call::Producer(NotifyWake(waker, _)) => [Call::Producer(PostWake(waker)), call],
        Call::Checked(action, done) => [Call::Checked(latest(action), done), call],
        Call::Destroyed(action) => [Call::Destroyed(latest(action)), call],
        Call::Resumed(action, how) if action.nth.is_some() => {
            [Call::Resumed(latest(action), how), call]
        }
        Call::Resumed(action, How::Await(_)) => [Call::Resumed(action, How::Await(None)), call],
        Call::Resumed(action, How::Panic(value)) => {
            smaller(value).map(|value| Call::Resumed(action, How::Panic(value)))
        }
        _ => [call, call],
    };
    options.into_iter().filter(move |option| *option != call)
}
