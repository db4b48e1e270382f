//! What a `Mutex` and an `RwLock` share: a word, a poison flag and the data.

use std::cell::{Cell, UnsafeCell};
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};

use crate::rt::{self, Content, Guard, Object, Op, QUEUED, Role, Site, Use};

/// The word has a bit for the writer, the count of readers, `QUEUED`, and the count of changes.
const WRITER: u64 = 1;
const READER: u64 = 2;
const READERS: u64 = QUEUED - READER;
const CHANGE: u64 = 1 << 32;

#[derive(Debug)]
pub struct Lock<T: ?Sized> {
    word: Object,
    is_poisoned: Cell<bool>,
    data: UnsafeCell<T>,
}

// A panic poisons it.
impl<T: ?Sized> UnwindSafe for Lock<T> {}
impl<T: ?Sized> RefUnwindSafe for Lock<T> {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Shared,
    Exclusive,
}

impl Mode {
    fn guard(self) -> Guard {
        Guard::While((WRITER | if self == Self::Shared { QUEUED } else { READERS }) as u32)
    }

    fn unit(self) -> u64 {
        if self == Self::Shared { READER } else { WRITER }
    }
}

impl<T> Lock<T> {
    #[track_caller]
    pub fn new(kind: &'static str, data: T) -> Self {
        let word = rt::create(Content::Primitive(kind), 0);
        Self { word, is_poisoned: Cell::new(false), data: data.into() }
    }

    pub fn into_inner(self) -> LockResult<T> {
        poison_if(self.is_poisoned.get(), self.data.into_inner())
    }
}

impl<T: ?Sized> Lock<T> {
    /// A writer that finds readers holds up further ones, as std's does on Linux. The search also
    /// lets it come later, which covers the systems where it does not.
    #[track_caller]
    pub fn lock(&self, name: &'static str, mode: Mode) -> Held<'_, T> {
        let op = Op::new(name, Role::Lock, Acquire).guarded(Mode::Shared.guard());
        let must_queue = |word| mode == Mode::Exclusive && word & READERS != 0;
        let enter = |word| Some(word + if must_queue(word) { QUEUED } else { mode.unit() });
        rt::may_yield(op.site);
        if must_queue(rt::access(self.word, op, &enter)) {
            wait_for_readers(self.word, op);
        }
        Held::new(self, mode)
    }

    #[track_caller]
    pub fn try_lock<'a, G>(
        &'a self,
        name: &'static str,
        mode: Mode,
        wrap: fn(Held<'a, T>) -> G,
    ) -> TryLockResult<G> {
        let op = Op::new(name, Role::Lock, Acquire).or_else(Relaxed);
        let take = |word| (!mode.guard().blocks(word)).then_some(word + mode.unit());
        rt::may_yield(op.site);
        match take(rt::access(self.word, op, &take)) {
            Some(_) => Ok(Held::new(self, mode).check(wrap)?),
            None => Err(TryLockError::WouldBlock),
        }
    }

    pub fn get_mut(&mut self) -> LockResult<&mut T> {
        poison_if(self.is_poisoned.get(), self.data.get_mut())
    }
}

#[cold]
fn wait_for_readers(word: Object, op: Op) {
    rt::access(word, op.guarded(Mode::Exclusive.guard()), &|word| Some(word - QUEUED + WRITER));
}

/// A lock that the current thread holds.
pub struct Held<'a, T: ?Sized> {
    pub lock: &'a Lock<T>,
    mode: Mode,
    site: Site,
    was_panicking: bool,
    /// Its thread's panics until then, which tell when two threads unwind at once.
    panics: usize,
}

impl<'a, T: ?Sized> Held<'a, T> {
    #[track_caller]
    fn new(lock: &'a Lock<T>, mode: Mode) -> Self {
        let site = Location::caller();
        let (data, size) = (lock.data.get().cast(), size_of_val(&lock.data));
        let panics = rt::with(|execution| {
            if mode == Mode::Exclusive {
                // SAFETY: these are the bytes of the data.
                unsafe { execution.begin_write(lock.word, data, size) };
            }
            execution.panics()
        });
        Self { lock, mode, site, was_panicking: rt::panicking(), panics }
    }

    pub fn check<G>(self, wrap: fn(Self) -> G) -> LockResult<G> {
        poison_if(self.lock.is_poisoned.get(), wrap(self))
    }

    pub fn data(&self) -> &T {
        // SAFETY: the lock is held, so nobody else writes.
        unsafe { &*self.lock.data.get() }
    }

    pub fn data_mut(&mut self) -> &mut T {
        assert!(self.mode == Mode::Exclusive);
        // SAFETY: nobody else holds the lock.
        unsafe { &mut *self.lock.data.get() }
    }
}

impl<T: ?Sized> Drop for Held<'_, T> {
    fn drop(&mut self) {
        let (word, site, data) = (self.lock.word, self.site, self.lock.data.get().cast());
        let is_exclusive = self.mode == Mode::Exclusive;
        let is_unwinding = || rt::panicking() || rt::with(|it| it.panics()) > self.panics;
        if is_exclusive && !self.was_panicking && std::thread::panicking() && is_unwinding() {
            self.lock.is_poisoned.set(true);
        }
        let used = rt::with(|it| {
            // SAFETY: `new` gave it this data.
            let used = if is_exclusive { unsafe { it.end_write(word, data) } } else { Use::Read };
            it.note_use(word, used);
            used
        });
        let change = if used == Use::Changed { CHANGE } else { 0 };
        let role = if is_exclusive { Role::UnlockExclusive } else { Role::Unlock };
        let (op, unit) = (Op { site, ..Op::new("", role, Release) }, self.mode.unit());
        rt::access(word, op, &|word| Some(word.wrapping_sub(unit).wrapping_add(change)));
    }
}

pub fn poison_if<T>(is_poisoned: bool, value: T) -> LockResult<T> {
    if is_poisoned { Err(PoisonError::new(value)) } else { Ok(value) }
}

/// The traits that every guard has.
macro_rules! guard {
    ($name:ident) => {
        // SAFETY: a shared guard lends only `&T`.
        unsafe impl<T: ?Sized + Sync> Sync for $name<'_, T> {}

        impl<T: ?Sized> std::ops::Deref for $name<'_, T> {
            type Target = T;

            fn deref(&self) -> &T {
                self.0.data()
            }
        }

        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.data().fmt(f)
            }
        }

        impl<T: ?Sized + std::fmt::Display> std::fmt::Display for $name<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.data().fmt(f)
            }
        }
    };
}
pub(super) use guard;
