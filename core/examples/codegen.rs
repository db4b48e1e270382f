//! Gives two calls a symbol of their own, so that `checks.sh` can read their optimised code.

use corogate_core::{Error, Executor, Fixed, Inbox, Registry, Sleep};

type Profile = Fixed<2, 8, 8, 8>;
type Owner = Executor<(&'static Registry<Profile>, &'static Inbox<Profile>)>;

/// Must keep the commit's sequentially consistent compare-exchange.
#[unsafe(no_mangle)]
pub fn probe_prepare_sleep(executor: &mut Owner) -> Result<Sleep, Error> {
    executor.prepare_sleep()
}

/// Must be one atomic load and nothing that writes.
#[unsafe(no_mangle)]
pub fn probe_safepoint(executor: &Owner) -> bool {
    executor.is_requested()
}
