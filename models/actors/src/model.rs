//! A scenario as a stateright `ActorModel`, and its steps with the prompt messages folded in.

use std::sync::Arc;

use stateright::actor::{ActorModel, ActorModelAction, ActorModelState, Envelope, Network};
use stateright::{Expectation, Model};

use crate::Error;
use crate::actors::{Role, SpuriousWake};
use crate::faults::flaw_named;
use crate::message::{Message, Who};
use crate::monitor::{Breach, Monitor, Outcome, Property};
use crate::plan::{MAX_PRODUCERS, Plan};
use crate::scenarios::Scenario;

pub(crate) type Actors = ActorModel<Role, (), Monitor>;
pub(crate) type State = ActorModelState<Role, Monitor>;
pub(crate) type Action = ActorModelAction<Message, SpuriousWake, ()>;

/// No scenario comes near this. An actor that does has no end of states, so no search would end.
const MAX_IN_FLIGHT: usize = 4 * MAX_PRODUCERS;

/// One message, at the moment of its send or its delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Event {
    pub from: Who,
    pub to: Who,
    pub message: Message,
    pub is_delivery: bool,
}

impl Event {
    fn new(envelope: Envelope<&Message>, is_delivery: bool) -> Self {
        let Envelope { src, dst, msg } = envelope;
        Self { from: src.into(), to: dst.into(), message: *msg, is_delivery }
    }
}

#[derive(Clone)]
pub(crate) struct System {
    pub scenario: &'static Scenario,
    pub fault: Option<String>,
    pub plan: Arc<Plan>,
    pub actors: Actors,
}

pub(crate) fn breach(state: &State) -> Option<Breach> {
    state.history.breach(state.network.len() == 0)
}

/// stateright takes properties as function pointers, so each needs a function of its own.
macro_rules! for_each_index {
    ($function:ident: $($index:literal)*) => {
        [$($function::<$index> as fn(&Actors, &State) -> bool),*]
    };
}

fn holds<const INDEX: usize>(_: &Actors, state: &State) -> bool {
    breach(state).is_none_or(|breach| breach.0 as usize != INDEX)
}

fn reached<const INDEX: u32>(_: &Actors, state: &State) -> bool {
    state.history.outcomes.contains(INDEX)
}

impl System {
    pub fn new(
        scenario: &'static Scenario,
        producers: usize,
        fault: Option<&str>,
    ) -> Result<Self, Error> {
        let (plan, flaw) = (Arc::new(scenario.plan(producers)?), flaw_named(fault)?);
        let cast = [Who::Core, Who::Owner, Who::Platform];
        let cast = cast.into_iter().chain(plan.producers().map(Who::Producer));
        let mut actors = ActorModel::new((), Monitor::new(&plan))
            .actors(cast.map(|who| Role { who, plan: Arc::clone(&plan), flaw }))
            .init_network(Network::new_unordered_nonduplicating([]))
            .record_msg_in(|(), monitor, it| Some(monitor.after_delivery(it.src.into(), *it.msg)))
            .record_msg_out(|(), monitor, it| {
                Some(monitor.after_send(it.src.into(), it.dst.into(), *it.msg))
            });
        let always: [_; Property::ALL.len()] = for_each_index!(holds: 0 1 2 3 4 5 6 7 8 9);
        for (property, holds) in Property::ALL.iter().zip(always) {
            actors = actors.property(Expectation::Always, property.name(), holds);
        }
        let sometimes: [_; Outcome::ALL.len()] =
            for_each_index!(reached: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);
        for outcome in scenario.required(producers) {
            let reached = sometimes[outcome as usize];
            actors = actors.property(Expectation::Sometimes, outcome.name(), reached);
        }
        Ok(Self { scenario, fault: fault.map(str::to_owned), plan, actors })
    }

    pub fn producers(&self) -> usize {
        self.plan.jobs.len()
    }

    /// The same scenario and fault with another number of producers, which must be in range.
    pub fn resized(&self, producers: usize) -> Self {
        Self::new(self.scenario, producers, self.fault.as_deref()).expect("the size is in range")
    }

    pub fn without_fault(&self) -> Self {
        Self::new(self.scenario, self.producers(), None).expect("only the fault differs")
    }

    /// The first state, in which every producer has been called back.
    pub fn start(&self) -> State {
        self.settle(self.actors.init_states().remove(0), &mut |_, _, _| ())
    }

    /// What can happen next, in a fixed order. A broken property ends a run.
    pub fn actions(&self, state: &State) -> Vec<Action> {
        let mut actions = Vec::new();
        if breach(state).is_none() {
            self.actors.actions(state, &mut actions);
        }
        actions.retain(|action| match action {
            Action::Deliver { dst, msg, .. } => state.actor_states[usize::from(*dst)].takes(*msg),
            _ => true,
        });
        actions
    }

    /// Takes one of [`Self::actions`], and delivers the prompt messages that follow from it.
    pub fn step(&self, state: &State, action: &Action) -> State {
        self.settle(self.deliver(state, action), &mut |_, _, _| ())
    }

    /// The state after a path from the start.
    pub fn run(&self, path: &[Action]) -> State {
        path.iter().fold(self.start(), |state, action| self.step(&state, action))
    }

    /// The sends and deliveries within one [`Self::step`].
    pub fn events(&self, state: &State, action: &Action) -> Vec<Event> {
        let next = self.deliver(state, action);
        let mut events = events_between(state, action, &next);
        self.settle(next, &mut |before, action, after| {
            events.extend(events_between(before, action, after));
        });
        events
    }

    fn deliver(&self, state: &State, action: &Action) -> State {
        assert!(state.network.len() <= MAX_IN_FLIGHT, "an actor keeps sending: {action:?}");
        self.actors.next_state(state, action.clone()).expect("the action is enabled")
    }

    fn settle(&self, mut state: State, see: &mut dyn FnMut(&State, &Action, &State)) -> State {
        while let Some(action) = prompt_delivery(&state) {
            let next = self.deliver(&state, &action);
            see(&state, &action, &next);
            state = next;
        }
        state
    }
}

fn prompt_delivery(state: &State) -> Option<Action> {
    let prompt = state
        .network
        .iter_deliverable()
        .filter(|it| it.msg.is_prompt() && state.actor_states[usize::from(it.dst)].takes(*it.msg));
    prompt.map(|it| Action::Deliver { src: it.src, dst: it.dst, msg: *it.msg }).min()
}

/// The delivery, and then whatever is new in the network.
fn events_between(before: &State, action: &Action, after: &State) -> Vec<Event> {
    let mut sent: Vec<_> = in_flight(after);
    let mut old: Vec<_> = in_flight(before);
    let mut events = Vec::new();
    if let Action::Deliver { src, dst, msg } = action {
        let delivered = Envelope { src: *src, dst: *dst, msg };
        remove_one(&mut old, delivered);
        events.push(Event::new(delivered, true));
    }
    old.into_iter().for_each(|envelope| remove_one(&mut sent, envelope));
    sent.sort();
    events.extend(sent.into_iter().map(|envelope| Event::new(envelope, false)));
    events
}

/// Each copy of each message that is on its way.
pub(crate) fn in_flight(state: &State) -> Vec<Envelope<&Message>> {
    let Network::UnorderedNonDuplicating(counts) = &state.network else {
        unreachable!("the network counts its messages")
    };
    let copies = counts.iter().flat_map(|(envelope, count)| std::iter::repeat_n(envelope, *count));
    copies.map(|it| Envelope { src: it.src, dst: it.dst, msg: &it.msg }).collect()
}

fn remove_one<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if let Some(place) = list.iter().position(|other| *other == item) {
        list.swap_remove(place);
    }
}
