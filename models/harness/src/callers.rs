//! What producers, the platform and the adapter do between the checks and the core. A fault
//! overrides one of these; the defaults are the protocol.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use corogate_core::backend::{Progress, SystemError};
use corogate_core::{
    Action, Dispatcher, Error, Executor, Frame, Notified, Post, Registry, Resumed, Step, TaskId,
    WaitHandle,
};

use crate::fixture::{Home, Tables};
use crate::{Fixture, Gate, Sources, Wait};

/// The owner's half of the core. To the checks, all of it is the core's state.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Core {
    pub(crate) dispatcher: Dispatcher<Home, Sources>,
    /// A field that the shipped core does not have, for a model of one that does.
    pub extra: Option<(TaskId, Frame)>,
}

impl Core {
    pub fn registry(&self) -> &Registry<Tables> {
        &self.home().0.registry
    }
}

impl Deref for Core {
    type Target = Executor<Home, Sources>;

    fn deref(&self) -> &Executor<Home, Sources> {
        self.dispatcher.executor()
    }
}

impl DerefMut for Core {
    fn deref_mut(&mut self) -> &mut Executor<Home, Sources> {
        self.dispatcher.executor_mut()
    }
}

pub trait Callers: Send + Sync {
    fn post(&self, fixture: &Fixture, wait: WaitHandle, value: u64) -> Post {
        fixture.inbox.post(wait, value)
    }

    fn notify(&self, fixture: &Fixture, wait: Wait, value: u64, gate: Gate) -> Notified {
        fixture.notify_in_order(wait, value, gate)
    }

    fn wait(
        &self,
        wait: &dyn Fn() -> Result<Progress, SystemError>,
    ) -> Result<Progress, SystemError> {
        wait()
    }

    fn wait_for(&self, fixture: &Fixture, timeout: Duration) -> Result<Progress, SystemError> {
        fixture.backend.wait_for(timeout)
    }

    fn join_callers(&self, fixture: &Fixture) {
        fixture.join_callers();
    }

    /// The adapter's answer to a destroy action.
    fn destroy(&self, _core: &Core, destroy: &mut dyn FnMut()) {
        destroy();
    }

    fn next(&self, core: &mut Core) -> Result<Option<Action>, Error> {
        core.next_action()
    }

    fn resumed(&self, core: &mut Core, action: Action, why: Resumed) -> Result<Step, Error> {
        core.resumed(action, why)
    }

    fn destroyed(&self, core: &mut Core, action: Action) -> Result<Step, Error> {
        core.destroyed(action)
    }
}

/// Everybody keeps to the protocol.
pub struct Sound;

impl Callers for Sound {}
