//! Whatever a trace holds, it is refused or shown, and never panics.

use corogate_trace::{Cure, Ending, Origin, Starved, StepKind, TextOptions, Trace};
use fastrand::Rng;

use crate::samples;

fn maybe_below(rng: &mut Rng, bound: usize) -> Option<usize> {
    rng.usize(..=bound).checked_sub(1)
}

/// Whether the trace is valid, in which case every view must work.
fn views_agree_with_validation(trace: &Trace) -> bool {
    let valid = trace.validate().is_ok();
    let text = |all_steps, width| {
        trace.to_text(&TextOptions { all_steps, width, color: true, steps_flag: true })
    };
    let views = [
        text(false, 0),
        text(true, usize::MAX),
        trace.to_html(),
        trace.to_itf(),
        trace.to_mermaid(),
    ];
    assert!(views.iter().all(|view| view.is_ok() == valid));
    let names_a_line = trace.failed_at.is_some() || matches!(trace.cure, Some(Cure::Strengthen(_)));
    let has_a_line = names_a_line || trace.steps.iter().any(|s| s.location.is_some());
    let mut faulted = trace.steps.iter().filter(|s| s.faulted).peekable();
    let fault_has_none = faulted.peek().is_some() && faulted.all(|s| s.location.is_none());
    match trace.telling_location() {
        Some(_) => assert!(has_a_line),
        None => assert!(!has_a_line || fault_has_none),
    }
    assert_eq!(Trace::from_json(trace.to_json(), "t.json").is_ok(), valid);
    valid
}

fn damage(trace: &mut Trace, rng: &mut Rng) {
    use StepKind::{Block, Choice, Deliver, Fence, Load, Note, Send, Store, Wake};
    use StepKind::{Join, Lock, Read, Spawn, Unlock, Write};
    let (steps, threads, calls) = (trace.steps.len(), trace.threads.len(), trace.calls.len());
    let (at, other) = (rng.usize(..steps), rng.usize(..steps));
    let step = &mut trace.steps[at];
    match rng.usize(..19) {
        0 => {
            step.kind =
                [Load, Store, Fence, Block, Wake, Choice, Send, Deliver, Note][rng.usize(..9)]
        }
        1 => (step.thread, step.call) = (rng.usize(..threads + 1), None),
        2 => step.call = maybe_below(rng, calls + 1),
        3 => step.word = maybe_below(rng, 7),
        4 => step.saw = Some(maybe_below(rng, steps + 1).map_or(Origin::Initial, Origin::Step)),
        5 => step.missed = maybe_below(rng, steps + 1),
        6 => (step.before, step.text, step.faulted) = (None, None, true),
        7 => step.after = maybe_below(rng, 3).map(|number| (number as u64).into()),
        8 => step.peer = maybe_below(rng, threads + 1),
        9 => trace.loop_start = maybe_below(rng, steps + 1),
        10 if calls > 0 => trace.calls[rng.usize(..calls)].result = None,
        11 => trace.threads[rng.usize(..threads)].ending = Ending::Blocked(String::new()),
        12 => trace.steps.truncate(at + 1),
        13 => step.kind = [Read, Write, Spawn, Join, Lock, Unlock][rng.usize(..6)],
        14 => {
            step.follows = Some(maybe_below(rng, steps + 1).map_or(Origin::Initial, Origin::Step))
        }
        15 => step.synchronizes_with.push(other),
        16 => trace.data_race = Some([at, rng.usize(..steps + 1)]),
        17 => trace.starved.push(Starved::Thread(rng.usize(..threads + 1))),
        _ => trace.steps.swap(at, other),
    }
}

#[test]
fn damaged_traces_are_refused_or_shown() {
    let (mut rng, samples) = (Rng::with_seed(1), samples::all());
    let mut valid = 0;
    for round in 0..1200 {
        let mut trace = samples[round % samples.len()].1.clone();
        (0..=round % 3).for_each(|_| damage(&mut trace, &mut rng));
        if rng.bool() {
            trace.link_reads();
        }
        valid += usize::from(views_agree_with_validation(&trace));
    }
    assert!((200..1000).contains(&valid), "both sides must be tried, but {valid} were valid");
}

#[test]
fn a_changed_byte_never_gives_another_trace() {
    let (mut rng, trace) = (Rng::with_seed(2), samples::stale_read());
    let json = trace.to_json();
    for _ in 0..2000 {
        let mut bytes = json.clone().into_bytes();
        bytes[rng.usize(..json.len())] = rng.u8(..);
        assert!(Trace::from_json(bytes, "t.json").ok().is_none_or(|read| read == trace));
    }
}

#[test]
fn empty_traces_and_texts_are_shown() {
    assert!(views_agree_with_validation(&Trace::default()));
    assert!(views_agree_with_validation(&samples::with_every_text("")));
}
