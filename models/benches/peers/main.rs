//! The explorer beside SPIN, loom and shuttle: `just bench-checker [PART]…`.
//!
//! Needs `spin` and a C compiler. It fails only if SPIN disagrees on a verdict.

mod measure;
mod process;
mod search;
mod spin;

use std::process::ExitCode;

use process::{Found, Run};
use search::request;
use spin::Verifier;

use crate::measure::{Request, Searcher};

const CLOSE: &str = "request-vs-terminal-close";
const SLEEP: &str = "post-vs-sleep";
/// Each scenario, its Promela model, and a fault that both can plant.
const MODELS: [(&str, &str, &str); 2] =
    [(CLOSE, "close.pml", "quiesce-ignores-pin"), (SLEEP, "sleep.pml", "no-recheck-after-ack")];
const STEPS: [(&str, Searcher); 2] = [("fused", Searcher::Fused), ("atomic", Searcher::Atomic)];
const ROUNDS: usize = 3;

const PARTS: [(&str, fn()); 5] = [
    ("verdicts", verdicts),
    ("spin", against_spin),
    ("stateless", against_stateless),
    ("threads", two_threads),
    ("largest", largest),
];

fn main() -> ExitCode {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [flag, request] = &arguments[..]
        && flag == search::CHILD_FLAG
    {
        search::serve(request);
        return ExitCode::SUCCESS;
    }
    let names = PARTS.map(|(name, _)| name);
    if let Some(unknown) = arguments.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!("there is no part {unknown:?}; the parts are {}", names.join(", "));
        return ExitCode::from(2);
    }
    let is_wanted = |name| arguments.is_empty() || arguments.iter().any(|word| word == name);
    PARTS.iter().filter(|(name, _)| is_wanted(name)).for_each(|(_, part)| part());
    ExitCode::SUCCESS
}

fn heading(columns: &str) {
    println!("\n| {columns} |\n|{}", "---|".repeat(columns.split('|').count()));
}

/// Two searches by turns, so that a busy moment of the machine slows both.
fn rounds(mut ours: impl FnMut() -> Run, mut theirs: impl FnMut() -> Run) -> Vec<(Run, Run)> {
    let rounds: Vec<_> = (0..ROUNDS).map(|_| (ours(), theirs())).collect();
    let is_clean = |(a, b): &(Run, Run)| (a.found, b.found) == (Found::Nothing, Found::Nothing);
    assert!(rounds.iter().all(is_clean), "a search did not end cleanly: {rounds:?}");
    rounds
}

/// The median and the range.
fn spread(rounds: &[(Run, Run)], decimals: usize, figure: impl Fn(&Run, &Run) -> f64) -> String {
    let mut figures: Vec<f64> = rounds.iter().map(|(ours, theirs)| figure(ours, theirs)).collect();
    figures.sort_by(f64::total_cmp);
    let [least, median, most] = [0, figures.len() / 2, figures.len() - 1].map(|at| figures[at]);
    format!("{median:.decimals$} ({least:.decimals$} to {most:.decimals$})")
}

fn verdicts() {
    heading("scenario | steps | fault | ours | SPIN");
    for (scenario, model, fault) in MODELS {
        for (steps, searcher) in STEPS {
            for (fault, expected) in [(None, Found::Nothing), (Some(fault), Found::Violation)] {
                let planted =
                    Request { fault: fault.map(Into::into), ..request(scenario, 2, searcher) };
                let ours = search::run(&planted).found;
                let theirs =
                    Verifier::build(model, 2, searcher == Searcher::Fused, fault).run().found;
                println!(
                    "| {scenario} | {steps} | {} | {ours:?} | {theirs:?} |",
                    fault.unwrap_or("none")
                );
                assert_eq!((ours, theirs), (expected, expected));
            }
        }
    }
}

fn against_spin() {
    heading(
        "scenario | steps | producers | states, ours | SPIN | CPU s, SPIN | times faster | memory ÷ SPIN's",
    );
    for (scenario, model, _) in MODELS {
        for (steps, searcher) in STEPS {
            let needs_a_second = |producers| {
                let mut verifier =
                    Verifier::build(model, producers, searcher == Searcher::Fused, None);
                // With a margin, because the rounds have a better table and run faster.
                (verifier.run().cpu_seconds >= 2.0).then_some((producers, verifier))
            };
            let (producers, mut verifier) =
                (3..).find_map(needs_a_second).expect("sizes never end");
            let rounds =
                rounds(|| search::run(&request(scenario, producers, searcher)), || verifier.run());
            println!(
                "| {scenario} | {steps} | {producers} | {} | {} | {} | {} | {} |",
                rounds[0].0.size,
                rounds[0].1.size,
                spread(&rounds, 1, |_, spin| spin.cpu_seconds),
                spread(&rounds, 1, |ours, spin| spin.cpu_seconds / ours.cpu_seconds),
                spread(&rounds, 3, |ours, spin| ours.mebibytes / spin.mebibytes),
            );
        }
    }
}

/// For each peer, the scenarios to try with one producer.
const CANDIDATES: [(Searcher, &[&str]); 2] = [
    (Searcher::Loom, &[CLOSE, SLEEP, "whole-life", "wake-before-block", "cancel-vs-post"]),
    (Searcher::ShuttleDfs, &[CLOSE, "panic-terminal-close", "duplicate-confirm"]),
];

fn against_stateless() {
    heading(
        "peer | largest case that it ends in 60 s | executions | CPU s | our states | times faster",
    );
    for (peer, candidates) in CANDIDATES {
        let tries = candidates.iter().map(|case| (case, search::run(&request(case, 1, peer))));
        let ended = tries.filter(|(_, run)| run.found == Found::Nothing);
        let (scenario, _) = ended.max_by_key(|(_, run)| run.size).expect("it ends the smallest");
        let run =
            |searcher| search::run(&Request { seconds: 600, ..request(scenario, 1, searcher) });
        // Each under the peer's own memory model.
        let ours = if peer == Searcher::Loom { Searcher::Weak } else { Searcher::Atomic };
        let rounds = rounds(|| run(ours), || run(peer));
        println!(
            "| {peer:?} | {scenario} | {} | {} | {} | {} |",
            rounds[0].1.size,
            spread(&rounds, 1, |_, peer| peer.cpu_seconds),
            rounds[0].0.size,
            spread(&rounds, 0, |ours, peer| peer.cpu_seconds / ours.cpu_seconds),
        );
    }
}

fn two_threads() {
    heading("scenario | producers | states | seconds on one thread | two threads, times faster");
    for (scenario, producers) in [(CLOSE, 20), (SLEEP, 6)] {
        let run = |workers| {
            search::run(&Request { workers, ..request(scenario, producers, Searcher::Fused) })
        };
        let rounds = rounds(|| run(2), || run(1));
        println!(
            "| {scenario} | {producers} | {} | {} | {} |",
            rounds[0].0.size,
            spread(&rounds, 1, |_, one| one.wall_seconds),
            spread(&rounds, 2, |two, one| one.wall_seconds / two.wall_seconds),
        );
    }
}

fn largest() {
    heading("scenario | search | most producers in 60 s and 4 GiB | states | seconds | MiB");
    let ladders = [
        (CLOSE, Searcher::Weak, (6..64).step_by(1)),
        (SLEEP, Searcher::Weak, (3..64).step_by(1)),
        (CLOSE, Searcher::Fused, (16..64).step_by(4)),
        (SLEEP, Searcher::Fused, (5..64).step_by(1)),
    ];
    for (scenario, searcher, sizes) in ladders {
        let run = |producers| {
            let request = Request { workers: 2, ..request(scenario, producers, searcher) };
            (producers, search::run(&request))
        };
        let fits = |(_, run): &(usize, Run)| run.found == Found::Nothing && run.mebibytes <= 4096.0;
        match sizes.map(run).take_while(fits).last() {
            Some((producers, Run { size, wall_seconds, mebibytes, .. })) => println!(
                "| {scenario} | {searcher:?} | {producers} | {size} | {wall_seconds:.1} | {mebibytes:.0} |"
            ),
            None => println!("| {scenario} | {searcher:?} | none of the sizes tried | | | |"),
        }
    }
}
