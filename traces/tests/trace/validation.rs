//! What makes a trace invalid, and how reads are linked to writes.

use corogate_trace::{
    Cure, Location, MAX_STEPS, MAX_THREADS, MAX_WORDS, Origin, Starved, Step, StepKind, Thread,
    Trace, Word,
};

use crate::samples;

/// In the sample, steps[4] writes wait.posted, which steps[2] read and steps[8] reads stale.
#[test]
fn each_contradiction_is_named() {
    type Damage = fn(&mut Trace);
    let cases: [(Damage, &str); 21] = [
        (|t| t.steps[1].thread = 2, "steps[1] names thread 2"),
        (|t| t.steps[1].peer = Some(2), "steps[1] names peer thread 2"),
        (|t| t.steps[1].call = Some(3), "steps[1] names call 3"),
        (|t| t.steps[1].word = Some(6), "steps[1] names word 6"),
        (|t| t.steps[1].thread = 0, "but its call is on thread 1"),
        (|t| t.calls[1].thread = 2, "calls[1] names thread 2"),
        (|t| t.loop_start = Some(12), "`loop_start` names step 12"),
        (|t| t.steps[2].before = None, "steps[2] reads, so it needs"),
        (|t| t.steps[1].after = None, "steps[1] writes, so it needs"),
        (|t| t.steps[2].after = Some(99.into()), "steps[2] only reads"),
        (|t| t.steps[2].before = Some(99.into()), "finds 99 in wait.posted, but its initial"),
        (|t| t.steps[1].before = Some(99.into()), "finds 99 in wait.value[1]"),
        (|t| t.steps[2].saw = Some(Origin::Step(2)), "steps[2], which is not before it"),
        (|t| t.steps[2].saw = Some(Origin::Step(0)), "does not write wait.posted"),
        (|t| t.steps[8].missed = Some(2), "does not write wait.posted"),
        (|t| t.steps[8].missed = None, "did not see the newest write, steps[4]"),
        (|t| t.steps[9].missed = Some(7), "no newer than the write it saw"),
        (|t| t.steps[11].saw = Some(Origin::Initial), "neither reads a word nor delivers"),
        (|t| t.steps.resize(MAX_STEPS + 1, Step::default()), "`steps` has 100001 entries"),
        (|t| t.threads.resize(MAX_THREADS + 1, Thread::default()), "`threads` has 257"),
        (|t| t.words.resize(MAX_WORDS + 1, Word::default()), "`words` has 4097"),
    ];
    for (damage, expected) in cases {
        let mut trace = samples::stale_read();
        damage(&mut trace);
        let message = trace.validate().expect_err(expected).to_string();
        assert!(message.contains(expected), "{message}");
    }
}

/// In the sample, steps[4] lands before steps[1], which steps[6] reads.
#[test]
fn each_contradiction_of_weak_memory_and_threads_is_named() {
    type Damage = fn(&mut Trace);
    let cases: [(Damage, &str); 13] = [
        (|t| t.steps[4].follows = Some(Origin::Step(2)), "steps[2], which does not write x"),
        (|t| t.steps[4].follows = Some(Origin::Step(4)), "steps[4], which is not before it"),
        (|t| t.steps[4].follows = Some(Origin::Step(1)), "finds 0 in x, but steps[1] wrote"),
        (|t| t.steps[6].follows = Some(Origin::Initial), "has `follows` but writes no word"),
        (|t| t.steps[6].missed = Some(4), "no newer than the write it saw"),
        (|t| t.steps[5].synchronizes_with = vec![6], "steps[6], which is not before it"),
        (|t| t.steps[0].peer = None, "needs another thread as its `peer`"),
        (|t| t.steps[0].kind = StepKind::Lock, "so it needs `word`"),
        (|t| t.data_race = Some([1, 7]), "`data_race` names step 7"),
        (|t| t.data_race = Some([1, 3]), "share no word"),
        (|t| t.data_race = Some([1, 6]), "two steps of one thread"),
        (|t| t.starved = vec![Starved::Thread(2)], "`starved` names thread 2"),
        (|t| t.cure = Some(Cure::Strengthen(Vec::new())), "`cure` changes no ordering"),
    ];
    for (damage, expected) in cases {
        let mut trace = samples::programs::early_store();
        damage(&mut trace);
        let message = trace.validate().expect_err(expected).to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_read_is_stale_by_modification_order_and_not_by_time() {
    let mut trace = samples::programs::early_store();
    assert_eq!((trace.steps[6].saw, trace.steps[6].missed), (Some(Origin::Step(1)), None));

    (trace.steps[6].saw, trace.steps[6].before) = (None, trace.steps[4].after.clone());
    trace.link_reads();
    assert_eq!((trace.steps[6].saw, trace.steps[6].missed), (Some(Origin::Step(4)), Some(1)));
    trace.validate().unwrap();
}

#[test]
fn reads_are_linked_to_the_newest_write_of_their_value() {
    let trace = samples::stale_read();
    let links = |index: usize| (trace.steps[index].saw, trace.steps[index].missed);
    assert_eq!(links(2), (Some(Origin::Initial), None));
    assert_eq!(links(8), (Some(Origin::Initial), Some(4)));
    assert_eq!(links(9), (Some(Origin::Step(7)), None));
    assert_eq!(links(1), (None, None));
}

#[test]
fn linking_keeps_what_the_engine_knew() {
    let mut trace = samples::lost_wake();
    // Steps 2 and 13 both left the value that step 14 reads.
    trace.steps[14].saw = Some(Origin::Step(2));
    trace.link_reads();
    assert_eq!((trace.steps[14].saw, trace.steps[14].missed), (Some(Origin::Step(2)), Some(13)));
}

#[test]
fn a_duplicate_delivery_is_linked_to_the_same_send() {
    let trace = samples::messages();
    let deliveries = trace.steps.iter().filter(|step| step.kind == StepKind::Deliver);
    let links: Vec<_> = deliveries.map(|step| (step.saw, step.peer)).collect();
    assert_eq!(links, [(Some(Origin::Step(1)), Some(0)); 2]);
}

#[test]
fn locations_do_not_name_the_machine() {
    for (path, expected) in [
        ("/u/.cargo/registry/src/index/ring-1.0/src/a/b.rs", "ring-1.0/src/a/b.rs"),
        (r"C:\Users\u\ring\tests\b.rs", "ring/tests/b.rs"),
        ("/u/b.rs", "b.rs"),
        ("/", ""),
    ] {
        assert_eq!(Location::new(path, 1).file, expected);
    }
}

#[test]
fn sources_hold_only_the_lines_around_steps() {
    let mut trace = samples::stale_read();
    trace.steps.truncate(1);
    trace.sources.clear();
    trace.embed_sources(|_| Some("x\n".repeat(124)));
    let lines: Vec<u32> = trace.sources["core/src/wait.rs"].keys().copied().collect();
    assert_eq!(lines, [120, 121, 122, 123, 124]);
}
