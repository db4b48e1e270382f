//! Scenarios, faults, replays and the Explorer, through the public interface.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::num::NonZero;
use std::thread;
use std::time::Duration;

use corogate_actors::{
    CORE_MATCHES_SPEC, Options, Replay, Verdict, check, explore, faults, replay, scenarios,
};
use corogate_seq::lang::{Reply, Script, Settings, Word};
use corogate_seq::play::{CoreSide, play};
use corogate_trace::{Engine, TextOptions, Trace};

fn violation(scenario: &str, options: &Options<'_>) -> Trace {
    match check(scenario, options).unwrap().verdict {
        Verdict::Violated(trace) => *trace,
        other => panic!("{scenario} with {options:?} is {other:?}"),
    }
}

fn planted(fault: &str, producers: usize, threads: usize) -> Options<'_> {
    let (producers, threads) = (Some(producers), NonZero::new(threads));
    Options { fault: Some(fault), producers, threads, ..Options::default() }
}

#[test]
fn every_scenario_holds_and_its_witnesses_are_seq_files() {
    for scenario in scenarios() {
        for producers in 1..=3 {
            let options = Options { producers: Some(producers), ..Options::default() };
            let report = check(scenario.name, &options).unwrap();
            assert_eq!(report.verdict, Verdict::Holds, "{}: {:?}", scenario.name, report.missed);
            assert_eq!(report.reached, scenario.outcomes(producers));
            assert_eq!(report.witnesses.len(), report.reached.len());
            assert_eq!(options.budget.work(), report.states);
            for witness in report.witnesses {
                let script = Script::parse(witness.text.as_bytes()).unwrap();
                assert!(script.lines.iter().all(|line| line.expected.is_some()));
                assert!(play(&script, &CoreSide::shipped).unwrap().contains(&true.into()));
            }
        }
    }
}

#[test]
fn every_fault_breaks_its_property_with_one_smallest_trace() {
    for fault in faults() {
        let trace = violation(fault.scenario, &planted(fault.name, fault.producers, 1));
        assert_eq!(trace.property, fault.property, "{}", fault.name);
        assert!(trace.steps.iter().any(|step| step.faulted), "{}", fault.name);
        let scenario = scenarios().iter().find(|it| it.name == fault.scenario).unwrap();
        assert!(scenario.properties().contains(&fault.property), "{}", fault.name);

        let larger = violation(fault.scenario, &planted(fault.name, 3, 4));
        assert_eq!(larger.to_json(), trace.to_json(), "{}", fault.name);

        let saved = Trace::from_json(trace.to_json(), "saved.json").unwrap();
        let text = saved.to_text(&TextOptions::default()).unwrap();
        assert!(!text.contains("takes a step"), "{text}");
        let again = Replay::StillFails { property: fault.property, message: trace.message };
        assert_eq!(replay(&saved, false).unwrap(), again);
        assert_eq!(replay(&saved, true).unwrap(), Replay::NoLongerFails, "{}", fault.name);
    }
}

#[test]
fn any_fault_can_be_planted_in_any_scenario() {
    for (scenario, fault) in scenarios().iter().flat_map(|it| faults().iter().map(move |f| (it, f)))
    {
        let verdict = check(scenario.name, &planted(fault.name, 1, 1)).unwrap().verdict;
        if let Verdict::Violated(trace) = verdict {
            assert_eq!(trace.property, fault.property, "{} in {}", fault.name, scenario.name);
        }
    }
}

#[test]
fn an_outcome_that_is_never_reached_makes_a_check_vacuous() {
    // A producer that requests first has no request left for the seal to come before.
    let report = check("late-join", &planted("request-before-post", 1, 1)).unwrap();
    assert_eq!(report.verdict, Verdict::Vacuous);
    assert_eq!(report.missed, ["seal-between-post-and-request"]);
}

#[test]
fn a_core_that_differs_on_a_witness_fails_the_check() {
    let core = |settings: &Settings| {
        CoreSide::shipped(settings).wrapped(|side, call| match side.call(call)? {
            Reply::Word(Word::Stale) => Ok(Word::Published.into()),
            reply => Ok(reply),
        })
    };
    let trace = violation("producer-pinning", &Options { core: &core, ..Options::default() });
    assert_eq!(trace.property, CORE_MATCHES_SPEC);
    assert!(trace.message.ends_with("`request e1`: it gives published, not stale"));
    assert_eq!(replay(&trace, false).unwrap(), Replay::NoLongerFails);
}

#[test]
fn a_stopped_check_never_holds() {
    for states_before in [0, 1000] {
        let options = Options { producers: Some(8), ..Options::default() };
        let report = thread::scope(|scope| {
            scope.spawn(|| {
                while options.budget.work() < states_before {
                    thread::yield_now();
                }
                options.budget.stop("the test");
            });
            check("post-vs-sleep", &options).unwrap()
        });
        assert_eq!(report.verdict, Verdict::Stopped);
    }
}

#[test]
fn a_changed_trace_says_where_it_stops_fitting() {
    let trace = violation("post-vs-sleep", &planted("doorbell-not-retained", 1, 1));
    for index in 0..trace.steps.len() {
        let mut changed = trace.clone();
        changed.steps[index].text = Some("does something else".to_owned());
        assert_eq!(replay(&changed, false).unwrap(), Replay::DoesNotFit { step: index + 1 });
    }
    let mut shorter = trace;
    shorter.steps.truncate(2);
    assert_eq!(replay(&shorter, false).unwrap(), Replay::NoLongerFails);
}

#[test]
fn bad_requests_name_their_cause() {
    let error = |name, options| check(name, &options).unwrap_err().to_string();
    assert!(error("x\u{1b}", Options::default()).contains(r"no scenario `x\u{1b}`; they have req"));
    assert!(error("late-join", planted("x", 1, 1)).contains("no fault `x`"));
    for producers in [0, 17, usize::MAX] {
        let options = Options { producers: Some(producers), ..Options::default() };
        assert!(error("late-join", options).contains("1 to 16 producers"));
    }
    let foreign = Trace { engine: Engine::Loom, ..Trace::default() };
    assert!(replay(&foreign, false).unwrap_err().to_string().contains("from loom"));
}

#[test]
fn the_explorer_reports_a_port_that_is_taken() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let error = explore("late-join", None, None, port).unwrap_err().to_string();
    assert!(error.starts_with(&format!("port {port} of 127.0.0.1 is taken")), "{error}");
}

#[test]
fn the_explorer_serves_on_loopback() {
    let explorer = explore("late-join", Some(1), None, 0).unwrap();
    let address = explorer.address();
    assert!(address.ip().is_loopback());
    thread::spawn(|| explorer.serve());
    let try_get = |path: &str| {
        let (mut stream, mut page) = (TcpStream::connect(address).ok()?, String::new());
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").ok()?;
        stream.read_to_string(&mut page).ok().filter(|length| *length > 0).map(|_| page)
    };
    let get = |path| {
        let mut tries = (0..500).inspect(|_| thread::sleep(Duration::from_millis(20)));
        tries.find_map(|_| try_get(path)).expect("the server answers")
    };
    assert!(get("/").contains("Stateright Explorer"));
    assert!(get("/.status").contains("join-finds-callback"));
    assert!(get("/.states/0").contains("→ callback →"));
}
