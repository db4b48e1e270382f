//! Sets a model up. The setup is ordinary code that runs once, alone, before any thread.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::{
    Abandoned, Access, Blocked, Checked, Context, Event, Ghost, Halt, Memory, Model, Obligation,
    Op, Port, Program, Settings, Sightings, SlotSymmetry, Tally, Thread, Violation, WordId,
    WordInfo, catch,
};

/// The model so far. It also serves as the setup's engine.
pub(crate) struct Builder {
    model: RefCell<Model>,
}

impl Model {
    /// Runs `setup`, which may create words and use them.
    pub fn build(settings: Settings, setup: impl FnOnce(&Builder)) -> Self {
        let settings = Arc::new(settings);
        let builder = Rc::new(Builder { model: RefCell::new(Self::empty(settings.clone())) });
        let context = Context::new(settings.clone(), builder.clone(), false);
        if let Err(Some(panic)) = context.enter(|| catch(|| setup(&builder))) {
            builder.model.borrow_mut().stillborn.get_or_insert(panic.into());
        }
        builder.model.replace(Self::empty(settings))
    }

    fn empty(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            words: Vec::new(),
            initial: Memory::new(&[]),
            threads: Vec::new(),
            obligations: Vec::new(),
            slot_symmetry: None,
            stillborn: None,
            watchers: Vec::new(),
            invariants: Vec::new(),
            end_checks: Vec::new(),
        }
    }
}

impl Builder {
    /// Adds a thread and returns its index.
    pub fn thread(&self, name: impl Into<String>, program: Box<dyn Program>) -> usize {
        let threads = &mut self.model.borrow_mut().threads;
        threads.push(Thread { name: name.into(), program });
        threads.len() - 1
    }

    /// Adds a word for checks alone. It starts at 0.
    pub fn ghost(&self, name: &str) -> WordId {
        let info = WordInfo { kind: name.to_owned(), slot: 0, fields: Vec::new(), mask: u64::MAX };
        self.create(info, 0)
    }

    /// The words created so far.
    pub fn words(&self) -> Vec<(WordId, WordInfo)> {
        (0..).map(WordId).zip(self.model.borrow().words.iter().cloned()).collect()
    }

    /// Numbers the words that share a name, from 1.
    pub fn number_namesakes(&self) {
        let words = &mut self.model.borrow_mut().words;
        let kinds: Vec<String> = words.iter().map(|word| word.kind.clone()).collect();
        for (index, word) in words.iter_mut().enumerate() {
            let among = |kinds: &[String]| kinds.iter().filter(|kind| **kind == word.kind).count();
            if word.slot == 0 && among(&kinds) > 1 {
                word.slot = among(&kinds[..=index]) as u32;
            }
        }
    }

    /// Names an outcome that some execution must reach.
    pub fn must_reach(&self, outcome: impl Into<String>) {
        let (model, outcome) = (&mut *self.model.borrow_mut(), outcome.into());
        let outcomes = &mut Arc::make_mut(&mut model.settings).outcomes;
        if !outcomes.contains(&outcome) {
            outcomes.push(outcome);
        }
        if outcomes.len() > Sightings::MAX_OUTCOMES {
            outcomes.pop();
            let why = format!("a model can name at most {} outcomes", Sightings::MAX_OUTCOMES);
            model.stillborn.get_or_insert(Halt::Unsearchable(why));
        }
    }

    /// Adds a check of every operation on these words.
    pub fn watch(
        &self,
        words: impl IntoIterator<Item = WordId>,
        watcher: impl Fn(&Access, &mut Ghost<'_>) -> Checked + Send + Sync + 'static,
    ) {
        let watcher = Arc::new(watcher);
        for word in words {
            self.model.borrow_mut().watchers[word.index()].push(watcher.clone());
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

    /// Breaks `property` if the ghost word `owed` can keep one value other than 0 for ever.
    pub fn eventually(&self, owed: WordId, property: &'static str, message: &str) {
        let violation = Violation { property, message: message.to_owned() };
        self.model.borrow_mut().obligations.push(Obligation { owed, violation });
    }

    /// Puts `interceptor` between the threads and their atomics. The setup goes on without it.
    pub fn intercept(&self, interceptor: impl Fn(Op) -> u64 + Send + Sync + 'static) {
        Arc::make_mut(&mut self.model.borrow_mut().settings).interceptor =
            Some(Arc::new(interceptor));
    }

    /// Makes the promise of [`SlotSymmetry`]. A search uses it only when asked to.
    pub fn promise(&self, symmetry: SlotSymmetry) {
        self.model.borrow_mut().slot_symmetry = Some(symmetry);
    }

    fn advance<T>(&self, step: impl FnOnce(&Model, &mut Memory) -> Result<T, Halt>) -> Option<T> {
        let model = &mut *self.model.borrow_mut();
        let mut memory = std::mem::replace(&mut model.initial, Memory::new(&[]));
        let result = step(model, &mut memory);
        model.initial = memory;
        result.map_err(|halt| model.stillborn.get_or_insert(halt)).ok()
    }
}

impl Port for Builder {
    fn perform(&self, op: Op) -> u64 {
        let result = self.advance(|model, memory| {
            if !memory.is_enabled(&op) || matches!(op.effect, super::Effect::Choose(_)) {
                return Err(Halt::Unsearchable("the setup can neither block nor choose".into()));
            }
            let (result, checked) = model.apply(memory, &mut Tally::default(), (0, &op), None);
            Ok(checked.map(|()| result)?)
        });
        result.unwrap_or_else(|| Abandoned::unwind())
    }

    fn event(&self, event: Event) {
        self.advance(|model, memory| model.absorb(memory, &mut Tally::default(), &event));
    }

    fn create(&self, word: WordInfo, initial: u64) -> WordId {
        let model = &mut *self.model.borrow_mut();
        model.initial = Memory::new(&[model.initial.values(), &[initial]].concat());
        model.watchers.push(Vec::new());
        model.words.push(word);
        WordId(model.words.len() as u32 - 1)
    }
}
