//! The scenarios.

use corogate_seq::lang::Kind::{Frame, Wait};

use crate::Error;
use crate::monitor::{Outcome, Property};
use crate::plan::{Job, MAX_PRODUCERS, Plan, TaskStep};

/// How many producers each profile runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Producers {
    /// For a check after each edit.
    pub quick: usize,
    /// For each commit.
    pub ci: usize,
    /// For a nightly run.
    pub deep: usize,
}

/// A family of actor models, one for each number of producers.
#[derive(Debug)]
pub struct Scenario {
    /// Such as `post-vs-sleep`.
    pub name: &'static str,
    /// One sentence.
    pub description: &'static str,
    /// The default sizes.
    pub producers: Producers,
    properties: &'static [Property],
    /// Each with the fewest producers that can reach it.
    outcomes: &'static [(Outcome, usize)],
    plan: fn(u32) -> Plan,
}

impl Scenario {
    /// The properties that this scenario puts at risk. The others are checked too.
    pub fn properties(&self) -> Vec<&'static str> {
        self.properties.iter().map(|property| property.name()).collect()
    }

    /// The outcomes that a check with this many producers must reach.
    pub fn outcomes(&self, producers: usize) -> Vec<&'static str> {
        self.required(producers).map(Outcome::name).collect()
    }

    pub(crate) fn required(&self, producers: usize) -> impl Iterator<Item = Outcome> + use<> {
        self.outcomes.iter().filter(move |row| row.1 <= producers).map(|row| row.0)
    }

    pub(crate) fn plan(&self, producers: usize) -> Result<Plan, Error> {
        if !(1..=MAX_PRODUCERS).contains(&producers) {
            return Err(Error::Producers(producers));
        }
        Ok((self.plan)(producers as u32))
    }

    pub(crate) fn named(name: &str) -> Result<&'static Self, Error> {
        let found = scenarios().iter().find(|scenario| scenario.name == name);
        found.ok_or_else(|| Error::UnknownScenario {
            name: name.to_owned(),
            known: scenarios().iter().map(|it| it.name).collect(),
        })
    }
}

/// Every scenario.
pub fn scenarios() -> &'static [Scenario] {
    &SCENARIOS
}

fn a_wait_each(producers: u32) -> Vec<Job> {
    (1..=producers).map(|number| Job::Notify(Wait.name(number), number as u8)).collect()
}

static SCENARIOS: [Scenario; 6] = {
    use Outcome::*;
    use Property::*;
    [
        Scenario {
            name: "request-vs-terminal-close",
            description: "Producers request while the last task ends and the gate is sealed.",
            producers: Producers { quick: 8, ci: 16, deep: 16 },
            properties: &[CloseIsExact, DestroyOnce, HandleFreeClose, NoFalseRefusal],
            outcomes: &[
                (RequestBeforeLastDestroyed, 1),
                (RequestCoalesced, 2),
                (RequestClosedDuringJoin, 1),
                (RequestAfterConfirm, 1),
            ],
            plan: |producers| Plan {
                jobs: vec![Job::Request; producers as usize],
                task: vec![TaskStep::Return],
                ..Plan::default()
            },
        },
        Scenario {
            name: "stale-destroy",
            description: "The platform answers each destroy twice, and a frame's address is reused.",
            producers: Producers { quick: 4, ci: 8, deep: 16 },
            properties: &[DestroyOnce, HandleFreeClose, NoFalseRefusal],
            outcomes: &[
                (RepeatDuringLaterDestroy, 1),
                (RepeatDuringJoin, 1),
                (RepeatAfterConfirm, 1),
                (ConfirmFindsProducer, 1),
            ],
            plan: |producers| Plan {
                jobs: vec![Job::PinnedRequest; producers as usize],
                task: vec![
                    TaskStep::Await(None),
                    TaskStep::Return,
                    TaskStep::Await(Some(Frame.name(2))),
                    TaskStep::Return,
                    TaskStep::Return,
                ],
                repeats_destroyed: true,
                ..Plan::default()
            },
        },
        Scenario {
            name: "producer-pinning",
            description: "Producers stay inside the gate while it is closed, and its slot is reused.",
            producers: Producers { quick: 6, ci: 12, deep: 16 },
            properties: &[PinHoldsClose, CloseIsExact, StaleIsHarmless, NoFalseRefusal],
            outcomes: &[
                (ConfirmFindsProducer, 1),
                (PinRefused, 1),
                (RequestClosedDuringJoin, 1),
                (RequestStale, 1),
                (JoinAnsweredAfterConfirm, 1),
            ],
            plan: |producers| Plan {
                jobs: vec![Job::PinnedRequest; producers as usize],
                task: vec![TaskStep::Return],
                reuses_gate: true,
                repeats_joined: true,
                ..Plan::default()
            },
        },
        Scenario {
            name: "post-vs-sleep",
            description: "Producers notify a wait each while the owner goes to sleep, wakes and closes.",
            producers: Producers { quick: 3, ci: 4, deep: 5 },
            properties: &[NoLostWake, OneDoorbell, NoTouchAfterRelease, PinHoldsClose, OneOutcome],
            outcomes: &[
                (PostKeepsOwnerAwake, 1),
                (RingBeforeBlock, 1),
                (RingEndsBlock, 1),
                (RingDuringJoin, 1),
                (PostDuplicate, 1),
                (RequestCoalesced, 2),
            ],
            plan: |producers| Plan {
                jobs: a_wait_each(producers),
                task: (1..=producers)
                    .map(|wait| TaskStep::Park(Wait.name(wait)))
                    .chain([TaskStep::Return])
                    .collect(),
                waits: producers,
                spurious_wake: true,
                repeats_callback: true,
                ..Plan::default()
            },
        },
        Scenario {
            name: "post-vs-close",
            description: "Producers notify a wait that its task cancels, and one that it leaves open.",
            producers: Producers { quick: 4, ci: 7, deep: 9 },
            properties: &[OneOutcome, StaleIsHarmless, CloseIsExact, NoFalseRefusal],
            outcomes: &[
                (PostBeatsWaitClose, 1),
                (CancelWins, 1),
                (PostClosed, 1),
                (PostStale, 1),
                (PostDuplicate, 1),
                (SealBetweenPostAndRequest, 1),
                (OpenWaitCancelled, 1),
                (OpenWaitCompleted, 2),
            ],
            plan: |producers| Plan {
                jobs: (0..producers)
                    .map(|index| Job::Notify(Wait.name(1 + index % 2), 1 + index as u8))
                    .collect(),
                task: vec![TaskStep::Cancel(Wait.name(1)), TaskStep::OpenWait, TaskStep::Return],
                waits: 2,
                repeats_callback: true,
                ..Plan::default()
            },
        },
        Scenario {
            name: "late-join",
            description: "The join is answered later, on a fresh stack, and then the storage is freed.",
            producers: Producers { quick: 4, ci: 5, deep: 6 },
            properties: &[NoTouchAfterRelease, HandleFreeClose, OneOutcome, NoFalseRefusal],
            outcomes: &[
                (JoinFindsCallback, 1),
                (JoinAnsweredAfterConfirm, 1),
                (SealBetweenPostAndRequest, 1),
                (OpenWaitCancelled, 1),
                (OpenWaitCompleted, 1),
            ],
            plan: |producers| Plan {
                jobs: a_wait_each(producers),
                task: vec![TaskStep::Return],
                waits: producers,
                frees_storage: true,
                repeats_joined: true,
                ..Plan::default()
            },
        },
    ]
};
