//! One step of a thread's script, suspended at each operation.

use std::cell::{Cell, RefCell};
use std::mem;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;

use super::context::{Context, Mode, Next, Taken};
use super::panics::outside_panic;
use crate::fiber::Fiber;
use crate::model::{Event, Flow, Halt, Program, Settings};
use crate::op::{Op, line};

/// Where a step has got to.
pub(crate) enum Progress {
    Op(Next),
    Returned(Flow),
    /// Its last event says why.
    Halted,
}

/// All that the coroutine uses. It owns none of it, so that stopping it for good leaks none.
struct Frame {
    context: Context,
    program: RefCell<Option<Box<dyn Program>>>,
    flow: Cell<Option<Flow>>,
}

pub(crate) struct StepRun {
    fiber: Option<Fiber<Option<u64>, Option<Next>>>,
    frame: Rc<Frame>,
}

impl StepRun {
    /// The next step of `program`. Its code starts at the first [`resume`](Self::resume).
    pub fn new(settings: &Arc<Settings>, mut program: Box<dyn Program>, mode: Mode) -> Self {
        let needs_start = settings.has_user_code && mode != Mode::Replaying;
        let start = needs_start.then(|| program.duplicate());
        let context =
            Context { settings: settings.clone(), mode: Some(mode), start, ..Context::default() };
        let mut code = NonNull::from(program.as_mut());
        // SAFETY: the frame keeps the program where it is, and touches it only once the step has
        // returned.
        Self::start(context, Some(program), move || unsafe { code.as_mut() }.step())
    }

    /// Runs `code` as if it were a step, and stops it for good at its first operation.
    pub fn until_first_op(settings: Arc<Settings>, code: impl FnOnce() + 'static) {
        let context = Context { settings, mode: Some(Mode::Replaying), ..Context::default() };
        let step = || {
            code();
            Flow::Done
        };
        Self::start(context, None, step).resume(0);
    }

    fn start(
        context: Context,
        program: Option<Box<dyn Program>>,
        step: impl FnOnce() -> Flow + 'static,
    ) -> Self {
        let frame = Rc::new(Frame { context, program: program.into(), flow: Cell::new(None) });
        let pointer = NonNull::from(&*frame);
        let fiber = Fiber::new(move |yielder, _| {
            // SAFETY: the frame outlives the fiber.
            let Frame { context, flow, .. } = unsafe { pointer.as_ref() };
            context.yielder.set(Some(yielder.into()));
            let audited = || {
                let flow = step();
                context.audit();
                flow
            };
            match context.catch(audited) {
                Ok(returned) => flow.set(Some(returned)),
                Err(Some(panic)) => context.emit(Event::Halt(panic.into())),
                Err(None) => {}
            }
        });
        Self { fiber: Some(fiber), frame }
    }

    /// Gives the result of the last operation, and runs the code up to its next.
    pub fn resume(&mut self, result: u64) -> Progress {
        let fiber = self.fiber.as_mut().expect("it is there until the drop");
        match (self.frame.context.enter(|| fiber.resume(Some(result))), self.frame.flow.get()) {
            (Some(Some(next)), _) => Progress::Op(next),
            (None, Some(flow)) => Progress::Returned(flow),
            _ => Progress::Halted,
        }
    }

    /// What has happened since the last call.
    pub fn take_events(&mut self) -> Vec<Event> {
        self.frame.context.events.take()
    }

    /// Whether the step has made no operation.
    pub fn is_silent(&self) -> bool {
        self.frame.context.position() == 0
    }

    /// The line of the panic that halted it, if one did.
    pub fn panicked_at(&self) -> Option<corogate_trace::Location> {
        self.frame.context.panicked_at.borrow().clone()
    }

    /// The program, once its step has returned.
    pub fn take_program(&mut self) -> Box<dyn Program> {
        assert!(self.frame.flow.get().is_some(), "the step still uses it");
        self.frame.program.take().expect("it is taken once")
    }
}

impl Drop for StepRun {
    fn drop(&mut self) {
        let (context, mut fiber) = (&self.frame.context, self.fiber.take().expect("dropped once"));
        if context.settings.has_user_code {
            // Unwinding would run the user's destructors on values that no execution has.
            // SAFETY: only the stopped code could reach its stack, since a thread under test may
            // share nothing but modelled locations.
            return unsafe { fiber.discard() };
        }
        context.is_abandoned.set(true);
        while fiber.is_suspended() {
            context.enter(|| fiber.resume(None));
        }
        mem::drop(fiber);
    }
}

/// How a step went on given results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Replayed {
    /// It made every operation, and returned.
    Returned,
    /// It made every operation, and then asked for this one.
    WentOn(Op),
    /// After this many operations it did something else, returned or halted.
    Strayed(usize),
}

/// Runs the next step of `program` apart from any engine, expecting the operations of `script`.
pub(crate) fn replay_step<'a>(
    settings: &Arc<Settings>,
    program: &dyn Program,
    script: impl IntoIterator<Item = &'a Taken> + Send,
) -> Replayed {
    outside_panic(|| follow_script(settings, program, script))
}

fn follow_script<'a>(
    settings: &Arc<Settings>,
    program: &dyn Program,
    script: impl IntoIterator<Item = &'a Taken>,
) -> Replayed {
    let mut run = StepRun::new(settings, program.duplicate(), Mode::Replaying);
    let (mut progress, mut made) = (run.resume(0), 0);
    for (expected, result) in script {
        if !matches!(&progress, Progress::Op(next) if next.op == *expected) {
            return Replayed::Strayed(made);
        }
        (progress, made) = (run.resume(*result), made + 1);
    }
    match progress {
        Progress::Op(next) => Replayed::WentOn(next.op),
        Progress::Returned(_) => Replayed::Returned,
        Progress::Halted => Replayed::Strayed(made),
    }
}

pub(crate) fn not_deterministic(near: Option<&Op>) -> Halt {
    let place = near.map_or_else(String::new, |op| format!(" near {}", line(op.source)));
    Halt::Unsearchable(format!(
        "the code is not deterministic: given the same results from its atomics, a thread did \
         something else{place}. It may use a clock, a random number, or state outside the model"
    ))
}
