//! Exhaustive checks of corogate-core, and of your own lock-free code.

#![allow(dead_code, unused_imports)]

mod counterexample;
mod engines;
mod faults;
mod harness;
mod model;
mod scenarios;
mod suite;

#[doc(hidden)]
pub fn scratch() {
    use corogate_trace::Engine;
    use std::sync::Arc;
    let args: Vec<String> = std::env::args().skip(1).collect();
    let engine = match args[0].as_str() {
        "s" => Engine::Stateright,
        "l" => Engine::Loom,
        _ => Engine::Shuttle,
    };
    let fault = faults::Fault::find(&args[1]);
    let profile =
        if std::env::var("CI").is_ok() { suite::Profile::Ci } else { suite::Profile::Quick };
    let plan =
        suite::Plan { profile, producers: args.get(2).map(|n| n.parse().unwrap()), seed: 1, fault };
    for scenario in scenarios::all() {
        if !(args[1] == "all" || scenario.name == fault.map_or(&*args[1], |f| f.scenario)) {
            continue;
        }
        for check in plan.checks(&scenario, engine).unwrap() {
            let r = check.run(
                std::env::var("W").map_or(1, |w| w.parse().unwrap()),
                &Arc::new(engines::Control::limited_to(100_000_000)),
            );
            println!(
                "{:28} {:?} {} {} {:9} {:6.2}s {} {:?} {:?} {:?}",
                r.scenario,
                r.fault,
                r.producers,
                r.word_bits,
                r.states,
                r.seconds,
                r.verdict,
                r.property,
                r.reason,
                r.unreached
            );
            if let Some(t) = r.trace {
                t.validate().unwrap();
                if std::env::var("SHOW").is_ok() {
                    println!("{}", t.to_text(&Default::default()).unwrap());
                }
                for keep in [true, false] {
                    let case = counterexample::case_of(&t, &scenario, keep).unwrap();
                    print!("   {:.50}", format!("{:?}", counterexample::replay(&t, &case)));
                }
                println!(" steps={} wanted={:?}", t.steps.len(), fault.map(|f| f.breaks));
            }
        }
    }
}
