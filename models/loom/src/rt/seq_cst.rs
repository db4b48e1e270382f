//! RC11's SC axiom for one more access: whether it would close a cycle in psc.
//!
//! `corogate_engine::rc11` states the axiom, and this file uses its names. An access to the last
//! write in modification order has no edge to an earlier event, and needs no check. Any other gains
//! edges from itself, if it is SeqCst, and from the SeqCst fences that happen before it. So the
//! check follows psc from each of those, and sees whether it comes back.

use std::sync::atomic::Ordering::SeqCst;

use super::graph::{Event, EventId, Graph, LocationId, ThreadId};
use super::op::Role;

/// The buffers of the check.
#[derive(Default)]
pub struct SeqCstCheck {
    /// The SeqCst events that psc has led to. It leads on to all later ones of their threads.
    reached: Frontier,
    reached_fences: Frontier,
    /// Where an scb edge may start: at a reached event, or after a reached fence.
    sources: Frontier,
    /// The ends of sb|≠loc edges from reached events.
    moved_on: Frontier,
    /// The ends of scb and eco edges. psc leads to each SeqCst fence that they happen before.
    targets: Frontier,
    locations: Vec<Sources>,
    /// The sources that access memory.
    accesses: Vec<(LocationId, ThreadId, EventId)>,
    /// The earliest event to which a new edge may lead.
    resume_at: EventId,
}

/// The lowest ranks among the sources at one location.
#[derive(Clone, Copy)]
struct Sources {
    location: LocationId,
    lowest: usize,
    lowest_after_fence: usize,
}

/// The earliest event of each thread in a set.
#[derive(Default)]
struct Frontier(Vec<(ThreadId, EventId)>);

impl Frontier {
    #[inline]
    fn insert(&mut self, thread: ThreadId, id: EventId) {
        match self.0.iter_mut().find(|first| first.0 == thread) {
            Some(first) => first.1 = first.1.min(id),
            None => self.0.push((thread, id)),
        }
    }

    /// A member that is sequenced before the event.
    #[inline]
    fn sequenced_before(&self, thread: ThreadId, id: EventId) -> Option<EventId> {
        self.0.iter().find(|first| first.0 == thread && first.1 < id).map(|first| first.1)
    }

    #[inline]
    fn happens_before(&self, event: &Event, id: EventId) -> bool {
        self.0.iter().any(|&(thread, first)| first != id && event.hb.covers(thread, first))
    }
}

/// The graph with the new access as its last event.
struct Extended<'a> {
    graph: &'a Graph,
    new: &'a Event,
    new_writes: bool,
}

impl Extended<'_> {
    #[inline]
    fn event(&self, id: EventId) -> &Event {
        self.graph.events.get(id as usize).unwrap_or(self.new)
    }

    /// Whether an access writes, and its rank: eco leads from a lower rank to a higher one.
    #[inline]
    fn rank(&self, event: &Event, id: EventId) -> Option<(bool, usize)> {
        let rank = 4 * self.graph.write(event.wrote.or(event.source)?).position;
        Some(match event.wrote {
            Some(_) => (true, rank),
            None if self.new_writes && id == self.graph.next_event() => (true, rank + 2),
            None => (false, rank + 1),
        })
    }
}

impl SeqCstCheck {
    /// Whether psc stays acyclic with this access, which may write directly after its source.
    pub fn allows(&mut self, graph: &Graph, new: &Event, new_writes: bool) -> bool {
        let extended = Extended { graph, new, new_writes };
        if new.op.order == SeqCst && self.is_on_cycle(&extended, graph.next_event()) {
            return false;
        }
        // A fence that happens before another has no edge that it cannot reach through that one.
        let mut later: Option<&Event> = None;
        for &id in graph.seq_cst_fences.iter().rev() {
            let fence = graph.event(id);
            if !new.hb.covers(fence.thread, id)
                || later.is_some_and(|later| later.hb.covers(fence.thread, id))
            {
                continue;
            }
            if self.is_on_cycle(&extended, id) {
                return false;
            }
            later = Some(fence);
        }
        true
    }

    fn is_on_cycle(&mut self, extended: &Extended<'_>, start: EventId) -> bool {
        let frontiers = [
            &mut self.reached,
            &mut self.reached_fences,
            &mut self.sources,
            &mut self.moved_on,
            &mut self.targets,
        ];
        for frontier in frontiers {
            frontier.0.clear();
        }
        self.locations.clear();
        self.accesses.clear();

        let end = extended.graph.next_event() + 1;
        self.resume_at = start;
        while self.resume_at < end {
            let from = std::mem::replace(&mut self.resume_at, end);
            for id in from..end {
                let is_reached = self.follow_edges_to(extended, id);
                if is_reached && id == start {
                    return true;
                }
                self.add_edges_from(extended, id, is_reached || id == start);
            }
        }
        false
    }

    /// Whether psc leads to this event from one that it has reached.
    #[inline]
    fn follow_edges_to(&mut self, extended: &Extended<'_>, id: EventId) -> bool {
        let event = extended.event(id);
        // sb ∪ sb|≠loc; hb; sb|≠loc
        let mut scb = self.sources.sequenced_before(event.thread, id).is_some()
            || event.previous_elsewhere.is_some_and(|previous| {
                self.moved_on.happens_before(extended.event(previous), previous)
            });
        let mut eco = false;
        if let Some(sources) = self.locations.iter().find(|at| Some(at.location) == event.location)
            && let Some((writes, rank)) = extended.rank(event, id)
        {
            // hb|loc ∪ mo ∪ rb. For a write, the first is a part of the other two.
            scb = scb || if writes { sources.lowest < rank } else { self.follows_here(event, id) };
            eco = sources.lowest_after_fence < rank;
        }
        if scb || eco {
            self.targets.insert(event.thread, id);
        }
        match event.op.role {
            _ if event.op.order != SeqCst => false,
            Role::Fence => {
                scb || self.targets.happens_before(event, id)
                    || self.reached_fences.happens_before(event, id)
            }
            _ => scb,
        }
    }

    /// hb|loc, from a source.
    fn follows_here(&self, event: &Event, id: EventId) -> bool {
        self.accesses.iter().any(|&(location, thread, source)| {
            Some(location) == event.location && source != id && event.hb.covers(thread, source)
        })
    }

    #[inline]
    fn add_edges_from(&mut self, extended: &Extended<'_>, id: EventId, is_reached: bool) {
        let event = extended.event(id);
        if let Some(first) = self.reached.sequenced_before(event.thread, id)
            && extended.event(first).is_elsewhere(event)
        {
            self.moved_on.insert(event.thread, id);
        }
        if is_reached {
            self.reached.insert(event.thread, id);
            if event.op.role == Role::Fence {
                self.reached_fences.insert(event.thread, id);
            }
        }
        let is_after_fence = self.reached_fences.happens_before(event, id);
        if !is_reached && !is_after_fence {
            return;
        }
        self.sources.insert(event.thread, id);
        if let Some((location, (_, rank))) = event.location.zip(extended.rank(event, id)) {
            let mut earlier = self.accesses.iter();
            if !earlier.any(|at| (at.0, at.1) == (location, event.thread) && at.2 <= id) {
                self.accesses.push((location, event.thread, id));
            }
            self.lower_ranks(extended.graph, location, rank, is_after_fence, id);
        }
    }

    fn lower_ranks(
        &mut self,
        graph: &Graph,
        location: LocationId,
        rank: usize,
        is_after_fence: bool,
        id: EventId,
    ) {
        let index = self.locations.iter().position(|at| at.location == location);
        let index = index.unwrap_or_else(|| {
            let none = usize::MAX;
            self.locations.push(Sources { location, lowest: none, lowest_after_fence: none });
            self.locations.len() - 1
        });
        let sources = &mut self.locations[index];
        if rank >= if is_after_fence { sources.lowest_after_fence } else { sources.lowest } {
            return;
        }
        sources.lowest = sources.lowest.min(rank);
        if is_after_fence {
            sources.lowest_after_fence = rank;
        }
        // The writes of a higher rank may have been passed already.
        let higher = &graph.location(location).order[rank / 4 + 1..];
        let earliest = higher.iter().filter_map(|&write| graph.write(write).event).min();
        if let Some(earliest) = earliest.filter(|&earliest| earliest < id) {
            self.resume_at = self.resume_at.min(earliest);
        }
    }
}
