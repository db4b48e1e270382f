//! Samples schedules, half at random and half by PCT. Every atomic is sequentially consistent.

use std::panic;
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

use corogate_engine::budget::Budget;
use corogate_engine::memory::MemoryModel;
use corogate_engine::model::Model;
use corogate_engine::op::Op;
use corogate_engine::result::SearchResult;
use shuttle::rand::Rng;
use shuttle::scheduler::{PctScheduler, RandomScheduler, Schedule, Scheduler, Task, TaskId};
use shuttle::{Config, FailurePersistence, MaxSteps, Runner, thread};

use crate::hosted::{self, Decision, Host};

/// PCT finds a bug that needs this many orderings, or fewer, with a known least probability.
const PCT_DEPTH: usize = 3;

/// shuttle lets it replace any seed that it is given.
const SEED_VARIABLE: &str = "SHUTTLE_RANDOM_SEED";

/// Tries `runs` schedules. The same seed gives the same ones.
pub fn sample(model: &Arc<Model>, seed: u64, runs: usize, budget: &Arc<Budget>) -> SearchResult {
    if std::env::var_os(SEED_VARIABLE).is_some() {
        let why = format!("{SEED_VARIABLE}, which would replace the seed: unset it");
        return SearchResult { cut_short: Some(why.into()), ..SearchResult::default() };
    }
    run(model, RandomScheduler::new_from_seed(seed, runs.div_ceil(2)), budget);
    // PCT refuses a program that never has two threads to choose from.
    if model.threads.len() > 1 && runs > 1 {
        run(model, PctScheduler::new_from_seed(seed, PCT_DEPTH, runs / 2), budget);
    }
    hosted::end_search(budget)
}

/// Tries the schedules of any scheduler.
pub fn search(
    model: &Arc<Model>,
    scheduler: impl Scheduler + 'static,
    budget: &Arc<Budget>,
) -> SearchResult {
    run(model, scheduler, budget);
    hosted::end_search(budget)
}

fn run(model: &Arc<Model>, scheduler: impl Scheduler + 'static, budget: &Arc<Budget>) {
    keep_panic_hook();
    let mut config = Config::new();
    config.failure_persistence = FailurePersistence::None;
    config.max_steps = MaxSteps::None;
    config.silence_warnings = true;
    config.stack_size = 256 << 10;
    let model = model.clone();
    Runner::new(Stoppable { scheduler, budget: budget.clone() }, config).run(move || {
        hosted::begin_execution(&model, MemoryModel::Sc);
        let host = Arc::new(Threads(Mutex::new(vec![None; model.threads.len()])));
        for index in 0..model.threads.len() {
            let host = host.clone();
            thread::spawn(move || {
                host.handles()[index] = Some(thread::current());
                hosted::drive(index, host.as_ref());
            });
        }
    });
}

/// shuttle's first run installs a hook that prints two lines at every later panic of the process,
/// also at one that a check expects. This has that run, and takes the hook out again.
fn keep_panic_hook() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let own = Arc::new(panic::take_hook());
        let spare = own.clone();
        panic::set_hook(Box::new(move |info| spare(info)));
        Runner::new(RandomScheduler::new_from_seed(0, 1), Config::new()).run(|| {});
        panic::set_hook(Box::new(move |info| own(info)));
    });
}

/// A standard mutex, which shuttle does not see. It is never held across a switch.
struct Threads(Mutex<Vec<Option<thread::Thread>>>);

impl Threads {
    fn handles(&self) -> std::sync::MutexGuard<'_, Vec<Option<thread::Thread>>> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

impl Host for Threads {
    fn decide(&self, _: usize, op: &Op) -> Decision {
        // A plain switch point. `yield_now` would also lower the thread's priority under PCT.
        thread::sleep(Duration::ZERO);
        match op.alternatives() {
            Some(count) => Decision::Alternative(shuttle::rand::thread_rng().gen_range(0..count)),
            None => Decision::Latest,
        }
    }

    fn yield_now(&self) {
        thread::yield_now();
    }

    fn park(&self) {
        thread::park();
    }

    fn unpark(&self, thread: usize) {
        let handle = self.handles()[thread].clone();
        handle.expect("a parked thread has started").unpark();
    }
}

struct Stoppable<S> {
    scheduler: S,
    budget: Arc<Budget>,
}

impl<S: Scheduler> Scheduler for Stoppable<S> {
    fn new_execution(&mut self) -> Option<Schedule> {
        if hosted::end_execution() || self.budget.stopped().is_some() {
            return None;
        }
        self.scheduler.new_execution().inspect(|_| self.budget.spend(1))
    }

    fn next_task(
        &mut self,
        runnable: &[&Task],
        current: Option<TaskId>,
        yields: bool,
    ) -> Option<TaskId> {
        // shuttle also offers to wake a parked thread for no reason. That only parks it again, and
        // a scheduler that always takes the first offer would never end its execution.
        let awake: Vec<&Task> = runnable.iter().copied().filter(|task| task.runnable()).collect();
        self.scheduler.next_task(&awake, current, yields)
    }

    fn next_u64(&mut self) -> u64 {
        self.scheduler.next_u64()
    }
}
