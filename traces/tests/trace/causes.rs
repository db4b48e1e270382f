//! What the views say about missing orderings, the cure and starvation.

use corogate_trace::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use corogate_trace::{Ordering, Origin, Step, StepKind, TextOptions, Thread, Trace, Word};
use fastrand::Rng;

use crate::samples::{self, programs};

fn sentence(trace: &Trace, opening: &str) -> Option<String> {
    trace.summary().unwrap().into_iter().find(|sentence| sentence.starts_with(opening))
}

fn shown_steps(trace: &Trace) -> Vec<usize> {
    let text = trace.to_text(&TextOptions { width: 200, ..TextOptions::default() }).unwrap();
    let (_, table) = text.split_once("─\n").unwrap();
    let rows = table.lines().filter(|line| line.contains(".rs:"));
    rows.filter_map(|line| line.split_whitespace().next()?.parse().ok()).collect()
}

#[test]
fn a_stale_read_names_the_store_and_the_load_without_a_cure_too() {
    let trace = Trace { cure: None, ..programs::ring(0) };
    let why = sentence(&trace, "Why").unwrap();
    assert!(why.ends_with(
        "The Acquire load of tail (step 4, src/lib.rs:38) sees the Relaxed store of tail \
         (step 3, src/lib.rs:31), but step 3 does not release."
    ));
    assert_eq!(trace.telling_location().unwrap().line, 31);
    assert_eq!(sentence(&trace, "Cure").or(sentence(&trace, "No cure")), None);
}

#[test]
fn every_view_has_the_cause_the_cure_and_who_starves() {
    for (trace, words) in [
        (programs::ring(0), ["Why:", "Cure:"]),
        (programs::last_drop(), ["Why:", "cure: AcqRel"]),
        (programs::early_store(), ["Why:", "early:"]),
        (programs::aba(), ["No cure:", "top"]),
        (samples::starvation(), ["Starved: owner", "starved"]),
    ] {
        let text = trace.to_text(&TextOptions::default());
        for view in [text, trace.to_html(), trace.to_itf(), trace.to_mermaid()] {
            let view = view.unwrap().replace("<br/>", " ").to_lowercase();
            for word in words {
                assert!(view.contains(&word.to_lowercase()), "no {word} in {view}");
            }
        }
    }
}

#[test]
fn a_fold_keeps_the_cause_of_a_long_trace() {
    let ring = Trace { cure: None, ..programs::ring(20) };
    assert_eq!(shown_steps(&ring), [22, 23, 24, 25, 26]);

    let aba = programs::aba();
    assert_eq!(shown_steps(&aba), [1, 2, 6, 13, 15, 17]);
    let text = |all_steps| aba.to_text(&TextOptions { all_steps, ..TextOptions::default() });
    assert!(!text(false).unwrap().contains("spuriously"));
    assert_eq!(text(true).unwrap().matches("not to fail").count(), 4);
}

#[test]
fn only_a_caller_that_has_the_flag_offers_it() {
    let text = |steps_flag| TextOptions { steps_flag, width: 240, ..TextOptions::default() };
    let offers = |flag| samples::lost_wake().to_text(&text(flag)).unwrap().contains("--steps");
    assert_eq!([offers(false), offers(true)], [false, true]);
}

/// A write of a cell, random steps of three threads, and a read of the cell that claims a race.
fn random_race(rng: &mut Rng) -> Trace {
    use StepKind::{Fence, Load, Lock, Read, ReadModifyWrite, Store, Unlock, Write};
    let mut steps = vec![Step { kind: Write, word: Some(0), ..Step::default() }];
    for _ in 0..rng.usize(..14) {
        let kinds = [Load, Load, Store, Store, ReadModifyWrite, Fence, Fence, Lock, Unlock];
        let kind = kinds[rng.usize(..kinds.len())];
        let mut step = Step { thread: rng.usize(..3), kind, word: Some(3), ..Step::default() };
        if !matches!(kind, Lock | Unlock) {
            let orderings = [Relaxed, Relaxed, Acquire, Release, AcqRel, SeqCst];
            step.ordering = Some(orderings[rng.usize(..orderings.len())]);
            step.word = (kind != Fence).then(|| 1 + rng.usize(..2));
            step.before = matches!(kind, Load | ReadModifyWrite).then(|| 0.into());
            step.after = matches!(kind, Store | ReadModifyWrite).then(|| 0.into());
        }
        steps.push(step);
    }
    steps.push(Step { thread: 1, kind: Read, word: Some(0), ..Step::default() });
    let mut trace = Trace {
        threads: vec![Thread::default(); 3],
        words: vec![Word::default(); 4],
        data_race: Some([0, steps.len() - 1]),
        steps,
        ..Trace::default()
    };
    trace.link_reads();
    trace
}

/// RC11's synchronises-with, straight from its definition, and that of a lock.
fn synchronises(steps: &[Step], from: usize, to: usize) -> bool {
    if (steps[from].kind, steps[to].kind) == (StepKind::Unlock, StepKind::Lock) {
        return true;
    }
    let has = |at: usize, half: Ordering| {
        steps[at].ordering.is_some_and(|ordering| [half, AcqRel, SeqCst].contains(&ordering))
    };
    let is_fence_of = |fence: usize, access: usize| {
        steps[fence].kind == StepKind::Fence && steps[fence].thread == steps[access].thread
    };
    let source = |&at: &usize| match steps[at].saw {
        Some(Origin::Step(write)) => Some(write),
        _ => None,
    };
    let reads = (from..=to).filter(|&read| read == to || is_fence_of(to, read));
    let mut heads = reads.flat_map(|read| std::iter::successors(source(&read), source));
    has(from, Release)
        && has(to, Acquire)
        && heads.any(|write| write == from || from < write && is_fence_of(from, write))
}

fn first_happens_before_last(steps: &[Step]) -> bool {
    let mut reached = vec![0];
    for to in 1..steps.len() {
        let leads_here =
            |&from: &usize| steps[from].thread == steps[to].thread || synchronises(steps, from, to);
        if reached.iter().any(leads_here) {
            reached.push(to);
        }
    }
    reached.contains(&(steps.len() - 1))
}

#[test]
fn the_blamed_orderings_are_those_that_happens_before_lacks() {
    let mut rng = Rng::with_seed(3);
    let (mut ordered, mut mended, mut hopeless) = (0, 0, 0);
    for _ in 0..3000 {
        let mut trace = random_race(&mut rng);
        let why = sentence(&trace, "Why");
        assert_eq!(why.is_none(), first_happens_before_last(&trace.steps), "{trace:#?}");
        let Some(why) = why else {
            ordered += 1;
            continue;
        };
        let has_chain = !why.contains("Nothing passes");
        for (number, step) in (1..).zip(&mut trace.steps) {
            if !has_chain || why.contains(&format!("step {number} does not")) {
                step.ordering = step.ordering.and(Some(AcqRel));
            }
        }
        assert_eq!(first_happens_before_last(&trace.steps), has_chain, "{why}\n{trace:#?}");
        *if has_chain { &mut mended } else { &mut hopeless } += 1;
    }
    assert!(ordered.min(mended).min(hopeless) > 100, "{ordered}, {mended}, {hopeless}");
}

#[test]
fn spawns_joins_and_unparks_order_steps() {
    let step = |thread, kind, peer| Step { thread, kind, peer, ..Step::default() };
    let unparked = Step { synchronizes_with: vec![1], ..step(1, StepKind::Wake, None) };
    for (between, is_ordered) in [
        (vec![step(0, StepKind::Spawn, Some(1))], true),
        (vec![step(1, StepKind::Join, Some(0))], true),
        (vec![step(0, StepKind::Wake, Some(1)), unparked], true),
        (vec![step(0, StepKind::Wake, Some(1)), step(1, StepKind::Wake, None)], false),
        (vec![step(1, StepKind::Spawn, Some(0))], false),
    ] {
        let write = |thread| Step { word: Some(0), ..step(thread, StepKind::Write, None) };
        let trace = Trace {
            threads: vec![Thread::default(); 2],
            words: vec![Word::default()],
            data_race: Some([0, between.len() + 1]),
            steps: [vec![write(0)], between, vec![write(1)]].concat(),
            ..Trace::default()
        };
        assert_eq!(sentence(&trace, "Why").is_none(), is_ordered, "{:?}", trace.steps);
    }
}
