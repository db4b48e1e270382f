//! Every order of calls up to a bound, breadth first, from each of a few openings.
//!
//! The bound counts the calls that change the spec. In each state that they reach, every call that
//! must change nothing is made as well.

use std::hash::BuildHasher;

use corogate_seq::lang::{
    ActionRef, Call, GateOp, HandleRef, How, Kind, Line, PlainOp, ProducerCall, Script, Settings,
    WaitOp,
};
use corogate_seq::play::{CoreSide, Player, SpecSide};
use rustc_hash::FxHashSet;

use super::search::Search;
use super::sequence;

const TABLES: &str = "\
    capacity executors 2; capacity tasks 3; capacity waits 2; capacity awaits 1; generation-bits 2";

/// The stages of one life. Each goes on from the one before it, and each is an opening.
const STAGES: [&str; 10] = [
    "can-release",
    "register",
    "bind e1; spawn; spawn; wait-open; waker t1; next; checked f1 not-done",
    "resumed f1 suspend; next; checked f2 not-done; resumed f2 await; checked f3 not-done",
    "resumed f3 park w1; prepare-sleep",
    "wake; wait-open; begin-teardown",
    "confirm-close; begin-shutdown; next-cancel",
    "destroyed f3; destroyed f2; next-cancel; destroyed f1; finish-shutdown; register; bind e2",
    "spawn; waker t3; next; checked f4 not-done; resumed f4 return; checked f4 done",
    "post-wake k2; destroyed f4",
];

/// A value that needs both halves where words have 32 bits.
const VALUE: u64 = 7 << 32 | 9;

pub(super) fn search(search: &Search) -> Option<String> {
    let found = (1..=STAGES.len()).find_map(|stages| {
        let text = format!("{TABLES}; {}", STAGES[..stages].join("; ")).replace("; ", "\n");
        explore(search, &Script::parse(text.as_bytes()).expect("the openings are well formed"))
    });
    found.map(|script| sequence::shrunk(search, script))
}

fn explore(search: &Search, opening: &Script) -> Option<Script> {
    let settings = opening.settings;
    let (hasher, mut seen) = (std::hash::RandomState::new(), FxHashSet::default());
    let mut layer = vec![opening.lines.iter().map(|line| line.call).collect::<Vec<_>>()];
    for depth in 0..=search.size {
        for path in std::mem::take(&mut layer).into_iter().take_while(|_| search.may_try()) {
            let idle = sort_calls(&settings, &path, |call, after| {
                if depth < search.size && seen.insert(hasher.hash_one(after)) {
                    layer.push([&path[..], &[call]].concat());
                }
            });
            let calls = [path, idle].concat();
            let current = calls.clone();
            search.set_current(move || script(settings, &current).to_string());
            let mut player = Player::new(CoreSide::shipped(&settings));
            if let Some(last) = calls.iter().position(|call| player.call(call).is_err()) {
                return Some(script(settings, &calls[..=last]));
            }
        }
    }
    None
}

/// Returns the calls that change nothing after `path`. Each other one goes to `changes`.
fn sort_calls(
    settings: &Settings,
    path: &[Call],
    mut changes: impl FnMut(Call, &SpecSide),
) -> Vec<Call> {
    const NAMED: &str = "each call uses names that exist";
    let mut before = SpecSide::new(settings);
    path.iter().for_each(|call| _ = before.call(call).expect(NAMED));
    let (mut after, mut calls) = (before.clone(), every_call(&before));
    calls.retain(|call| {
        after.call(call).expect(NAMED);
        let is_idle = after.spec() == before.spec();
        if !is_idle {
            changes(*call, &after);
            after.clone_from(&before);
        }
        is_idle
    });
    calls
}

fn script(settings: Settings, calls: &[Call]) -> Script {
    let lines = (1..).zip(calls).map(|(number, call)| Line::new(number, *call, None));
    Script { settings, lines: lines.collect() }
}

/// Each call with each name that exists, and with a handle that is made up.
fn every_call(side: &SpecSide) -> Vec<Call> {
    use GateOp::{Acknowledge, ArmIdle, Bind, CommitSleep, LeaveIdle, Quiesce, Retire, Seal};
    use PlainOp::*;
    use ProducerCall::{Observe, Pin, Post, PostWake, Request, Stop, Unpin};
    let names = |kind: Kind| (1..=side.names().count(kind)).map(move |number| kind.name(number));
    let handles = |kind| names(kind).map(HandleRef::Named).chain([HandleRef::MadeUp(1, 4)]);

    let mut calls = vec![Call::Spawn(None)];
    calls.extend([Register, CanRelease, WaitOpen, Poll, PrepareSleep, Wake, Next].map(Call::Plain));
    calls.extend([ConfirmTerminal, BeginClose, BeginTeardown, ConfirmClose].map(Call::Plain));
    calls.extend([BeginShutdown, NextCancel, FinishShutdown].map(Call::Plain));
    calls.extend([TakeAbandoned, KeepAlive, EndKeepAlive, StopRun].map(Call::Plain));
    for gate in handles(Kind::Executor) {
        let ops = [Acknowledge, ArmIdle, CommitSleep, LeaveIdle, Seal, Quiesce, Retire, Bind];
        calls.extend(ops.map(|op| Call::Gate(op, gate)));
        let producers = [Request(gate), Stop(gate), Pin(gate), Unpin(gate), Observe(gate)];
        calls.extend(producers.map(Call::Producer));
    }
    for wait in handles(Kind::Wait) {
        let ops = [WaitOp::Close, WaitOp::Quiesce, WaitOp::Take, WaitOp::Retire, WaitOp::Outcome];
        calls.extend(ops.map(|op| Call::Wait(op, wait)));
        calls.push(Call::Wait(WaitOp::Abandon, wait));
        calls.push(Call::Producer(Post(wait, VALUE)));
    }
    calls.extend(handles(Kind::Waker).map(|waker| Call::Producer(PostWake(waker))));
    calls.extend(
        names(Kind::Task)
            .flat_map(|task| [Call::Waker, Call::WakeTask, Call::Cancel].map(|call| call(task))),
    );
    for frame in names(Kind::Frame) {
        let action = ActionRef { frame, nth: None };
        calls.extend([false, true].map(|done| Call::Checked(action, done)));
        calls.push(Call::Destroyed(action));
        let hows = [How::Yield, How::Await(None), How::Suspend, How::Return, How::Panic(VALUE)];
        let hows = hows.into_iter().chain(handles(Kind::Wait).map(How::Park));
        calls.extend(hows.map(|how| Call::Resumed(action, how)));
    }
    calls
}
