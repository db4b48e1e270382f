//! The names of the protocol's properties; `docs/protocol.md` defines them.

use corogate_core::Error;
use corogate_engine::runtime::fail;

pub const NO_LOST_WAKE: &str = "no-lost-wake";
pub const ONE_DOORBELL: &str = "one-doorbell";
pub const CLOSE_IS_EXACT: &str = "close-is-exact";
pub const PIN_HOLDS_CLOSE: &str = "pin-holds-close";
pub const NO_TOUCH_AFTER_RELEASE: &str = "no-touch-after-release";
pub const STALE_IS_HARMLESS: &str = "stale-is-harmless";
pub const ONE_OUTCOME: &str = "one-outcome";
pub const DESTROY_ONCE: &str = "destroy-once";
pub const HANDLE_FREE_CLOSE: &str = "handle-free-close";
pub const UNBIND_LAST: &str = "unbind-last";
pub const NO_FALSE_REFUSAL: &str = "no-false-refusal";
pub const REFUSAL_IS_PURE: &str = "refusal-is-pure";
pub const POSTED_IS_DELIVERED: &str = "posted-is-delivered";
pub const OWNER_MAKES_PROGRESS: &str = "owner-makes-progress";
/// The core does what the reference spec does, in a way that no other property names.
pub const MATCHES_SPEC: &str = "matches-spec";

/// The value of a legal call, which must not have been refused.
pub fn must<T>(result: Result<T, Error>) -> T {
    result.unwrap_or_else(|error| fail(NO_FALSE_REFUSAL, error))
}
