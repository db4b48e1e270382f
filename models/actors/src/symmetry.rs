//! Producers with the same job are interchangeable, so a search needs only one order of them.

use std::sync::Arc;

use stateright::actor::{Envelope, Id, Network};

use crate::actors::{Producer, RoleState};
use crate::message::{Message, Who};
use crate::model::{State, in_flight};

/// All that a state holds about one producer. Producers never address each other and no message
/// names one, so two with equal keys can swap places without changing the state.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ProducerKey {
    producer: Producer,
    in_monitor: [bool; 4],
    /// Each with its peer, and whether the producer sent it.
    messages: Vec<(Message, Who, bool)>,
}

/// The same state with its producers in the order of their keys. Two states get the same one
/// exactly if they differ only in the numbers of their producers.
pub(crate) fn representative(state: &State) -> State {
    let mut renamed = state.clone();
    let sets = renamed.history.sets_of_producers();
    let envelopes = in_flight(state);
    let key = |(index, role): (usize, &Arc<RoleState>)| {
        let id = Id::from(index);
        let (Who::Producer(number), RoleState::Producer(producer)) = (id.into(), &**role) else {
            return None;
        };
        let own = envelopes.iter().filter(|it| it.src == id || it.dst == id);
        let mut messages: Vec<_> = own
            .map(|it| {
                (*it.msg, Who::from(if it.src == id { it.dst } else { it.src }), it.src == id)
            })
            .collect();
        messages.sort_unstable();
        let in_monitor = sets.each_ref().map(|set| set.contains(number));
        Some((ProducerKey { producer: *producer, in_monitor, messages }, number))
    };
    let mut order: Vec<_> = state.actor_states.iter().enumerate().filter_map(key).collect();
    order.sort_unstable();

    let index = |number| usize::from(Id::from(Who::Producer(number)));
    let mut new_numbers = vec![0; order.len() + 1];
    for (new, (_, old)) in (1..).zip(order) {
        new_numbers[old as usize] = new;
        renamed.actor_states[index(new)] = Arc::clone(&state.actor_states[index(old)]);
    }
    for set in sets {
        *set = set.iter().map(|old| new_numbers[old as usize]).collect();
    }
    let rename = |id: Id| match id.into() {
        Who::Producer(old) => Who::Producer(new_numbers[old as usize]).into(),
        _ => id,
    };
    renamed.network = Network::new_unordered_nonduplicating(envelopes.iter().map(|it| Envelope {
        src: rename(it.src),
        dst: rename(it.dst),
        msg: *it.msg,
    }));
    renamed
}
