//! The tables, as Markdown.

use corogate_bench::footprint::{safepoint_operations, table_bytes, task_bytes};
use corogate_bench::hosts::{AsyncExecutor, Corogate, Embassy, Tokio};
use corogate_core::{Native, Native32};

use crate::scenarios::{Contender, Scenario};

/// A scenario's rounds, each with one time for each contender.
pub struct Measured {
    pub scenario: Scenario,
    pub rounds: Vec<Vec<f64>>,
}

/// The lower quartile, the median and the upper quartile.
fn quartiles(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| values[values.len() * quarter / 4])
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "missed" }
}

impl Measured {
    fn times(&self, contender: &str) -> impl Iterator<Item = f64> {
        let column = self.scenario.contenders.iter().position(|(name, _)| *name == contender);
        self.rounds.iter().map(move |round| round[column.expect("a target names contenders")])
    }

    fn print_ratios(&self) {
        for &(ours, theirs, limit) in &self.scenario.targets {
            let ratios =
                self.times(ours).zip(self.times(theirs)).map(|(ours, theirs)| ours / theirs);
            let [low, median, high] = quartiles(ratios);
            println!(
                "| {:35} | {ours} | {theirs:17} | {median:5.3} | {low:.2} to {high:.2} | ≤ {limit:4.2} | {:6} |",
                self.scenario.measure,
                verdict(median <= limit),
            );
        }
    }

    fn print_times(&self) {
        let median =
            |(name, _): &Contender| format!("{name} {:.1}", quartiles(self.times(name))[1]);
        let medians: Vec<String> = self.scenario.contenders.iter().map(median).collect();
        let (measure, rounds) = (&self.scenario.measure, self.rounds.len());
        println!("| {measure:35} | {rounds:6} | {} |", medians.join("; "));
    }
}

pub fn print(results: &[Measured]) {
    println!("\n| measure | ours | theirs | ours ÷ theirs | middle half | target | |");
    println!("|---|---|---|---|---|---|---|");
    results.iter().for_each(Measured::print_ratios);
    let (loads, writes) = safepoint_operations();
    let met = verdict((loads, writes) == (1, 0));
    println!("| safepoint | actions | | {loads} load, {writes} RMW | | one load, no RMW | {met} |");

    println!("\n| measure | rounds | median nanoseconds |\n|---|---|---|");
    results.iter().for_each(Measured::print_times);

    println!("\n| bytes, action interface | task | wait | awaiting frame |\n|---|---|---|---|");
    let words = [("native", table_bytes::<Native>()), ("32-bit", table_bytes::<Native32>())];
    for (words, [task, wait, frame]) in words {
        println!("| {words} words | {task} | {wait} | {frame} |");
    }

    println!("\n| bytes | futures | tokio | embassy | async-executor |\n|---|---|---|---|---|");
    let (ours, tokio) = (task_bytes::<Corogate>(), task_bytes::<Tokio>());
    let (embassy, smol) = (task_bytes::<Embassy>(), task_bytes::<AsyncExecutor>());
    println!("| a spawned task | {ours} | {tokio} | {embassy} | {smol} |");
}
