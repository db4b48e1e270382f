//! The properties that are about what a file asks for.

use corogate_harness::scripted::EVERY_THREAD_ENDS;

pub(super) const EXPECTED_RESULT: &str = "expected-result";
pub(super) const FORBIDDEN_OUTCOME: &str = "forbidden-outcome";

/// Whether a property is about what a file asks for, and not about the protocol.
pub fn is_own_property(property: &str) -> bool {
    [EXPECTED_RESULT, FORBIDDEN_OUTCOME, EVERY_THREAD_ENDS].contains(&property)
}
