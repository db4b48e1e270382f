//! Sets a model up. The setup is ordinary code that runs alone, before any thread.

use std::cell::RefCell;
use std::mem;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::context::{Context, Handler};
use super::coroutine::StepRun;
use crate::memory::Memory;
use crate::model::{
    Access, Blocked, Checked, Coverage, Event, Ghost, Halt, LocationInfo, Model, Obligation,
    Program, Role, Settings, SlotSymmetry, StepEffects, Thread, Violation,
};
use crate::op::{LocationId, Op};

/// The model so far. It also performs the setup's operations.
pub struct Builder {
    model: RefCell<Model>,
}

impl Model {
    /// Runs `setup`, which may create locations and use them.
    pub fn build(settings: Settings, setup: impl FnOnce(&Builder)) -> Self {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let id = LAST_ID.fetch_add(1, Relaxed) + 1;
        let settings = Arc::new(Settings { id, loops: Arc::default(), ..settings });
        let builder = Rc::new(Builder { model: RefCell::new(Self::empty(settings.clone())) });
        let context = Context { settings, handler: Some(builder.clone()), ..Context::default() };
        if let Err(Some(panic)) = context.enter(|| context.catch(|| setup(&builder))) {
            builder.model.borrow_mut().setup_failure.get_or_insert(panic.into());
        }
        builder.model.replace(Self::empty(Arc::default()))
    }

    fn empty(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            locations: Vec::new(),
            initial: Memory::new(&[]),
            threads: Vec::new(),
            obligations: Vec::new(),
            slot_symmetry: None,
            setup_failure: None,
            only_property: None,
            watchers: Vec::new(),
            invariants: Vec::new(),
            end_checks: Vec::new(),
        }
    }
}

/// What the threads share may have a destructor that uses modelled locations. No execution is left
/// to answer it, so it is stopped there.
impl Drop for Model {
    fn drop(&mut self) {
        if self.settings.has_user_code {
            let checks = (mem::take(&mut self.invariants), mem::take(&mut self.end_checks));
            let code = (checks, mem::take(&mut self.watchers), mem::take(&mut self.threads));
            StepRun::until_first_op(self.settings.clone(), move || drop(code));
        }
    }
}

impl Builder {
    /// Says that the threads run a user's code, of which nothing is taken on trust. It may have bare
    /// loops, it is audited, it is never unwound, and from every state an end must be reachable.
    pub fn has_user_code(&self) {
        Arc::make_mut(&mut self.model.borrow_mut().settings).has_user_code = true;
    }

    /// Adds a thread and returns its index.
    pub fn thread(&self, name: impl Into<String>, program: Box<dyn Program>) -> usize {
        let threads = &mut self.model.borrow_mut().threads;
        threads.push(Thread { name: name.into(), program });
        threads.len() - 1
    }

    /// Adds a location for checks alone. It starts at 0.
    pub fn ghost(&self, name: &str) -> LocationId {
        self.add(LocationInfo::new(name, Role::Ghost, u64::BITS), 0)
    }

    /// Adds a [protected](Role::Protected) cell. A data race on it breaks `property`.
    pub fn protected(&self, name: &str, property: &'static str, message: &str) -> LocationId {
        let race = Violation { property, message: message.to_owned() };
        self.add(LocationInfo::new(name, Role::Protected(race), u64::BITS), 0)
    }

    /// Puts locations into the [allocation](LocationInfo::allocation) that `cell` stands for.
    pub fn allocate_in(&self, cell: LocationId, locations: impl IntoIterator<Item = LocationId>) {
        for location in locations {
            self.model.borrow_mut().locations[location.index()].allocation = Some(cell);
        }
    }

    /// The locations created so far.
    pub fn locations(&self) -> Vec<(LocationId, LocationInfo)> {
        (0..).map(LocationId).zip(self.model.borrow().locations.iter().cloned()).collect()
    }

    /// Gives the locations that share a name an index, from 0 as in an array.
    pub fn index_namesakes(&self) {
        let locations = &mut self.model.borrow_mut().locations;
        let kinds: Vec<String> = locations.iter().map(|info| info.kind.clone()).collect();
        for (position, info) in locations.iter_mut().enumerate() {
            let among = |kinds: &[String]| kinds.iter().filter(|kind| **kind == info.kind).count();
            if info.index.is_none() && among(&kinds) > 1 {
                info.index = Some(among(&kinds[..position]) as u32);
            }
        }
    }

    /// Gives every location so far the value that it has in `values`.
    pub fn restore(&self, values: &[u64]) {
        let model = &mut *self.model.borrow_mut();
        if let Some(values) = values.get(..model.locations.len()) {
            model.initial = Memory::new(values);
        }
    }

    /// Names an outcome that some execution must reach.
    pub fn must_reach(&self, outcome: impl Into<String>) {
        let (model, outcome) = (&mut *self.model.borrow_mut(), outcome.into());
        let outcomes = &mut Arc::make_mut(&mut model.settings).outcomes;
        if !outcomes.contains(&outcome) {
            outcomes.push(outcome);
        }
        if outcomes.len() > Coverage::MAX_OUTCOMES {
            outcomes.pop();
            let why = format!("a model can name at most {} outcomes", Coverage::MAX_OUTCOMES);
            model.setup_failure.get_or_insert(Halt::Unsearchable(why));
        }
    }

    /// Adds a check of every operation on these locations.
    pub fn watch(
        &self,
        locations: impl IntoIterator<Item = LocationId>,
        watcher: impl Fn(&Access, &mut Ghost<'_>) -> Checked + Send + Sync + 'static,
    ) {
        let watcher = Arc::new(watcher);
        for location in locations {
            self.model.borrow_mut().watchers[location.index()].push(watcher.clone());
        }
    }

    /// Adds a check of every state.
    pub fn invariant(&self, check: impl Fn(&mut Ghost<'_>) -> Checked + Send + Sync + 'static) {
        self.model.borrow_mut().at_every_state(check);
    }

    /// See [`Model::at_end`].
    pub fn at_end(
        &self,
        check: impl Fn(&mut Ghost<'_>, &[Blocked<'_>]) -> Checked + Send + Sync + 'static,
    ) {
        self.model.borrow_mut().at_end(check);
    }

    /// Breaks `property` if the ghost location `owed` can keep one value other than 0 for ever.
    /// `creditor` is who then never makes progress.
    pub fn eventually(
        &self,
        owed: LocationId,
        creditor: &str,
        property: &'static str,
        message: &str,
    ) {
        let violation = Violation { property, message: message.to_owned() };
        let obligation = Obligation { owed, violation, creditor: creditor.to_owned() };
        self.model.borrow_mut().obligations.push(obligation);
    }

    /// Puts `interceptor` between the threads and their atomics. The setup goes on without it.
    pub fn intercept(&self, interceptor: impl Fn(Op) -> u64 + Send + Sync + 'static) {
        Arc::make_mut(&mut self.model.borrow_mut().settings).interceptor =
            Some(Arc::new(interceptor));
    }

    /// Makes the promise of [`SlotSymmetry`].
    pub fn promise(&self, symmetry: SlotSymmetry) {
        self.model.borrow_mut().slot_symmetry = Some(symmetry);
    }

    fn add(&self, info: LocationInfo, initial: u64) -> LocationId {
        let model = &mut *self.model.borrow_mut();
        model.initial = Memory::new(&[model.initial.values(), &[initial]].concat());
        model.watchers.push(Vec::new());
        model.locations.push(info);
        LocationId(model.locations.len() as u32 - 1)
    }

    fn with_memory<T>(&self, step: impl FnOnce(&Model, &mut Memory) -> T) -> T {
        let model = &mut *self.model.borrow_mut();
        let mut memory = mem::replace(&mut model.initial, Memory::new(&[]));
        let result = step(model, &mut memory);
        model.initial = memory;
        result
    }
}

impl Handler for Builder {
    fn perform(&self, op: &Op) -> Result<u64, Halt> {
        self.with_memory(|model, memory| {
            if !memory.is_enabled(op) || op.alternatives().is_some() {
                return Err(Halt::Unsearchable("the setup can neither block nor choose".into()));
            }
            let performed = model.perform(memory, &mut StepEffects::default(), (0, op), None);
            performed.checked?;
            Ok(performed.result)
        })
    }

    fn absorb(&self, event: Event) {
        let effects = &mut StepEffects::default();
        let absorbed = self.with_memory(|model, memory| model.absorb(memory, effects, (0, &event)));
        if let Err(halt) = absorbed {
            self.model.borrow_mut().setup_failure.get_or_insert(halt);
        }
    }

    fn create(&self, info: LocationInfo, initial: u64) -> Option<LocationId> {
        Some(self.add(info, initial))
    }
}
