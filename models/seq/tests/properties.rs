//! The generators under proptest, which shrinks a failing input.

use corogate_seq::fuzz::{
    Campaign, Coverage, Generator, assert_agrees, check_input, script_of_input, search,
};
use corogate_seq::lang::{Reply, Script};
use corogate_seq::play::{CoreSide, SpecSide, play};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

fn input() -> impl Strategy<Value = (Generator, Vec<u8>)> {
    (select(&[Generator::Executor, Generator::Gate][..]), vec(any::<u8>(), 16..1024))
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn the_core_agrees_with_the_spec((generator, bytes) in input()) {
        assert_agrees(generator, &bytes);
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn a_printed_sequence_parses_and_plays_the_same((generator, bytes) in input()) {
        let script = script_of_input(generator, &bytes, &CoreSide::shipped);
        let parsed = Script::parse(script.to_string().as_bytes()).unwrap();
        prop_assert_eq!(parsed.settings, script.settings);
        let content = |script: &Script| -> Vec<_> {
            script.lines.iter().map(|line| (line.call, line.expected.clone())).collect()
        };
        prop_assert_eq!(content(&parsed), content(&script));
        prop_assert!(play(&parsed, &CoreSide::shipped).is_ok());
    }

    #[test]
    fn a_refusal_leaves_the_spec_itself_unchanged((generator, bytes) in input()) {
        let script = script_of_input(generator, &bytes, &CoreSide::shipped);
        let mut side = SpecSide::new(&script.settings);
        for line in &script.lines {
            let before = side.clone();
            let refused = side.call(&line.call) == Ok(Reply::REFUSED);
            prop_assert!(!refused || side == before, "{line}");
        }
    }
}

#[test]
fn a_short_campaign_reaches_every_pair_and_no_other() {
    let campaign = Campaign { runs: Some(4000), ..Campaign::default() };
    let (outcome, coverage) = search(&campaign, &CoreSide::shipped, &Default::default(), |_| ());
    assert_eq!(outcome.failure, None);
    assert_eq!(outcome.progress.runs, 4000);
    assert_eq!(coverage.reached(), coverage.possible(), "{coverage}");
}

#[test]
fn the_gate_generator_alone_reaches_the_gate_pairs() {
    let mut coverage = Coverage::new(&[Generator::Gate]);
    assert!(coverage.to_string().contains("\n  not reached: request -> idle-wake\n"));
    for run in 0..100 {
        let (_, bytes) = Campaign::default().input(run);
        check_input(Generator::Gate, &bytes, &CoreSide::shipped, &mut coverage).unwrap();
    }
    assert_eq!(coverage.to_string(), "reached 32 of 32 (call, result) pairs");
}
