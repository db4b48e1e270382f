//! The calls of the language, and how they are printed.

use std::fmt;

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// `e1`
    Executor,
    /// `w1`
    Wait,
    /// `k1`, a task's wake handle.
    Waker,
    /// `t1`
    Task,
    /// `f1`
    Frame,
}

impl Kind {
    pub(crate) const ALL: [Self; 5] =
        [Self::Executor, Self::Wait, Self::Waker, Self::Task, Self::Frame];

    pub(crate) fn letter(self) -> char {
        ['e', 'w', 'k', 't', 'f'][self as usize]
    }

    pub(crate) fn noun(self) -> &'static str {
        ["executor", "wait", "waker", "task", "frame"][self as usize]
    }

    /// The name of this kind with the given number.
    pub fn name(self, number: u32) -> Name {
        Name { kind: self, number }
    }
}

/// A name such as `e1`. Each kind counts from 1 in the order of creation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    /// Its letter.
    pub kind: Kind,
    /// Its number.
    pub number: u32,
}

/// A handle in a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HandleRef {
    /// The handle that was given this name.
    Named(Name),
    /// `SLOT:GENERATION`, made up by the caller.
    MadeUp(u32, u32),
}

/// The action that a call answers: `f1` is the latest one for that frame, `f1@2` its second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ActionRef {
    /// The frame.
    pub frame: Name,
    /// Which of the frame's actions, from 1.
    pub nth: Option<u32>,
}

/// Why a resumed frame came back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum How {
    /// `yield`
    Yield,
    /// `await [at F]`, where the child has the address of that earlier frame.
    Await(Option<Name>),
    /// `park W`
    Park(HandleRef),
    /// `suspend`
    Suspend,
    /// `return`
    Return,
    /// `panic [VALUE]`
    Panic(u64),
}

/// A call that any thread may make. It needs only the shared half of the core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ProducerCall {
    /// `request E`
    Request(HandleRef),
    /// `stop E`
    Stop(HandleRef),
    /// `pin E`
    Pin(HandleRef),
    /// `unpin E`
    Unpin(HandleRef),
    /// `observe E`
    Observe(HandleRef),
    /// `post W [VALUE]`
    Post(HandleRef, u64),
    /// `notify W E [VALUE]`
    Notify(HandleRef, HandleRef, u64),
    /// `post-wake K`
    PostWake(HandleRef),
    /// `notify-wake K E`
    NotifyWake(HandleRef, HandleRef),
}

/// One of the owner's calls that takes an executor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GateOp {
    /// `acknowledge`
    Acknowledge,
    /// `arm-idle`
    ArmIdle,
    /// `commit-sleep`
    CommitSleep,
    /// `leave-idle`
    LeaveIdle,
    /// `seal`
    Seal,
    /// `quiesce`
    Quiesce,
    /// `retire`
    Retire,
    /// `bind`
    Bind,
}

/// One of the owner's calls that takes a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WaitOp {
    /// `wait-close`
    Close,
    /// `wait-quiesce`
    Quiesce,
    /// `wait-take`
    Take,
    /// `wait-retire`
    Retire,
    /// `wait-outcome`
    Outcome,
    /// `wait-abandon`
    Abandon,
}

/// One of the owner's calls that takes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PlainOp {
    /// `register`
    Register,
    /// `can-release`
    CanRelease,
    /// `wait-open`
    WaitOpen,
    /// `poll`
    Poll,
    /// `prepare-sleep`
    PrepareSleep,
    /// `wake`
    Wake,
    /// `next`
    Next,
    /// `confirm-terminal`
    ConfirmTerminal,
    /// `begin-close`
    BeginClose,
    /// `begin-teardown`
    BeginTeardown,
    /// `confirm-close`
    ConfirmClose,
    /// `begin-shutdown`
    BeginShutdown,
    /// `next-cancel`
    NextCancel,
    /// `finish-shutdown`
    FinishShutdown,
    /// `take-abandoned`
    TakeAbandoned,
    /// `keep-alive`
    KeepAlive,
    /// `end-keep-alive`
    EndKeepAlive,
    /// `stop-run`
    StopRun,
    /// `is-stopping`
    IsStopping,
    /// `elapse`
    Elapse,
    /// `timeout`
    Timeout,
}

/// One call with its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Call {
    /// A call that any thread may make.
    Producer(ProducerCall),
    /// An owner's call with no argument.
    Plain(PlainOp),
    /// An owner's call on an executor.
    Gate(GateOp, HandleRef),
    /// An owner's call on a wait.
    Wait(WaitOp, HandleRef),
    /// `spawn [at F]`, where the root has the address of that earlier frame.
    Spawn(Option<Name>),
    /// `waker T`
    Waker(Name),
    /// `wake-task T`
    WakeTask(Name),
    /// `cancel T`
    Cancel(Name),
    /// `timer T`
    Timer(Name),
    /// `checked F done` or `checked F not-done`
    Checked(ActionRef, bool),
    /// `resumed F HOW`
    Resumed(ActionRef, How),
    /// `destroyed F`
    Destroyed(ActionRef),
}

impl HandleRef {
    fn name_mut(&mut self) -> Option<&mut Name> {
        match self {
            Self::Named(name) => Some(name),
            Self::MadeUp(..) => None,
        }
    }
}

impl How {
    /// The frame or the wait that it names.
    pub fn name_mut(&mut self) -> Option<&mut Name> {
        match self {
            Self::Await(at) => at.as_mut(),
            Self::Park(wait) => wait.name_mut(),
            _ => None,
        }
    }
}

impl Call {
    /// The names in this call, in the order in which they are written.
    pub fn names_mut(&mut self) -> impl Iterator<Item = &mut Name> {
        use ProducerCall as P;
        let pair = match self {
            Self::Plain(_) => [None, None],
            Self::Producer(P::Notify(source, executor, _) | P::NotifyWake(source, executor)) => {
                [source.name_mut(), executor.name_mut()]
            }
            Self::Producer(P::Request(handle) | P::Pin(handle) | P::Unpin(handle))
            | Self::Producer(P::Observe(handle) | P::Post(handle, _) | P::PostWake(handle))
            | Self::Producer(P::Stop(handle))
            | Self::Gate(_, handle)
            | Self::Wait(_, handle) => [handle.name_mut(), None],
            Self::Spawn(at) => [at.as_mut(), None],
            Self::Waker(task) | Self::WakeTask(task) | Self::Cancel(task) | Self::Timer(task) => {
                [Some(task), None]
            }
            Self::Resumed(action, how) => [Some(&mut action.frame), how.name_mut()],
            Self::Checked(action, _) | Self::Destroyed(action) => [Some(&mut action.frame), None],
        };
        pair.into_iter().flatten()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind.letter(), self.number)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for HandleRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => name.fmt(f),
            Self::MadeUp(slot, generation) => write!(f, "{slot}:{generation}"),
        }
    }
}

impl fmt::Display for ActionRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.frame.fmt(f)?;
        self.nth.map_or(Ok(()), |nth| write!(f, "@{nth}"))
    }
}

/// A value as the last word of a call or result, where 0 goes without saying.
pub(super) struct Value(pub u64);

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 { Ok(()) } else { write!(f, " {}", self.0) }
    }
}

struct At(Option<Name>);

impl fmt::Display for At {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |frame| write!(f, " at {frame}"))
    }
}

impl fmt::Display for How {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Yield => f.write_str("yield"),
            Self::Await(at) => write!(f, "await{}", At(at)),
            Self::Park(wait) => write!(f, "park {wait}"),
            Self::Suspend => f.write_str("suspend"),
            Self::Return => f.write_str("return"),
            Self::Panic(value) => write!(f, "panic{}", Value(value)),
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use ProducerCall as P;
        f.write_str(self.word())?;
        match *self {
            Self::Plain(_) => Ok(()),
            Self::Producer(P::Post(wait, value)) => write!(f, " {wait}{}", Value(value)),
            Self::Producer(P::Notify(wait, executor, value)) => {
                write!(f, " {wait} {executor}{}", Value(value))
            }
            Self::Producer(P::NotifyWake(waker, executor)) => write!(f, " {waker} {executor}"),
            Self::Producer(P::Request(handle) | P::Pin(handle) | P::Unpin(handle))
            | Self::Producer(P::Observe(handle) | P::PostWake(handle) | P::Stop(handle))
            | Self::Gate(_, handle)
            | Self::Wait(_, handle) => write!(f, " {handle}"),
            Self::Spawn(at) => At(at).fmt(f),
            Self::Waker(task) | Self::WakeTask(task) | Self::Cancel(task) | Self::Timer(task) => {
                write!(f, " {task}")
            }
            Self::Checked(action, true) => write!(f, " {action} done"),
            Self::Checked(action, false) => write!(f, " {action} not-done"),
            Self::Resumed(action, how) => write!(f, " {action} {how}"),
            Self::Destroyed(action) => write!(f, " {action}"),
        }
    }
}
