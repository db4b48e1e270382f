//! Faults in a caller or in private state, told again in the calls of the `.seq` language.

use corogate_seq::lang::{
    ActionRef, Call, HandleRef, How, Kind, Name, PlainOp, ProducerCall, Reply, Word,
};
use corogate_seq::play::{CoreSide, Unknown};

type Answer = Result<Reply, Unknown>;

pub(super) fn post_to_newest(core: &mut CoreSide, call: &Call) -> Answer {
    let (mut call, names) = (*call, core.names());
    if let Call::Producer(ProducerCall::Post(wait, _) | ProducerCall::Notify(wait, ..)) = &mut call
        && matches!(wait, HandleRef::Named(_))
    {
        let slot = |wait| names.handle(wait).map(|(slot, _)| slot);
        let all = (1..=names.count(Kind::Wait)).map(|it| HandleRef::Named(Kind::Wait.name(it)));
        *wait = all.rev().find(|other| slot(*other) == slot(*wait)).unwrap_or(*wait);
    }
    core.call(&call)
}

pub(super) fn accept_stale_destroy() -> impl FnMut(&mut CoreSide, &Call) -> Answer {
    let mut is_closing = false;
    move |core, call| {
        let reply = core.call(call)?;
        is_closing |= reply == Word::TerminalClose.into();
        is_closing &= *call != Call::Plain(PlainOp::ConfirmTerminal) || reply == Reply::REFUSED;
        let is_repeat = is_closing && matches!(call, Call::Destroyed(_));
        Ok(if is_repeat { Word::TerminalClose.into() } else { reply })
    }
}

pub(super) fn yield_to_front() -> impl FnMut(&mut CoreSide, &Call) -> Answer {
    let mut yielder: Option<Name> = None;
    move |core, call| {
        let mut reply = core.call(call)?;
        match (call, reply) {
            (Call::Resumed(action, _), Reply::About(Word::Yield, _)) => {
                yielder = Some(action.frame);
            }
            (Call::Plain(PlainOp::Next), Reply::About(_, first)) => {
                let wanted = yielder.take().unwrap_or(first);
                for _ in 0..core.names().count(Kind::Task) {
                    let Reply::About(_, frame) = reply else { break };
                    if frame != wanted {
                        let action = ActionRef { frame, nth: None };
                        core.call(&Call::Checked(action, false))?;
                        core.call(&Call::Resumed(action, How::Yield))?;
                        reply = core.call(call)?;
                    }
                }
            }
            _ => {}
        }
        Ok(reply)
    }
}

pub(super) fn mutate_on_refusal(core: &mut CoreSide, call: &Call) -> Answer {
    let reply = core.call(call)?;
    if let (Call::Resumed(action, _), Reply::REFUSED) = (call, reply) {
        core.call(&Call::Checked(*action, false))?;
    }
    Ok(reply)
}

/// Knows a task to be ready only right after its spawn or its yield.
pub(super) fn skip_cancel_of_ready() -> impl FnMut(&mut CoreSide, &Call) -> Answer {
    let mut ready = None;
    move |core, call| {
        if ready.is_some_and(|task| *call == Call::Cancel(task)) {
            return Ok(Word::Ok.into());
        }
        let reply = core.call(call)?;
        ready = match reply {
            Reply::Spawned(task, _) | Reply::About(Word::Yield, task) => Some(task),
            _ => None,
        };
        Ok(reply)
    }
}
