//! Finds every consistent graph of a program, with no reduction: any thread may go next, a read
//! may see any write, a write may land anywhere, and the axioms judge.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Answer, Op, Outcome, Program};
use crate::rc11::{Event, EventId, Graph, Mode};

/// What [`enumerate`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enumeration {
    /// Its outcomes, or that it has a race.
    pub answer: Answer,
    /// The consistent graphs in which every thread ends. An `Await` is one load in them.
    pub graphs: usize,
    /// Whether an execution can end with a thread that waits for ever: the last write is not the
    /// one that it awaits.
    pub can_hang: bool,
}

/// All that a program may do under the axioms.
pub fn enumerate(program: &Program) -> Enumeration {
    enumerate_within(program, None)
}

/// All that a program may do in schedules with at most so many preemptions, which are switches away
/// from a thread that could go on.
pub fn enumerate_within(program: &Program, preemptions: Option<usize>) -> Enumeration {
    let (mut outcomes, mut graphs) = (BTreeSet::new(), HashSet::new());
    let (mut has_race, mut can_hang) = (false, false);
    let mut seen = HashSet::new();
    let mut pending = vec![(Prefix::start(program), None, preemptions)];
    while let Some((prefix, running, preemptions)) = pending.pop() {
        has_race |= program.cells > 0 && prefix.graph.race().is_some();
        let next_ops = prefix.next_ops();
        if next_ops.is_empty() {
            graphs.insert(prefix.key());
            outcomes.insert(prefix.outcome());
        } else if next_ops.iter().all(|&(_, op)| prefix.is_stuck(op)) {
            can_hang = true;
        }
        let can_go_on =
            next_ops.iter().any(|&(at, op)| Some(at) == running && !prefix.is_stuck(op));
        for (thread, op) in next_ops {
            let cost = usize::from(can_go_on && Some(thread) != running);
            if preemptions.is_some_and(|left| left < cost) {
                continue;
            }
            let (running, left) = preemptions.map(|left| (thread, left - cost)).unzip();
            for longer in prefix.extensions(thread, op) {
                if seen.insert((longer.key(), running, left))
                    && longer.graph.broken_axiom().is_none()
                {
                    pending.push((longer, running, left));
                }
            }
        }
    }
    let answer = if has_race { Answer::Race } else { Answer::Outcomes(outcomes) };
    Enumeration { answer, graphs: graphs.len(), can_hang }
}

/// An event's thread and step, which are the same in every interleaving.
type Name = (usize, usize);

/// The start of an execution.
#[derive(Clone)]
struct Prefix<'a> {
    program: &'a Program,
    graph: Graph,
    /// What is known of each event of the graph.
    facts: BTreeMap<EventId, Fact>,
    /// The index of each thread's next step.
    next: Vec<usize>,
    results: Vec<Vec<u64>>,
}

#[derive(Clone, Copy)]
struct Fact {
    name: Name,
    /// The write that it read, unless it read none or the initial value.
    from: Option<Name>,
    written: u64,
}

impl<'a> Prefix<'a> {
    fn start(program: &'a Program) -> Self {
        let threads = program.threads.len();
        let (next, results) = (vec![0; threads], vec![Vec::new(); threads]);
        Self { program, graph: Graph::new(), facts: BTreeMap::new(), next, results }
    }

    fn next_ops(&self) -> Vec<(usize, Op)> {
        let threads = self.program.threads.iter().enumerate();
        threads.filter_map(|(at, steps)| Some((at, steps.get(self.next[at])?.op))).collect()
    }

    fn value(&self, write: Option<EventId>) -> u64 {
        write.map_or(0, |write| self.facts[&write].written)
    }

    fn last_value(&self, location: usize) -> u64 {
        self.value(self.graph.writes(location).last().copied())
    }

    fn is_stuck(&self, op: Op) -> bool {
        matches!(op, Op::Await { atomic, value, .. } if self.last_value(atomic) != value)
    }

    fn outcome(&self) -> Outcome {
        let last_values = (0..self.program.atomics).map(|atomic| self.last_value(atomic));
        self.results.iter().flatten().copied().chain(last_values).collect()
    }

    /// Equal for two prefixes if their graphs are the same.
    fn key(&self) -> (Vec<(Name, Option<Name>)>, Vec<Name>) {
        let mut reads_from: Vec<_> =
            self.facts.values().map(|fact| (fact.name, fact.from)).collect();
        reads_from.sort_unstable();
        let locations = 0..self.program.atomics + self.program.cells;
        let writes = locations.flat_map(|location| self.graph.writes(location));
        (reads_from, writes.map(|&write| self.facts[&write].name).collect())
    }

    /// One for each write that the operation could see or follow.
    fn extensions(&self, thread: usize, op: Op) -> Vec<Self> {
        let location = match op {
            Op::Fence(order) => return vec![self.with(thread, Event::Fence(order), 0)],
            Op::Read { cell } | Op::Write { cell, .. } => self.program.atomics + cell,
            Op::Load { atomic, .. }
            | Op::Store { atomic, .. }
            | Op::Swap { atomic, .. }
            | Op::Add { atomic, .. }
            | Op::Cas { atomic, .. }
            | Op::Await { atomic, .. } => atomic,
        };
        let extend = |write: Option<EventId>| {
            let old = self.value(write);
            let read = |mode| Event::Read { location, mode, from: write };
            let store = |mode| Event::Write { location, mode, after: write };
            let update = |order| Event::Update { location, order, from: write };
            let (event, written) = match op {
                Op::Await { value, .. } if old != value => return None,
                Op::Load { order, .. } | Op::Await { order, .. } => (read(order.into()), 0),
                Op::Store { value, order, .. } => (store(order.into()), value),
                Op::Swap { value, order, .. } => (update(order), value),
                Op::Add { value, order, .. } => (update(order), old + value),
                Op::Cas { expected, new, success, .. } if old == expected => (update(success), new),
                Op::Cas { failure, .. } => (read(failure.into()), 0),
                Op::Read { .. } => (read(Mode::Plain), 0),
                Op::Write { value, .. } => (store(Mode::Plain), value),
                Op::Fence(_) => unreachable!("a fence has no location"),
            };
            Some(self.with(thread, event, written))
        };
        let writes = self.graph.writes(location).iter().copied().map(Some);
        writes.chain([None]).filter_map(extend).collect()
    }

    /// The prefix after the thread's next step, and after the steps that it then skips.
    fn with(&self, thread: usize, event: Event, written: u64) -> Self {
        let from = match event {
            Event::Read { from, .. } | Event::Update { from, .. } => from,
            _ => None,
        };
        let mut longer = self.clone();
        let steps = &self.program.threads[thread];
        let id = match steps[self.next[thread]].op {
            Op::Cas { .. } => longer.graph.push_exchange(thread, event),
            _ => longer.graph.push(thread, event),
        };
        let name = (thread, self.next[thread]);
        longer
            .facts
            .insert(id, Fact { name, from: from.map(|from| self.facts[&from].name), written });

        let (next, results) = (&mut longer.next[thread], &mut longer.results[thread]);
        if steps[*next].op.has_result() {
            results.push(self.value(from));
        }
        *next += 1;
        while let Some(skipped) = steps.get(*next).filter(|step| !step.runs_after(results)) {
            if skipped.op.has_result() {
                results.push(0);
            }
            *next += 1;
        }
        longer
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::litmus::{Shape, random, recorded};

    #[test]
    fn the_axioms_give_the_recorded_answers() {
        let all = recorded();
        assert_eq!(all.len(), 1006);
        for recorded in all {
            assert_eq!(enumerate(&recorded.program).answer, recorded.answer, "{}", recorded.name);
        }
    }

    #[test]
    fn random_programs_race_hang_and_end() {
        let found: Vec<_> =
            (0..200).map(|seed| enumerate(&random(seed, Shape::default()))).collect();
        assert!(found.iter().any(|found| found.answer == Answer::Race));
        assert!(found.iter().any(|found| found.can_hang && found.graphs > 0));
        assert!(found.iter().any(|found| !found.can_hang && found.graphs > 50));
    }
}
