//! The faults that can be planted in an actor.

use crate::Error;

/// Which line of an actor goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "its `Fault` describes each")]
pub enum Flaw {
    JoinSkipsDoorbellTail,
    JoinSkipsUnadmitted,
    DoorbellNotRetained,
    RequestBeforePost,
    RetryDestroysAgain,
    DoubleDoorbell,
    QuiesceIgnoresPin,
    CancelOverwritesPost,
    GenerationUnchecked,
    StaleDestroyAccepted,
}

impl Flaw {
    /// How the actors plant it, and where it shows.
    pub fn fault(self) -> &'static Fault {
        FAULTS.iter().find(|fault| fault.flaw == self).expect("each flaw is listed")
    }

    /// What a trace says at a step that the flaw changes.
    pub(crate) fn remark(self) -> &'static str {
        match self {
            Self::JoinSkipsDoorbellTail => "takes the join for the end of every ring",
            Self::JoinSkipsUnadmitted => "does not wait for a running callback",
            Self::DoorbellNotRetained => "the platform forgets the ring",
            Self::RequestBeforePost => "has the request before the post",
            Self::RetryDestroysAgain => "starts again from the destroy",
            Self::DoubleDoorbell => "goes on to ring all the same",
            Self::QuiesceIgnoresPin => "goes on to drop the producer's pin",
            Self::CancelOverwritesPost => "takes the lost close for a cancellation",
            Self::GenerationUnchecked => "reaches the newer wait in that slot",
            Self::StaleDestroyAccepted => "has a repeated `destroyed` accepted",
        }
    }
}

/// A known way to get the protocol wrong.
#[derive(Debug)]
pub struct Fault {
    /// Such as `doorbell-not-retained`.
    pub name: &'static str,
    /// What the faulty actor does.
    pub description: &'static str,
    /// The scenario that shows it.
    pub scenario: &'static str,
    /// The fewest producers that show it.
    pub producers: usize,
    /// The property that it breaks.
    pub property: &'static str,
    flaw: Flaw,
}

/// Every fault that these models can plant.
pub fn faults() -> &'static [Fault] {
    &FAULTS
}

pub(crate) fn flaw_named(name: Option<&str>) -> Result<Option<Flaw>, Error> {
    let find = |name: &str| {
        let fault = FAULTS.iter().find(|fault| fault.name == name);
        fault.map(|fault| fault.flaw).ok_or_else(|| Error::UnknownFault {
            name: name.to_owned(),
            known: FAULTS.iter().map(|it| it.name).collect(),
        })
    };
    name.map(find).transpose()
}

static FAULTS: [Fault; 10] = [
    Fault {
        name: "join-skips-doorbell-tail",
        description: "The owner frees the doorbell without waiting for admitted producers.",
        scenario: "post-vs-sleep",
        producers: 1,
        property: "no-touch-after-release",
        flaw: Flaw::JoinSkipsDoorbellTail,
    },
    Fault {
        name: "join-skips-unadmitted",
        description: "The platform answers the join while a callback is still running.",
        scenario: "late-join",
        producers: 1,
        property: "no-touch-after-release",
        flaw: Flaw::JoinSkipsUnadmitted,
    },
    Fault {
        name: "doorbell-not-retained",
        description: "The platform forgets a ring that finds nobody blocked.",
        scenario: "post-vs-sleep",
        producers: 1,
        property: "no-lost-wake",
        flaw: Flaw::DoorbellNotRetained,
    },
    Fault {
        name: "request-before-post",
        description: "A producer requests first and posts afterwards.",
        scenario: "post-vs-sleep",
        producers: 1,
        property: "no-lost-wake",
        flaw: Flaw::RequestBeforePost,
    },
    Fault {
        name: "retry-destroys-again",
        description: "When a requester holds up the close, the owner starts again from the destroy.",
        scenario: "stale-destroy",
        producers: 1,
        property: "destroy-once",
        flaw: Flaw::RetryDestroysAgain,
    },
    Fault {
        name: "double-doorbell",
        description: "A producer that found idle armed rings, even if another's request came first.",
        scenario: "post-vs-sleep",
        producers: 2,
        property: "one-doorbell",
        flaw: Flaw::DoubleDoorbell,
    },
    Fault {
        name: "quiesce-ignores-pin",
        description: "The owner drops a producer's pin to get its close through.",
        scenario: "producer-pinning",
        producers: 1,
        property: "pin-holds-close",
        flaw: Flaw::QuiesceIgnoresPin,
    },
    Fault {
        name: "cancel-overwrites-post",
        description: "The owner reports a wait as cancelled although its close lost to a post.",
        scenario: "post-vs-close",
        producers: 1,
        property: "one-outcome",
        flaw: Flaw::CancelOverwritesPost,
    },
    Fault {
        name: "generation-unchecked",
        description: "The model of the core finds a post's wait by its slot alone.",
        scenario: "post-vs-close",
        producers: 1,
        property: "stale-is-harmless",
        flaw: Flaw::GenerationUnchecked,
    },
    Fault {
        name: "stale-destroy-accepted",
        description: "The model of the core commits a `destroyed` that is repeated during the close.",
        scenario: "stale-destroy",
        producers: 1,
        property: "destroy-once",
        flaw: Flaw::StaleDestroyAccepted,
    },
];
