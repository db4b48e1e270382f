//! The events of a graph as the steps of a trace.

use std::collections::HashMap;

use corogate_trace::{Origin, Step, StepKind, Value, Word};

use super::sources::Sources;
use crate::rt::graph::{Event, EventId, Graph, LocationId, WriteId};
use crate::rt::{Content, QUEUED, Role};

#[derive(Default)]
pub struct Steps {
    pub steps: Vec<Step>,
    pub words: Vec<Word>,
    indices: HashMap<EventId, usize>,
    word_indices: HashMap<LocationId, usize>,
    /// Addresses differ from run to run, so pointers are numbered as they appear.
    pointers: Vec<u64>,
}

impl Steps {
    pub fn new(graph: &Graph, order: &[EventId], sources: &mut Sources) -> Self {
        let mut steps = Self::default();
        for &id in order {
            if let Some(step) = steps.step(graph, id, sources) {
                steps.indices.insert(id, steps.steps.len());
                steps.steps.push(step);
            }
        }
        steps.number_namesakes();
        steps
    }

    /// The index of an event's step.
    pub fn of(&self, event: EventId) -> Option<usize> {
        self.indices.get(&event).copied()
    }

    fn step(&mut self, graph: &Graph, id: EventId, sources: &mut Sources) -> Option<Step> {
        let event = graph.event(id);
        let (op, has_written) = (event.op, event.wrote.is_some());
        let is_queued =
            |write: Option<_>| write.is_some_and(|it| graph.write(it).value & QUEUED != 0);
        let queues = is_queued(event.wrote) && !is_queued(event.source);
        let kind = match op.role {
            Role::Hidden | Role::End => return None,
            Role::Load => StepKind::Load,
            Role::Store => StepKind::Store,
            Role::Exchange if !has_written => StepKind::FailedCompareExchange,
            Role::Update | Role::Exchange => StepKind::ReadModifyWrite,
            Role::Fence => StepKind::Fence,
            Role::PlainRead => StepKind::Read,
            Role::PlainWrite => StepKind::Write,
            Role::Lock if has_written && !queues => StepKind::Lock,
            Role::Unlock | Role::UnlockExclusive => StepKind::Unlock,
            Role::Signal => StepKind::Wake,
            Role::Spawn => StepKind::Spawn,
            Role::Join => StepKind::Join,
            Role::Lock | Role::Note => StepKind::Note,
        };
        let location = Some(sources.locate(op.site));
        let mut step = Step { thread: event.thread, kind, location, ..Step::default() };
        match kind {
            // A thread's first event comes right after its spawn.
            StepKind::Spawn => step.peer = Some(graph.event(id + 1).thread),
            StepKind::Join => step.peer = event.after.map(|end| graph.event(end).thread),
            StepKind::Note if op.role == Role::Lock && queues => {
                step.text = Some("waits to write, and holds up new readers".into())
            }
            StepKind::Note if op.role == Role::Lock => {
                step.text = Some(format!("fails in {}", op.name))
            }
            StepKind::Note | StepKind::Wake => {
                step.text = Some(op.name.into());
                step.synchronizes_with = self.synchronizing(graph, id);
            }
            _ => {
                step.word = event.location.map(|location| self.word(graph, location, sources));
                if op.role.is_atomic() {
                    step.ordering = Some(op.order.into());
                }
                if op.role.is_atomic() || kind == StepKind::Lock && op.name != "lock" {
                    step.operation = op.name.into();
                }
                if !op.role.is_primitive() {
                    self.add_values(&mut step, graph, event);
                }
            }
        }
        Some(step)
    }

    /// The last step of each other thread that this event is the first of its own to come after.
    fn synchronizing(&self, graph: &Graph, id: EventId) -> Vec<usize> {
        let event = graph.event(id);
        let earlier = &graph.events[..id as usize];
        let previous = earlier.iter().rfind(|earlier| earlier.thread == event.thread);
        let others = (0..graph.views.len()).filter(|&other| other != event.thread);
        let newly_after = others.filter_map(|other| {
            let latest = event.hb.latest(other)?;
            let is_new = previous.is_none_or(|previous| !previous.hb.covers(other, latest));
            let mut own = (0..=latest).rev().filter(|&id| graph.event(id).thread == other);
            own.find_map(|id| self.of(id)).filter(|_| is_new)
        });
        newly_after.collect()
    }

    fn add_values(&mut self, step: &mut Step, graph: &Graph, event: &Event) {
        let Some(location) = event.location.map(|location| graph.location(location)) else {
            return;
        };
        if let Some(read) = event.read() {
            step.before = Some(self.value(location.content, graph.write(read).value));
            step.saw = self.origin(graph, read);
        }
        if let Some(wrote) = event.wrote.map(|wrote| graph.write(wrote)) {
            step.after = Some(self.value(location.content, wrote.value));
            let mut earlier = location.order[..wrote.position].iter().rev();
            step.follows = earlier.find_map(|&write| self.origin(graph, write));
        }
    }

    /// `None` for a write that the trace has not come to.
    fn origin(&self, graph: &Graph, write: WriteId) -> Option<Origin> {
        match graph.write(write).event {
            Some(event) => self.of(event).map(Origin::Step),
            None => Some(Origin::Initial),
        }
    }

    fn word(&mut self, graph: &Graph, id: LocationId, sources: &mut Sources) -> usize {
        if let Some(&index) = self.word_indices.get(&id) {
            return index;
        }
        let location = graph.location(id);
        let initial = self.value(location.content, graph.write(location.order[0]).value);
        self.words.push(Word { name: sources.name_of(location), initial });
        self.word_indices.insert(id, self.words.len() - 1);
        self.words.len() - 1
    }

    fn value(&mut self, content: Content, bits: u64) -> Value {
        match content {
            Content::Bool => Value::new(bits, (bits != 0).to_string()),
            Content::Signed => Value::new(bits, bits.cast_signed().to_string()),
            Content::Pointer if bits == 0 => Value::new(0, "null"),
            Content::Pointer => {
                if !self.pointers.contains(&bits) {
                    self.pointers.push(bits);
                }
                let number = 1 + self.pointers.iter().take_while(|&&other| other != bits).count();
                Value::new(number as u64, format!("ptr{number}"))
            }
            _ => bits.into(),
        }
    }

    /// Tells words of one name apart, by the order in which they were made.
    fn number_namesakes(&mut self) {
        let mut made: Vec<_> = self.word_indices.iter().collect();
        made.sort_unstable();
        let mut namesakes: HashMap<String, Vec<usize>> = HashMap::new();
        for (_, &word) in made {
            namesakes.entry(self.words[word].name.clone()).or_default().push(word);
        }
        for (name, words) in namesakes.into_iter().filter(|(_, words)| words.len() > 1) {
            for (number, word) in (1..).zip(words) {
                self.words[word].name = format!("{name}#{number}");
            }
        }
    }
}
