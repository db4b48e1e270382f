//! Whatever a trace holds, it is refused or shown, and never panics.

use corogate_trace::{Cure, Ending, Origin, Starved, StepKind, TextOptions, Trace};

use crate::samples;

/// A seeded xorshift generator.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 % bound as u64) as usize
    }

    fn maybe_below(&mut self, bound: usize) -> Option<usize> {
        self.below(bound + 1).checked_sub(1)
    }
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

fn damage(trace: &mut Trace, dice: &mut Dice) {
    use StepKind::{Block, Choice, Deliver, Fence, Load, Note, Send, Store, Wake};
    use StepKind::{Join, Lock, Read, Spawn, Unlock, Write};
    let (steps, threads, calls) = (trace.steps.len(), trace.threads.len(), trace.calls.len());
    let (at, other) = (dice.below(steps), dice.below(steps));
    let step = &mut trace.steps[at];
    match dice.below(19) {
        0 => {
            step.kind =
                [Load, Store, Fence, Block, Wake, Choice, Send, Deliver, Note][dice.below(9)]
        }
        1 => (step.thread, step.call) = (dice.below(threads + 1), None),
        2 => step.call = dice.maybe_below(calls + 1),
        3 => step.word = dice.maybe_below(7),
        4 => step.saw = Some(dice.maybe_below(steps + 1).map_or(Origin::Initial, Origin::Step)),
        5 => step.missed = dice.maybe_below(steps + 1),
        6 => (step.before, step.text, step.faulted) = (None, None, true),
        7 => step.after = dice.maybe_below(3).map(|number| (number as u64).into()),
        8 => step.peer = dice.maybe_below(threads + 1),
        9 => trace.loop_start = dice.maybe_below(steps + 1),
        10 if calls > 0 => trace.calls[dice.below(calls)].result = None,
        11 => trace.threads[dice.below(threads)].ending = Ending::Blocked(String::new()),
        12 => trace.steps.truncate(at + 1),
        13 => step.kind = [Read, Write, Spawn, Join, Lock, Unlock][dice.below(6)],
        14 => {
            step.follows = Some(dice.maybe_below(steps + 1).map_or(Origin::Initial, Origin::Step))
        }
        15 => step.synchronizes_with.push(other),
        16 => trace.data_race = Some([at, dice.below(steps + 1)]),
        17 => trace.starved.push(Starved::Thread(dice.below(threads + 1))),
        _ => trace.steps.swap(at, other),
    }
}

#[test]
fn damaged_traces_are_refused_or_shown() {
    let (mut dice, samples) = (Dice(1), samples::all());
    let mut valid = 0;
    for round in 0..1200 {
        let mut trace = samples[round % samples.len()].1.clone();
        (0..=round % 3).for_each(|_| damage(&mut trace, &mut dice));
        if dice.below(2) == 0 {
            trace.link_reads();
        }
        valid += usize::from(views_agree_with_validation(&trace));
    }
    assert!((200..1000).contains(&valid), "both sides must be tried, but {valid} were valid");
}

#[test]
fn a_changed_byte_never_gives_another_trace() {
    let (mut dice, trace) = (Dice(2), samples::stale_read());
    let json = trace.to_json();
    for _ in 0..2000 {
        let mut bytes = json.clone().into_bytes();
        bytes[dice.below(json.len())] = dice.below(256) as u8;
        assert!(Trace::from_json(bytes, "t.json").ok().is_none_or(|read| read == trace));
    }
}

#[test]
fn empty_traces_and_texts_are_shown() {
    assert!(views_agree_with_validation(&Trace::default()));
    assert!(views_agree_with_validation(&samples::with_every_text("")));
}
