//! Why an ordering stays although no check breaks without it.

use super::Weakening;

/// By the name of the weakening.
pub(super) const REASONS: &[(&str, &str)] = &[
    (
        "gate.commit-sleep:AcqRel",
        "The exchange writes what it read, and SeqCst keeps an optimiser from making it a load, \
         which could be stale. It also orders the commit with a port's own SeqCst accesses, which \
         loom cannot tell from AcqRel. It runs once for each sleep.",
    ),
    (
        "gate.commit-sleep:failure:Acquire",
        "A commit that loses is followed by an acknowledge, which does the ordering. It only \
         matches the success ordering, so that the exchange is SeqCst whichever way it goes.",
    ),
    (
        "registry.pop:Relaxed",
        "The load or failed exchange before it has acquired the same push, as the top cannot come \
         back once its slot was taken. It stays so that taking a slot does not rest on that.",
    ),
    (
        "event.reset:Acquire",
        "The next `event.take` releases before the owner can block again. It stays so that every \
         access to the flag is alike, and it follows a system call.",
    ),
    (
        "wfi.check:Relaxed",
        "`wfi.reset` follows and acquires the same ring. It stays so that no processor moves the \
         sleep or the unmask above the look, since a port's calls need only be compiler barriers.",
    ),
    (
        "guard.enter:Relaxed",
        "It keeps the system call after the entry. loom runs each thread in program order, so it \
         cannot show a call that starts early.",
    ),
];

pub(crate) fn reason_for(weakening: &Weakening) -> Option<&'static str> {
    let name = weakening.to_string();
    REASONS.iter().find(|(known, _)| *known == name).map(|(_, reason)| *reason)
}
