//! Traces of the first release.
//!
//! Its command wrote all but two. `doubted` is from its tests. `calls` is made up, since that
//! engine fails only on a broken core, and the release opens and replays it.

use std::fs;
use std::path::Path;

use corogate_trace::{Cause, TextOptions, Trace};
use serde_json::Value as Json;

const KEPT: [&str; 8] =
    ["actors", "calls", "doubted", "liveness", "scenario-file", "sequential", "shuttle", "weak"];

fn stored(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version-1");
    fs::read_to_string(folder.join(format!("{name}.json"))).unwrap()
}

fn content(file: &str) -> Json {
    serde_json::from_str::<Json>(file).unwrap()["trace"].take()
}

#[test]
fn the_migration_loses_nothing_and_can_be_saved() {
    for name in KEPT {
        let trace = Trace::from_json(stored(name), name).unwrap();
        assert_eq!(Trace::from_json(trace.to_json(), name).unwrap(), trace);

        let mut migrated = content(&trace.to_json());
        let fields = migrated.as_object_mut().unwrap();
        let Some(Json::Object(moved)) = fields.remove("version_1") else {
            panic!("{name} is not marked as version 1");
        };
        fields.extend(moved);
        assert_eq!(migrated, content(&stored(name)), "{name}");
    }
}

#[test]
fn every_view_shows_them() {
    for name in KEPT {
        let trace = Trace::from_json(stored(name), name).unwrap();
        let text = trace.to_text(&TextOptions::default());
        for view in [text, trace.to_html(), trace.to_itf(), trace.to_mermaid()] {
            assert!(view.unwrap().contains(&trace.property), "{name}");
        }
    }
}

#[test]
fn a_missing_ordering_is_found_in_them_too() {
    let trace = Trace::from_json(stored("weak"), "t.json").unwrap();
    let blame = "but step 8 does not release and step 11 does not acquire.";
    assert!(trace.summary().unwrap().iter().any(|line| line.ends_with(blame)));
    assert_eq!(trace.telling_location().unwrap().to_string(), "core/src/gate.rs:178");
}

#[test]
fn a_doubt_is_still_told() {
    let summary = Trace::from_json(stored("doubted"), "t.json").unwrap().summary().unwrap();
    assert!(summary.iter().any(|line| line.starts_with("Possibly spurious: loom treats SeqCst")));
}

#[test]
fn an_edit_is_still_noticed() {
    let edited = stored("doubted").replace("loom treats", "nobody treats");
    assert!(matches!(Trace::from_json(edited, "t.json").unwrap_err().cause, Cause::Edited));
}
