//! The steps from the seal on: the strong join, the confirm, and the shutdown of what is left.

use super::{Adapter, Dispatcher, Exit, Stage, Status};
use crate::backend::{Backend, Progress};
use crate::error::{Error, Race};
use crate::executor::{Home, Phase};
use crate::source::Source;

impl<H: Home, S: Source> Dispatcher<H, S> {
    pub(super) fn close_step(
        &mut self,
        adapter: &mut impl Adapter<H, S>,
        backend: &impl Backend,
    ) -> Status {
        let next = match self.stage {
            Stage::Join => match backend.join() {
                Progress::Now => Ok(Stage::Confirm),
                Progress::Later => return Status::Joining,
            },
            Stage::Confirm => self.confirm(adapter),
            Stage::Pause => return self.pause(backend),
            Stage::Release => Ok(self.release(backend)),
            Stage::BeginShutdown => self.executor.begin_shutdown().map(|()| Stage::Cancel),
            Stage::Cancel => self.next_cancel(),
            Stage::FinishShutdown => self.executor.finish_shutdown().map(|()| Stage::RetireWaits),
            Stage::RetireWaits => self.retire_wait(adapter),
            _ => {
                self.executor.set_closing(false);
                return Status::Done(self.exit.unwrap_or(Exit::Stopped));
            }
        };
        self.advance(next)
    }

    /// A confirm asks `is_joined` first and loses without a change, so it is also the join's poll.
    fn confirm(&mut self, adapter: &mut impl Adapter<H, S>) -> Result<Stage, Error> {
        if self.executor.phase() == Phase::Closing {
            let joined = self.executor.confirm_close()? != Race::Lost;
            return Ok(if joined { self.confirmed() } else { Stage::Pause });
        }
        let Race::Won(end) = self.executor.confirm_terminal()? else { return Ok(Stage::Pause) };
        adapter.task_ended(end);
        self.end_with(end);
        Ok(self.confirmed())
    }

    fn confirmed(&mut self) -> Stage {
        self.executor.set_closing(true);
        Stage::Release
    }

    fn pause(&mut self, backend: &impl Backend) -> Status {
        self.stage = Stage::Confirm;
        match backend.pause() {
            Progress::Now => Status::Busy,
            Progress::Later => Status::Joining,
        }
    }

    fn release(&self, backend: &impl Backend) -> Stage {
        backend.release();
        match self.executor.phase() {
            Phase::Closed => Stage::BeginShutdown,
            _ => Stage::RetireWaits,
        }
    }

    fn next_cancel(&mut self) -> Result<Stage, Error> {
        Ok(self.executor.next_cancel()?.map_or(Stage::FinishShutdown, |_| Stage::Act))
    }

    /// Waits go last, so that a cancelled frame can still read and retire its own.
    fn retire_wait(&mut self, adapter: &mut impl Adapter<H, S>) -> Result<Stage, Error> {
        self.report_abandoned(adapter);
        let Some(wait) = self.executor.waits().next() else { return Ok(Stage::Done) };
        adapter.wait_ended(wait, self.executor.wait_finish(wait)?);
        Ok(Stage::RetireWaits)
    }
}
