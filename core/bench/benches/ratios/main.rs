//! Measures the core beside its peers, and prints each target as ours ÷ theirs.
//!
//! One of criterion's iterations is a round, in which every contender runs for a few milliseconds.
//! A ratio is the median over the rounds, so a disturbance hits both of its sides or few rounds.
//! Criterion's own figure is the first contender's time for a thousand operations.

mod report;
mod scenarios;

use std::time::Duration;

use criterion::{Criterion, SamplingMode};

use report::Measured;
use scenarios::Scenario;

/// Runs every contender once. They take turns at going first.
fn round(scenario: &Scenario, number: usize) -> Vec<f64> {
    let count = scenario.contenders.len();
    let mut times = vec![0.0; count];
    for contender in (0..count).map(|turn| (number + turn) % count) {
        times[contender] = scenario.contenders[contender].1();
    }
    times
}

fn measure(criterion: &mut Criterion, scenario: Scenario) -> Measured {
    let mut rounds = Vec::new();
    let mut group = criterion.benchmark_group(&scenario.name);
    group.sampling_mode(SamplingMode::Flat).bench_function("1000", |bencher| {
        bencher.iter_custom(|iterations| {
            let mut nanoseconds = 0.0;
            for _ in 0..iterations {
                let times = round(&scenario, rounds.len());
                nanoseconds += times[0] * 1000.0;
                rounds.push(times);
            }
            Duration::from_nanos(nanoseconds as u64)
        });
    });
    group.finish();
    Measured { scenario, rounds }
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_secs(1))
        .measurement_time(Duration::from_secs(8))
        .configure_from_args();
    let measured = scenarios::all().into_iter().map(|scenario| measure(&mut criterion, scenario));
    let results: Vec<Measured> = measured.filter(|result| !result.rounds.is_empty()).collect();
    if !results.is_empty() {
        report::print(&results);
    }
}
