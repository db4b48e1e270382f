//! The fuzzer finds planted faults, and shrinks each until no call can be removed.

mod planted;

use std::collections::HashMap;
use std::sync::Arc;

use corogate_core::atomics::{Ordering, Site};
use corogate_seq::fuzz::{Campaign, search, shrink_briefly};
use corogate_seq::lang::{
    Call, GateOp, Kind, PlainOp, ProducerCall, Reply, Script, Settings, WaitOp, Word as Said,
};
use corogate_seq::play::{CoreSide, Failure, MakeCore, play};
use planted::{Fault, GenerationUnchecked, Word};

const SEEDS: u64 = 10;

/// The number of the run that fails, and its shrunk sequence.
fn find(make: MakeCore<'_>, seed: u64, threads: usize) -> (u64, Script) {
    let campaign =
        Campaign { seed, runs: Some(20_000), max_time: None, threads: threads.try_into().ok() };
    let (outcome, _) = search(&campaign, make, &Arc::default(), |_| ());
    let (run, script) = outcome.failure.expect("the fault is found");
    (run, shrink_briefly(script, make))
}

fn diverges(script: &Script, make: MakeCore<'_>) -> bool {
    matches!(play(script, make), Err(Failure::Mismatch(mismatch)) if mismatch.is_divergence())
}

/// Checks the findings of several seeds. Each one's report must contain `report`.
fn assert_found(make: MakeCore<'_>, most_calls: usize, report: &str) {
    for seed in 0..SEEDS {
        let mut script = Script::parse(find(make, seed, 1).1.to_string().as_bytes()).unwrap();
        assert!(script.lines.len() <= most_calls, "seed {seed}:\n{script}");
        let failure = play(&script, make).unwrap_err().to_string();
        assert!(failure.contains(report), "seed {seed}:\n{script}\n{failure}");
        play(&script, &CoreSide::shipped).unwrap();

        script.lines.iter_mut().for_each(|line| line.expected = None);
        assert!(diverges(&script, make));
        for at in 0..script.lines.len() {
            let mut shorter = script.clone();
            shorter.lines.remove(at);
            assert!(!diverges(&shorter, make), "call {} can go:\n{script}", at + 1);
        }
    }
}

#[test]
fn generation_unchecked() {
    assert_found(&GenerationUnchecked::core, 12, "spec:     stale");
}

#[test]
fn the_same_seed_gives_the_same_finding_on_any_number_of_threads() {
    // Rare enough that the threads are far apart when it shows.
    let make = |settings: &Settings| {
        CoreSide::shipped(settings).wrapped(|side, call| match side.call(call)? {
            Reply::Panicked(task, 9) if task.number == 7 => Ok(Reply::Panicked(task, 0)),
            reply => Ok(reply),
        })
    };
    let alone = find(&make, 3, 1);
    assert!(alone.0 > 128, "{}", alone.0);
    assert_eq!(find(&make, 3, 4), alone);
}

#[test]
fn seal_not_exact() {
    struct SealNotExact;
    impl Fault for SealNotExact {
        fn compare_exchange(word: &Word<Self>, site: Site, old: u64, new: u64) -> Result<u64, u64> {
            if site == "gate.seal" {
                _ = word.exchange(old | word.unit("Requested"), old);
            }
            word.exchange(old, new)
        }
    }
    assert_found(&SealNotExact::core, 4, "spec:     refused");
}

#[test]
fn a_refusal_that_changes_a_word_which_no_view_shows() {
    struct LeavesAMark;
    impl Fault for LeavesAMark {
        fn compare_exchange(word: &Word<Self>, site: Site, old: u64, new: u64) -> Result<u64, u64> {
            word.exchange(old, new).inspect_err(|_| {
                if site == "gate.commit-sleep" {
                    word.value.fetch_or(word.unit("Shut"), Ordering::SeqCst);
                }
            })
        }
    }
    assert_found(&LeavesAMark::core, 2, "refusal-is-pure: the call changed a shared word");
}

#[test]
fn a_refusal_that_changes_only_the_owners_state() {
    let make = |settings: &Settings| {
        CoreSide::shipped(settings).wrapped(|side, call| {
            let reply = side.call(call)?;
            if matches!(call, Call::Resumed(..)) && reply == Reply::REFUSED {
                side.call(&Call::WakeTask(Kind::Task.name(1)))?;
            }
            Ok(reply)
        })
    };
    assert_found(&make, 2, "refusal-is-pure: the call changed the owner's state");
}

#[test]
fn quiesce_ignores_pin() {
    let make = |settings: &Settings| {
        CoreSide::shipped(settings).wrapped(|side, call| {
            let reply = side.call(call)?;
            let Call::Gate(GateOp::Quiesce, gate) = *call else { return Ok(reply) };
            let unpin = Call::Producer(ProducerCall::Unpin(gate));
            let sealed = side.call(&Call::Gate(GateOp::LeaveIdle, gate))? == Reply::REFUSED;
            if sealed && side.call(&unpin)? != Reply::REFUSED { side.call(call) } else { Ok(reply) }
        })
    };
    assert_found(&make, 4, "quiesce");
}

#[test]
fn a_state_that_differs_while_the_results_agree() {
    let make = |settings: &Settings| {
        let mut dropped_values = HashMap::new();
        CoreSide::shipped(settings).wrapped(move |side, call| match *call {
            Call::Producer(ProducerCall::Post(wait, value)) => {
                let reply = side.call(&Call::Producer(ProducerCall::Post(wait, 0)))?;
                if reply == Said::Posted.into() {
                    dropped_values.insert(side.names().wait(wait)?, value);
                }
                Ok(reply)
            }
            // This call would show the value in its result before any state does.
            Call::Wait(WaitOp::Abandon, wait) => {
                let dropped = dropped_values.get(&side.names().wait(wait)?);
                Ok(match (side.call(call)?, dropped) {
                    (Reply::Completed(0), Some(&value)) => Reply::Completed(value),
                    (reply, _) => reply,
                })
            }
            _ => side.call(call),
        })
    };
    assert_found(&make, 5, "outcome of wait");
}

#[test]
fn a_panic_in_the_core() {
    let make = |settings: &Settings| {
        CoreSide::shipped(settings).wrapped(|side, call| {
            let reply = side.call(call)?;
            if *call == Call::Plain(PlainOp::Wake) && reply == Said::Ok.into() {
                // Unwinds as a panic does, without printing at each step of the shrinking.
                std::panic::resume_unwind(Box::new("boom"));
            }
            Ok(reply)
        })
    };
    assert_found(&make, 10, "the core panicked: boom");
}
