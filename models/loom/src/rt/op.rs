//! What a thread asks the runtime to do.

use std::panic::Location;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

/// A place in the user's source.
pub type Site = &'static Location<'static>;

/// Names a site. Two copies of generic code may have different ones.
#[inline]
pub fn address(site: Site) -> usize {
    std::ptr::from_ref(site).addr()
}

/// One operation.
#[derive(Clone, Copy, Debug)]
pub struct Op {
    /// The method's name, or for a primitive a phrase for traces.
    pub name: &'static str,
    pub role: Role,
    pub order: Ordering,
    /// The ordering if it ends up only reading.
    pub failure: Ordering,
    pub guard: Guard,
    /// Whether it is a compare-exchange that may fail spuriously.
    pub is_weak: bool,
    pub site: Site,
}

impl Op {
    #[inline]
    #[track_caller]
    pub fn new(name: &'static str, role: Role, order: Ordering) -> Self {
        Self {
            name,
            role,
            order,
            failure: order,
            guard: Guard::Open,
            is_weak: false,
            site: Location::caller(),
        }
    }

    /// An operation that has no ordering.
    #[inline]
    pub fn at(site: Site, name: &'static str, role: Role) -> Self {
        Self { site, ..Self::new(name, role, Relaxed) }
    }

    #[inline]
    pub fn guarded(self, guard: Guard) -> Self {
        Self { guard, ..self }
    }

    #[inline]
    pub fn or_else(self, failure: Ordering) -> Self {
        Self { failure, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Load,
    Store,
    Update,
    Exchange,
    Fence,
    PlainRead,
    PlainWrite,
    /// Takes a lock, or tries to.
    Lock,
    /// Releases a lock that others may hold too.
    Unlock,
    /// Releases a lock whose word nobody else can write meanwhile.
    UnlockExclusive,
    /// Any other access to the word of a primitive.
    Signal,
    Spawn,
    Join,
    /// A thread's last event.
    End,
    /// A step that traces show by its name alone.
    Note,
    /// A step that traces leave out.
    Hidden,
}

impl Role {
    /// Whether it accesses the word of a primitive, which the user never sees.
    pub fn is_primitive(self) -> bool {
        matches!(self, Self::Lock | Self::Unlock | Self::UnlockExclusive | Self::Signal)
    }

    /// Whether it is a call by which the user can order threads.
    pub fn may_synchronize(self) -> bool {
        self.is_atomic() || self.is_primitive() || matches!(self, Self::Spawn | Self::Join)
    }

    /// Whether the user chose its ordering.
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::Load | Self::Store | Self::Update | Self::Exchange | Self::Fence)
    }
}

/// The values on which an operation blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    Open,
    /// While any of these bits is set.
    While(u32),
    /// Until one of these bits is set.
    Until(u32),
}

impl Guard {
    #[inline]
    pub fn blocks(self, value: u64) -> bool {
        match self {
            Self::Open => false,
            Self::While(bits) => value as u32 & bits != 0,
            Self::Until(bits) => value as u32 & bits == 0,
        }
    }
}

/// The bit of a lock's word that says that a writer waits for the readers to leave.
pub const QUEUED: u64 = 1 << 31;

/// What a location holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Unsigned,
    Signed,
    Bool,
    Pointer,
    /// The user's plain data, which the runtime never sees.
    Cell,
    /// The state of the primitive of this name. The upper half of a lock's word counts the changes
    /// to its data.
    Primitive(&'static str),
}

#[inline]
pub fn acquires(order: Ordering) -> bool {
    matches!(order, Acquire | AcqRel | SeqCst)
}

#[inline]
pub fn releases(order: Ordering) -> bool {
    matches!(order, Release | AcqRel | SeqCst)
}
