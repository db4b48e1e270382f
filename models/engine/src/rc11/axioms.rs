//! Section 3 of the paper, in its own names. Each definition stands under its formula.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release, SeqCst};

use super::relation::Relation;
use super::{Axiom, Event, EventId, Graph};

pub fn broken_axiom(graph: &Graph) -> Option<Axiom> {
    let (sb, rf, mo) = (sequenced_before(graph), reads_from(graph), modification_order(graph));
    let rb = reads_before(graph, &mo);

    // ATOMICITY: rmw ∩ (rb; mo) = ∅
    if !rb.then(&mo).is_irreflexive() {
        return Some(Axiom::Atomicity);
    }

    // eco = (rf ∪ mo ∪ rb)⁺, which is rf ∪ (mo ∪ rb); rf?
    let eco = mo.or(&rb).then(&rf.optional()).or(&rf);
    let hb = happens_before(graph, &sb, &rf);

    // COHERENCE: hb; eco? is irreflexive
    let hb_eco = hb.then(&eco);
    if !hb_eco.or(&hb).is_irreflexive() {
        return Some(Axiom::Coherence);
    }

    // scb = sb ∪ sb|≠loc; hb; sb|≠loc ∪ hb|loc ∪ mo ∪ rb
    let same_location = same_location(graph);
    let sb_elsewhere = sb.without(&same_location);
    let scb = sb
        .or(&sb_elsewhere.then(&hb).then(&sb_elsewhere))
        .or(&hb.and(&same_location))
        .or(&mo)
        .or(&rb);

    // psc_base = ([E^sc] ∪ [F^sc]; hb?); scb; ([E^sc] ∪ hb?; [F^sc])
    let sc = only(graph, |event| event.order() == Some(SeqCst));
    let sc_fence = only(graph, |event| event == Event::Fence(SeqCst));
    let psc_base = sc.or(&sc_fence.then(&hb)).then(&scb).then(&sc.or(&hb.then(&sc_fence)));

    // psc_F = [F^sc]; (hb ∪ hb; eco; hb); [F^sc]
    let psc_fence = sc_fence.then(&hb.or(&hb_eco.then(&hb))).then(&sc_fence);

    // SC: psc_base ∪ psc_F is acyclic
    if !psc_base.or(&psc_fence).is_acyclic() {
        return Some(Axiom::SeqCst);
    }
    None
}

pub fn race(graph: &Graph) -> Option<(EventId, EventId)> {
    let hb = happens_before(graph, &sequenced_before(graph), &reads_from(graph));
    let conflict = |a: Event, b: Event| {
        let one_location = a.location().is_some() && a.location() == b.location();
        let one_is_plain = a.order().is_none() || b.order().is_none();
        one_location && one_is_plain && (a.writes() || b.writes())
    };
    let events = &graph.events;
    let mut pairs = (0..events.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
    pairs.find(|&(a, b)| !hb.contains(a, b) && conflict(events[a], events[b]))
}

fn happens_before(graph: &Graph, sb: &Relation, rf: &Relation) -> Relation {
    let atomic = only(graph, |event| event.order().is_some());
    let fence = only(graph, |event| matches!(event, Event::Fence(_)));
    let update = only(graph, |event| matches!(event, Event::Update { .. }));
    let release = only(graph, |event| matches!(event.order(), Some(Release | AcqRel | SeqCst)));
    let acquire = only(graph, |event| matches!(event.order(), Some(Acquire | AcqRel | SeqCst)));

    // rs = [W^⊒rlx]; (rf; rmw)*
    let rs = atomic.then(&rf.then(&update).transitive().optional());

    // sw = [E^⊒rel]; ([F]; sb)?; rs; rf; [R^⊒rlx]; (sb; [F])?; [E^⊒acq]
    let released = release.then(&fence.then(sb).optional());
    let acquired = atomic.then(&sb.then(&fence).optional()).then(&acquire);
    let sw = released.then(&rs).then(rf).then(&acquired);

    // hb = (sb ∪ sw)⁺
    let given = Relation::of(graph.events.len(), graph.synchronized.iter().copied());
    sb.or(&sw).or(&given).transitive()
}

/// `[A]`: the identity on some events.
fn only(graph: &Graph, is_member: impl Fn(Event) -> bool) -> Relation {
    let members = (0..graph.events.len()).filter(|&id| is_member(graph.events[id]));
    Relation::of(graph.events.len(), members.map(|id| (id, id)))
}

fn sequenced_before(graph: &Graph) -> Relation {
    let threads = &graph.threads;
    let next = |a: EventId| (a + 1..threads.len()).find(|&b| threads[b] == threads[a]);
    let steps = (0..threads.len()).filter_map(|a| Some((a, next(a)?)));
    Relation::of(threads.len(), steps).transitive()
}

fn reads_from(graph: &Graph) -> Relation {
    let edges = graph.events.iter().enumerate().filter_map(|(read, event)| match *event {
        Event::Read { from, .. } | Event::Update { from, .. } => Some((from?, read)),
        _ => None,
    });
    Relation::of(graph.events.len(), edges)
}

fn modification_order(graph: &Graph) -> Relation {
    let mut mo = Relation::empty(graph.events.len());
    for writes in graph.writes.values() {
        for pair in writes.windows(2).rev() {
            mo.insert(pair[0], pair[1]);
            mo.add_row(pair[0], pair[1]);
        }
    }
    mo
}

/// rb = rf⁻¹; mo, less the edge from an update to itself. A read of the initial value comes before
/// every write.
fn reads_before(graph: &Graph, mo: &Relation) -> Relation {
    let mut rb = Relation::empty(graph.events.len());
    for (read, event) in graph.events.iter().enumerate() {
        let (Event::Read { location, from, .. } | Event::Update { location, from, .. }) = *event
        else {
            continue;
        };
        for &write in graph.writes(location) {
            if write != read && from.is_none_or(|from| mo.contains(from, write)) {
                rb.insert(read, write);
            }
        }
    }
    rb
}

fn same_location(graph: &Graph) -> Relation {
    let mut same = Relation::empty(graph.events.len());
    for &location in graph.writes.keys() {
        let is_here = |&id: &EventId| graph.events[id].location() == Some(location);
        let accesses: Vec<EventId> = (0..graph.events.len()).filter(is_here).collect();
        let first = accesses[0];
        for &access in &accesses {
            same.insert(first, access);
        }
        for &access in &accesses[1..] {
            same.add_row(access, first);
        }
    }
    same
}
