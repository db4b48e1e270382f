//! Plain data, whose accesses are checked for data races.

use std::cmp::Ordering;
use std::{fmt, mem, ptr};

use crate::rt::{self, Content, Object, PlainAccess, Role, Use};

/// `std::cell::UnsafeCell`, with each access declared so that it can be checked.
#[derive(Debug)]
pub struct UnsafeCell<T: ?Sized> {
    object: Object,
    data: std::cell::UnsafeCell<T>,
}

/// A pointer to a cell's data, which counts as reading it at each use, and up to its thread's last
/// atomic step before it is dropped.
#[derive(Debug)]
pub struct ConstPtr<T: ?Sized> {
    access: PlainAccess,
    data: *const T,
}

/// A pointer to a cell's data, which counts as writing it at each use, and up to its thread's last
/// atomic step before it is dropped.
#[derive(Debug)]
pub struct MutPtr<T: ?Sized> {
    access: PlainAccess,
    data: *mut T,
}

impl<T> UnsafeCell<T> {
    /// Makes a cell, which counts as a write.
    #[track_caller]
    pub fn new(data: T) -> Self {
        Self { object: rt::create(Content::Cell, 0), data: data.into() }
    }

    /// Unwraps the data.
    pub fn into_inner(self) -> T {
        self.data.into_inner()
    }
}

impl<T: ?Sized> UnsafeCell<T> {
    /// Reads the data for as long as `f` runs.
    #[track_caller]
    pub fn with<F: FnOnce(*const T) -> R, R>(&self, f: F) -> R {
        let pointer = self.get();
        let result = f(pointer.data);
        pointer.access.touch_again();
        result
    }

    /// Writes the data for as long as `f` runs.
    #[track_caller]
    pub fn with_mut<F: FnOnce(*mut T) -> R, R>(&self, f: F) -> R {
        let access = PlainAccess::begin(self.object, Role::PlainWrite);
        let (data, size) = (self.data.get().cast(), mem::size_of_val(&self.data));
        // SAFETY: these are the bytes of the data.
        rt::with(|execution| unsafe { execution.begin_write(self.object, data, size) });
        let writing = Writing { access, object: self.object, data };
        let result = f(self.data.get());
        writing.access.touch_again();
        result
    }

    /// Starts to read the data.
    #[track_caller]
    pub fn get(&self) -> ConstPtr<T> {
        ConstPtr { access: PlainAccess::begin(self.object, Role::PlainRead), data: self.data.get() }
    }

    /// Starts to write the data.
    #[track_caller]
    pub fn get_mut(&self) -> MutPtr<T> {
        MutPtr { access: PlainAccess::begin(self.object, Role::PlainWrite), data: self.data.get() }
    }
}

/// A write that cannot outlive its cell, and so can tell whether it changed anything.
struct Writing {
    access: PlainAccess,
    object: Object,
    data: *const u8,
}

impl Drop for Writing {
    fn drop(&mut self) {
        // SAFETY: `with_mut` still borrows the cell.
        let used = rt::with(|execution| unsafe { execution.end_write(self.object, self.data) });
        self.access.end(used);
    }
}

impl<T: Default> Default for UnsafeCell<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for UnsafeCell<T> {
    #[track_caller]
    fn from(data: T) -> Self {
        Self::new(data)
    }
}

impl<T: ?Sized> ConstPtr<T> {
    /// The data.
    ///
    /// # Safety
    ///
    /// The cell must not have been moved or dropped.
    #[track_caller]
    pub unsafe fn deref(&self) -> &T {
        self.access.touch();
        // SAFETY: the cell is alive, and a write meanwhile fails the test before it starts.
        unsafe { &*self.data }
    }

    /// Passes the pointer to `f`.
    #[track_caller]
    pub fn with<F: FnOnce(*const T) -> R, R>(&self, f: F) -> R {
        self.access.touch();
        let result = f(self.data);
        self.access.touch();
        result
    }
}

impl<T: ?Sized> Drop for ConstPtr<T> {
    fn drop(&mut self) {
        self.access.end(Use::Read);
    }
}

impl<T: ?Sized> MutPtr<T> {
    /// The data.
    ///
    /// # Safety
    ///
    /// The cell must not have been moved or dropped, and no other reference from this pointer may
    /// be in use.
    #[expect(clippy::mut_from_ref, reason = "it is loom's signature")]
    #[track_caller]
    pub unsafe fn deref(&self) -> &mut T {
        self.access.touch();
        // SAFETY: the cell is alive, and another access meanwhile fails the test before it starts.
        unsafe { &mut *self.data }
    }

    /// Passes the pointer to `f`.
    #[track_caller]
    pub fn with<F: FnOnce(*mut T) -> R, R>(&self, f: F) -> R {
        self.access.touch();
        let result = f(self.data);
        self.access.touch();
        result
    }
}

impl<T: ?Sized> Drop for MutPtr<T> {
    fn drop(&mut self) {
        self.access.end(Use::Changed);
    }
}

/// `std::cell::Cell`, checked for data races.
pub struct Cell<T>(UnsafeCell<T>);

impl<T> Cell<T> {
    /// Makes a cell, which counts as a write.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// Writes the value.
    #[track_caller]
    pub fn set(&self, value: T) {
        self.replace(value);
    }

    /// Exchanges the values of two cells.
    #[track_caller]
    pub fn swap(&self, other: &Self) {
        if !ptr::eq(self, other) {
            let (ours, theirs) = (self.0.get_mut(), other.0.get_mut());
            // SAFETY: both are borrowed, and a `Cell` lends no reference to its value.
            unsafe { ptr::swap(ours.data, theirs.data) }
        }
    }

    /// Writes the value, and gives the old one.
    #[track_caller]
    pub fn replace(&self, value: T) -> T {
        // SAFETY: a `Cell` lends no reference to its value.
        self.0.with_mut(|data| unsafe { data.replace(value) })
    }

    /// Reads the value.
    #[track_caller]
    pub fn get(&self) -> T
    where
        T: Copy,
    {
        // SAFETY: a `Cell` lends no reference to its value.
        self.0.with(|data| unsafe { *data })
    }

    /// Replaces the value by the default.
    #[track_caller]
    pub fn take(&self) -> T
    where
        T: Default,
    {
        self.replace(T::default())
    }

    /// Unwraps the value.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

impl<T> fmt::Debug for Cell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cell").finish_non_exhaustive()
    }
}

impl<T: Default> Default for Cell<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Copy> Clone for Cell<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

impl<T> From<T> for Cell<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: PartialEq + Copy> PartialEq for Cell<T> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: Eq + Copy> Eq for Cell<T> {}

impl<T: PartialOrd + Copy> PartialOrd for Cell<T> {
    #[track_caller]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.get().partial_cmp(&other.get())
    }
}

impl<T: Ord + Copy> Ord for Cell<T> {
    #[track_caller]
    fn cmp(&self, other: &Self) -> Ordering {
        self.get().cmp(&other.get())
    }
}
