//! One run of the closure, and the scheduler that drives it.

use std::any::Any;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};

use corogate_engine::fiber::Fiber;

use super::bound::{Bound, Retries};
use super::current::{Object, enter};
use super::fingerprint::fingerprint;
use super::graph::{EventId, Graph, LocationId, ThreadId};
use super::leaks::Leaks;
use super::op::{Guard, Op, Role, Site};
use super::panics::Panic;
use super::path::{Choice, Diverged, Path, Point, Postponing};
use super::refcount::RefCounts;
use super::search::Settings;
use super::seq_cst::SeqCstCheck;
use super::spurious::Spurious;
use super::threads::{Status, Thread};
use super::wait_loop::WaitLoops;

/// A run-out that needs this many steps is taken never to end.
pub const RUN_OUT_STEPS: usize = 100_000;

/// After this many events a run-out switches threads at any step, and not only at a yield.
const ORDERLY_EVENTS: EventId = 500;

/// The fences and plain accesses that an execution may have, though they count as no steps.
const MAX_OTHER_EVENTS: usize = 1 << 20;

/// Why an execution fails.
pub enum Failure {
    Panic(Panic),
    /// `first` is `None` if it is the making of the location.
    Race {
        first: Option<EventId>,
        second: EventId,
    },
    Deadlock,
    /// Threads still ran after `RUN_OUT_STEPS`. The run-out began at this event.
    Livelock {
        since: EventId,
    },
    Leak {
        what: &'static str,
        created: Site,
    },
    /// It passed `max_branches`.
    TooLong,
    /// It did not repeat what an earlier one did after the same choices.
    Diverged {
        expected: Option<Site>,
    },
    /// The program that hosts the search says so.
    Broken {
        property: &'static str,
        message: String,
        site: Site,
    },
    /// The test broke a rule of the interface.
    Misuse {
        message: &'static str,
        site: Site,
    },
}

/// What an execution has turned out to be. All but the first are run out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It follows the path, and extends it.
    Searching,
    DeadEnd,
    /// It finds out whether a loop is a wait loop, and the path is then run again.
    Probe,
    /// It has shown that the search must start again.
    Restart,
    Diverged,
}

pub struct Execution {
    /// Tells its objects from those that an earlier execution left in a static.
    pub(super) id: u32,
    pub graph: Graph,
    pub threads: Vec<Thread>,
    pub active: ThreadId,
    pub failure: Option<Failure>,
    /// Each `lazy_static!` that was used, by its address.
    pub statics: Vec<(usize, Rc<dyn Any>)>,
    pub path: Path,
    /// A thread never returned from the panic hook, so that `panic!` would now abort.
    pub is_stuck_in_hook: bool,
    pub(super) kind: Kind,
    pub settings: Settings,
    pub(super) is_exploring: bool,
    pub(super) may_explore: bool,
    pub(super) loops: WaitLoops,
    pub(super) refcounts: RefCounts,
    pub(super) leaks: Leaks,
    pub(super) retries: Retries,
    pub(super) spurious: Spurious,
    pub(super) bound: Bound,
    pub(super) seq_cst: SeqCstCheck,
    /// The alternatives of the node that is being made.
    pub(super) choices: Vec<Choice>,
    /// The fibers of new threads, until the scheduler takes them.
    pub(super) spawned: Vec<Fiber<(), ()>>,
    /// The threads of earlier executions, for the capacity of their buffers.
    pub(super) spare_threads: Vec<Thread>,
    pub(super) steps_left: usize,
    /// The events that it has in common with the last execution that followed the path.
    pub(super) repeated: EventId,
    run_out_since: EventId,
}

/// A search takes its ids in blocks, since another's comparison of the statics sees each change.
fn next_id(last: u32) -> u32 {
    const BLOCK: u32 = 1 << 12;
    static NEXT_BLOCK: AtomicU32 = AtomicU32::new(0);
    match last.wrapping_add(1) {
        next if next.is_multiple_of(BLOCK) => NEXT_BLOCK.fetch_add(BLOCK, Ordering::Relaxed),
        next => next,
    }
}

impl Execution {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            id: u32::MAX,
            graph: Graph::default(),
            threads: Vec::new(),
            active: 0,
            failure: None,
            statics: Vec::new(),
            path: Path::default(),
            is_stuck_in_hook: false,
            kind: Kind::Searching,
            settings,
            is_exploring: true,
            may_explore: true,
            loops: WaitLoops::default(),
            refcounts: RefCounts::default(),
            leaks: Leaks::default(),
            retries: Retries::default(),
            spurious: Spurious::default(),
            bound: Bound::default(),
            seq_cst: SeqCstCheck::default(),
            choices: Vec::new(),
            spawned: Vec::new(),
            spare_threads: Vec::new(),
            steps_left: 0,
            repeated: 0,
            run_out_since: 0,
        }
    }

    /// Runs the closure along the path. After a failure its threads stay suspended for good, since
    /// their destructors could only fail again.
    pub(super) fn run(&mut self, body: Rc<dyn Fn()>, fibers: &mut Vec<Fiber<(), ()>>) {
        self.reset();
        self.start_main(body);
        while self.failure.is_none() {
            fibers.append(&mut self.spawned);
            if let Some(thread) = self.next_thread() {
                self.active = thread;
                loop {
                    enter(self, || fibers[thread].resume(()));
                    if !self.continues_probe() {
                        break;
                    }
                }
                self.note_switch();
            } else if self.threads.iter().all(|thread| thread.status == Status::Finished) {
                self.finish();
                break;
            } else if self.kind == Kind::Searching {
                if !self.resumes_observed_loop() {
                    self.note_dead_end();
                    self.run_out(Kind::DeadEnd);
                }
            } else {
                self.failure = Some(Failure::Deadlock);
            }
        }
        self.graph.catch_up();
        if self.failure.is_some() {
            self.blame_unwinding();
            self.abandon(fibers);
        }
        fibers.clear();
    }

    fn reset(&mut self) {
        self.id = next_id(self.id);
        self.spare_threads.append(&mut self.threads);
        self.active = 0;
        self.failure = None;
        let repeated = self.path.rewind();
        let repeated = if self.kind == Kind::Diverged { 0 } else { repeated };
        let was_concluded = matches!(self.kind, Kind::Searching | Kind::DeadEnd);
        self.repeated = if was_concluded { repeated } else { repeated.min(self.repeated) };
        self.graph.rewind(repeated);
        self.bound.rewind(repeated);
        if repeated == 0 {
            self.graph.catch_up();
        }
        self.kind = Kind::Searching;
        self.is_exploring = !self.settings.waits_for_explore;
        self.may_explore = true;
        self.loops.reset();
        self.prepare_comparison();
        self.refcounts.reset();
        self.leaks.reset();
        self.spurious.reset();
        self.retries.made.clear();
        self.steps_left = self.settings.max_steps;
    }

    /// The next thread after the active one that can go on.
    fn next_thread(&self) -> Option<ThreadId> {
        let mut in_turn = (self.active + 1..self.threads.len()).chain(0..=self.active);
        in_turn.find(|&thread| self.is_enabled(thread))
    }

    fn finish(&mut self) {
        if self.kind == Kind::Searching && !self.path.is_exhausted() {
            self.kind = Kind::Diverged;
        }
        self.note_finish();
        let leak = self.refcounts.leak().or_else(|| self.leaks.first());
        self.failure = leak.map(|(what, created)| Failure::Leak { what, created });
    }

    /// Leaks all of the user's values, whose destructors would need the execution.
    fn abandon(&mut self, fibers: &mut Vec<Fiber<(), ()>>) {
        fibers.append(&mut self.spawned);
        std::mem::forget(std::mem::take(&mut self.statics));
        for thread in &mut self.threads {
            std::mem::forget(std::mem::take(&mut thread.locals));
        }
    }

    /// Stops making choices: from here on each access is to the last write.
    pub(super) fn run_out(&mut self, kind: Kind) {
        self.graph.catch_up();
        self.kind = kind;
        self.steps_left = RUN_OUT_STEPS.max(self.settings.max_steps);
        self.run_out_since = self.graph.next_event();
        for thread in &mut self.threads {
            if matches!(thread.status, Status::Waiting(_) | Status::Last(_) | Status::Spinning) {
                thread.status = Status::Runnable;
            }
        }
    }

    /// Ends the execution. The thread that calls this must suspend itself.
    #[cold]
    pub fn fail<T>(&mut self, failure: Failure) -> Option<T> {
        self.failure.get_or_insert(failure);
        None
    }

    #[inline]
    pub(super) fn count_step(&mut self) -> Option<()> {
        match self.steps_left.checked_sub(1) {
            Some(left) => self.steps_left = left,
            None => return self.fail_as_endless(),
        }
        Some(())
    }

    /// Ends a loop that takes no step, before it has filled memory.
    #[inline]
    pub(super) fn check_length(&mut self) -> Option<()> {
        let beyond = (self.graph.next_event() as usize).saturating_sub(MAX_OTHER_EVENTS);
        if beyond > self.settings.max_steps { self.fail_as_endless() } else { Some(()) }
    }

    #[cold]
    fn fail_as_endless(&mut self) -> Option<()> {
        match self.kind {
            Kind::Searching => self.fail(Failure::TooLong),
            _ => self.fail(Failure::Livelock { since: self.run_out_since }),
        }
    }

    /// Whether a run-out lets the others go before this operation. A loop may hold a lock whenever
    /// it yields, or keep step with another, so the moments follow no pattern.
    pub(super) fn is_preempted(&mut self, op: &Op) -> bool {
        let events = self.graph.next_event() - self.run_out_since;
        let is_preempted = events > ORDERLY_EVENTS
            && (op.role.is_atomic() || op.role == Role::Lock)
            && !self.loops.is_probing()
            && fingerprint([self.steps_left, events as usize]) < u64::MAX / 4;
        self.steps_left = self.steps_left.saturating_sub(is_preempted.into());
        if is_preempted && self.settings.preemption_bound.is_some() {
            self.loops.suspects.excuse_probe();
        }
        is_preempted && self.steps_left > 0
    }

    /// An object's index, if it is of this execution.
    #[inline]
    pub(super) fn index(&mut self, object: Object, site: Site) -> Option<u32> {
        if object.execution != self.id {
            let message = "one of loom's objects has outlived the execution that made it; \
                           make it inside the model, or in `loom::lazy_static!`";
            return self.fail(Failure::Misuse { message, site });
        }
        Some(object.index)
    }

    #[inline]
    pub(super) fn point(&self, site: Site, location: Option<LocationId>, guard: Guard) -> Point {
        Point {
            site,
            thread: self.active,
            location,
            guard,
            follows_yield: self.graph.views[self.active].has_yielded,
            events: self.graph.next_event(),
            writes: self.graph.next_write(),
        }
    }

    /// The choice at this point, or `None` in a run-out. At a new node, `list` fills `choices`.
    #[inline]
    pub(super) fn decide(
        &mut self,
        point: Point,
        list: impl FnOnce(&mut Self) -> Postponing,
    ) -> Option<Choice> {
        if self.kind != Kind::Searching {
            return None;
        }
        match self.path.follow(&point) {
            Ok(Some(choice)) => {
                // The last node is the one whose choice has changed.
                if self.path.is_exhausted() {
                    self.graph.catch_up();
                }
                Some(choice)
            }
            Ok(None) => {
                self.choices.clear();
                let postponing = list(self);
                self.branch(point, postponing)
            }
            Err(Diverged) => self.diverge(),
        }
    }

    #[inline]
    fn branch(&mut self, point: Point, mut postponing: Postponing) -> Option<Choice> {
        // Listing the choices may have started a run-out.
        if self.kind != Kind::Searching {
            return None;
        }
        if !self.is_exploring && !self.path.is_scripted() {
            self.choices.truncate(1);
            postponing = Postponing::Impossible;
        }
        self.loops.note_branch();
        let mut idle = 0;
        if self.settings.preemption_bound.is_some() && postponing != Postponing::Impossible {
            idle = self.idle_threads();
            // If no other thread can run, no write can come.
            let mut others = (0..self.threads.len()).filter(|&other| other != self.active);
            if !others.any(|other| self.is_enabled(other)) {
                postponing = Postponing::Impossible;
            }
        }
        self.path.branch(point, idle, &self.choices, postponing).ok().or_else(|| self.diverge())
    }

    #[cold]
    fn diverge<T>(&mut self) -> Option<T> {
        self.run_out(Kind::Diverged);
        None
    }

    /// A fact that the search has learned. It is a node, so that a script carries it.
    pub(super) fn recall(&mut self, site: Site, fact: impl FnOnce(&mut Self) -> bool) -> bool {
        let choice = self.decide(self.point(site, None, Guard::Open), |this| {
            if this.path.is_scripted() {
                this.choices.extend([0, 1]);
            } else {
                let fact = fact(this);
                this.choices.clear();
                this.choices.push(fact.into());
            }
            Postponing::Impossible
        });
        choice == Some(1)
    }

    /// Turns branching on or off.
    pub fn set_exploring(&mut self, is_exploring: bool) {
        self.is_exploring = is_exploring && self.may_explore;
        if !self.is_exploring {
            self.loops.suspects.excuse_probe();
        }
    }

    /// Turns branching off for the rest of this execution.
    pub fn skip_branch(&mut self) {
        self.may_explore = false;
        self.set_exploring(false);
    }
}
