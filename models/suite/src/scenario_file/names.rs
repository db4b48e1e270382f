//! What can be told about a whole file without running it: its names, its pins and its sizes.

use corogate_harness::scripted::FRAME_ADDRESSES;
use corogate_seq::lang::{Call, HandleRef, How, InputError, Kind, ProducerCall, Settings};

use super::syntax::{Command, OWNER, Program, Statement};

/// The most gates, waits or tasks that one file can create, and the largest table.
const MAX_SLOTS: u32 = 63;
/// The part of a handle's first number that is its slot.
const SLOT_MASK: u32 = (1 << 20) - 1;

/// The handles in a line, each with the kind of table that it points into.
pub(super) fn handles(statement: &Statement) -> Vec<(Kind, HandleRef)> {
    use ProducerCall as P;
    let Command::Call(call) = statement.command else { return Vec::new() };
    match call {
        Call::Producer(
            P::Request(gate) | P::Pin(gate) | P::Unpin(gate) | P::Observe(gate) | P::Stop(gate),
        )
        | Call::Gate(_, gate) => vec![(Kind::Executor, gate)],
        Call::Producer(P::Post(wait, _)) | Call::Wait(_, wait) => vec![(Kind::Wait, wait)],
        Call::Producer(P::Notify(wait, gate, _)) => {
            vec![(Kind::Wait, wait), (Kind::Executor, gate)]
        }
        Call::Producer(P::PostWake(waker)) => vec![(Kind::Task, waker)],
        Call::Producer(P::NotifyWake(waker, gate)) => {
            vec![(Kind::Task, waker), (Kind::Executor, gate)]
        }
        _ => Vec::new(),
    }
}

/// How many names of each kind some lines create, if no call is refused.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts([u32; 5]);

impl Counts {
    pub fn of<'a>(statements: impl IntoIterator<Item = &'a Statement>) -> Self {
        let mut counts = Self::default();
        statements.into_iter().for_each(|statement| counts.add(statement));
        counts
    }

    pub fn get(self, kind: Kind) -> u32 {
        self.0[kind as usize]
    }

    fn add(&mut self, statement: &Statement) {
        let created = statement.command.created();
        let awaits = statement.plan.iter().filter(|how| matches!(how, How::Await(_)));
        let all = created.iter().copied().chain(awaits.map(|_| Kind::Frame));
        all.for_each(|kind| self.0[kind as usize] += 1);
    }
}

/// Fails at the first of a line's names that is beyond `count`. `why` ends the message.
pub(super) fn require(
    statement: &Statement,
    count: impl Fn(Kind) -> u32,
    why: &str,
) -> Result<(), InputError> {
    let unknown = statement.names.iter().find(|(name, _)| name.number > count(name.kind));
    unknown.map_or(Ok(()), |(name, place)| {
        Err(place.error(match count(name.kind) {
            0 => format!("unknown name `{name}`: no `{}` exists yet{why}", name.kind.name(1)),
            newest => {
                format!("unknown name `{name}`: the newest is `{}`{why}", name.kind.name(newest))
            }
        }))
    })
}

pub(super) const ONLY_THE_SETUP: &str = ", and a producer knows only the names of the setup";

pub(super) fn check(program: &Program) -> Result<(), InputError> {
    let owner = program.threads.iter().filter(|thread| thread.name == OWNER);
    let owner = program.setup.iter().chain(owner.flat_map(|it| &it.body)).chain(&program.finally);
    let mut counts = Counts::default();
    for statement in owner.clone() {
        require(statement, |kind| counts.get(kind), "")?;
        counts.add(statement);
        if [Kind::Executor, Kind::Wait, Kind::Task].iter().any(|it| counts.get(*it) > MAX_SLOTS) {
            let message = format!("a scenario makes at most {MAX_SLOTS} gates, waits or tasks");
            return Err(statement.place.error(message));
        }
    }
    check_pins(owner.clone())?;
    let mut before_last = owner.clone().take(owner.count().saturating_sub(1)).chain(&program.setup);
    if let Some(early) = before_last.find(|statement| statement.command == Command::FreeTables) {
        return Err(early.place.error("`free-tables` must be the owner's last call"));
    }
    let shared = Counts::of(&program.setup);
    for thread in &program.threads {
        if thread.body.is_empty() {
            return Err(thread.place.error(format!("the thread `{}` has no call", thread.name)));
        }
        if thread.name != OWNER {
            let known = |line| require(line, |kind| shared.get(kind), ONLY_THE_SETUP);
            thread.body.iter().try_for_each(known)?;
            check_pins(thread.body.iter())?;
        }
    }
    program.statements().try_for_each(check_value)
}

fn check_pins<'a>(body: impl Iterator<Item = &'a Statement>) -> Result<(), InputError> {
    let mut pinned = Vec::new();
    for statement in body {
        match statement.command {
            Command::Call(Call::Producer(ProducerCall::Pin(gate))) => pinned.push(gate),
            Command::Call(Call::Producer(ProducerCall::Unpin(gate))) if !pinned.contains(&gate) => {
                return Err(statement.place.error(format!(
                    "a thread can give back only its own pin, and this one has no `pin {gate}`"
                )));
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_value(statement: &Statement) -> Result<(), InputError> {
    let value = match statement.command {
        Command::Call(
            Call::Producer(ProducerCall::Post(_, value) | ProducerCall::Notify(.., value))
            | Call::Resumed(_, How::Panic(value)),
        ) => value,
        _ => 0,
    };
    let is_address = |how: &How| matches!(how, How::Panic(it) if FRAME_ADDRESSES.contains(it));
    if FRAME_ADDRESSES.contains(&value) || statement.plan.iter().any(is_address) {
        let (first, last) = (FRAME_ADDRESSES.start, FRAME_ADDRESSES.end - 1);
        let message = format!("the values from {first:#x} to {last:#x} stand for frames");
        return Err(statement.place.error(message));
    }
    Ok(())
}

/// Each slot is part of every state, so a table gets no more than the calls can tell apart.
pub(super) fn fitted_settings(program: &Program) -> Result<Settings, InputError> {
    let (written, counts) = (program.settings, Counts::of(program.statements()));
    let fit = |kind: Kind, capacity: u32| {
        let mut need = counts.get(kind).max(1);
        for statement in program.statements() {
            // Whether a made-up slot exists decides between stale and invalid.
            let slots = handles(statement).into_iter().filter_map(|handle| match handle {
                (table, HandleRef::MadeUp(slot, _)) if table == kind => Some(slot & SLOT_MASK),
                _ => None,
            });
            need = slots.filter(|slot| *slot <= capacity).fold(need, u32::max);
            if need > MAX_SLOTS {
                let message = format!("a made-up slot is at most {MAX_SLOTS}, or beyond its table");
                return Err(statement.place.error(message));
            }
        }
        Ok(need.min(capacity))
    };
    Ok(Settings {
        executors: fit(Kind::Executor, written.executors)?,
        waits: fit(Kind::Wait, written.waits)?,
        tasks: fit(Kind::Task, written.tasks)?,
        awaits: written.awaits.min(counts.get(Kind::Frame) - counts.get(Kind::Task)),
        ..written
    })
}
