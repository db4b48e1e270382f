//! What the litmus programs do not reach: the name of each axiom, given edges, and large graphs.

use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

use super::{Axiom, Event, EventId, Graph, Mode};

fn read(location: usize, mode: impl Into<Mode>, from: Option<EventId>) -> Event {
    Event::Read { location, mode: mode.into(), from }
}

fn write(location: usize, mode: impl Into<Mode>, after: Option<EventId>) -> Event {
    Event::Write { location, mode: mode.into(), after }
}

/// Each of two threads writes its location, and misses the other's write.
fn store_buffering(mut graph: Graph, order: Ordering) -> Graph {
    for (thread, own, other) in [(0, 10, 11), (1, 11, 10)] {
        graph.push(thread, write(own, order, None));
        graph.push(thread, read(other, order, None));
    }
    graph
}

#[test]
fn two_updates_cannot_see_one_write() {
    let mut graph = Graph::new();
    for thread in 0..2 {
        graph.push(thread, Event::Update { location: 0, order: Relaxed, from: None });
    }
    assert_eq!(graph.broken_axiom(), Some(Axiom::Atomicity));
}

#[test]
fn a_read_sees_what_was_released_to_it() {
    for (order, broken) in [(Relaxed, None), (Acquire, Some(Axiom::Coherence))] {
        let mut graph = Graph::new();
        graph.push(0, write(0, Relaxed, None));
        let flag = graph.push(0, write(1, Release, None));
        graph.push(1, read(1, order, Some(flag)));
        graph.push(1, read(0, Relaxed, None));
        assert_eq!(graph.broken_axiom(), broken);
    }
}

#[test]
fn a_given_edge_ends_a_race() {
    let mut graph = Graph::new();
    let written = graph.push(0, write(0, Mode::Plain, None));
    let spawn = graph.push(0, Event::Marker);
    let start = graph.push(1, Event::Marker);
    let seen = graph.push(1, read(0, Mode::Plain, Some(written)));
    assert_eq!(graph.race(), Some((written, seen)));
    graph.synchronize(spawn, start);
    assert_eq!(graph.race(), None);
}

#[test]
fn only_seq_cst_forbids_store_buffering_also_after_thousands_of_events() {
    let mut long = Graph::new();
    let mut last = None;
    for round in 0..1000 {
        last = Some(long.push(round % 3, Event::Update { location: 0, order: SeqCst, from: last }));
        long.push(round % 2, Event::Fence(SeqCst));
        long.push(round % 4, read(0, SeqCst, last));
    }
    for start in [Graph::new(), long] {
        assert_eq!(store_buffering(start.clone(), Relaxed).broken_axiom(), None);
        assert_eq!(store_buffering(start, SeqCst).broken_axiom(), Some(Axiom::SeqCst));
    }
}
