//! Why an ordering stays although no check breaks without it.

use crate::weakening::Weakening;

/// By the name of the weakening.
pub(super) const REASONS: &[(&str, &str)] = &[
    (
        "gate.commit-sleep:AcqRel",
        "The commit only saves a trip to the kernel: a request that it misses still rings. The \
         exchange writes what it read, and SeqCst is the form least likely to be optimised into a \
         load. It runs once for each sleep.",
    ),
    (
        "gate.commit-sleep:failure:Acquire",
        "A commit that loses is followed by an acknowledge, which does the ordering. It stays to \
         match the success ordering, which already decides the instruction.",
    ),
    (
        "registry.pop:Relaxed",
        "The load or failed exchange before it has acquired the same push, as the top cannot come \
         back once its slot was taken. It stays so that taking a slot does not rest on that.",
    ),
    (
        "event.reset:Acquire",
        "The next `event.take` releases before the owner can block again. It stays so that every \
         access to the flag is alike, and costs little beside the block that it follows.",
    ),
    (
        "wfi.check:Relaxed",
        "`wfi.reset` follows and acquires the same ring. It stays so that every read of the flag \
         pairs with the ring, at the price of one barrier for each sleep.",
    ),
    (
        "guard.enter:Relaxed",
        "`guard.leave` already orders the call before the close. This keeps the call after the \
         entry; RC11 has no load buffering, so no search shows one that starts early.",
    ),
];

pub fn reason_for(weakening: &Weakening) -> Option<&'static str> {
    let name = weakening.to_string();
    REASONS.iter().find(|(known, _)| *known == name).map(|(_, reason)| *reason)
}
