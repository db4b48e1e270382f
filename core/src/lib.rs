//! The wake-up and close protocol of a coroutine executor.
//!
//! ```
//! # #[cfg(feature = "std")] {
//! use corogate_core::futures::{block_on, completion, spawn};
//!
//! let (completer, answer) = completion();
//! std::thread::spawn(move || completer.post(21));
//! let doubled = block_on(async {
//!     let task = spawn(async { answer.await.map(|half| half * 2) }).expect("there is room");
//!     task.await.expect("it did not panic")
//! });
//! assert_eq!(doubled, Ok(42));
//! # }
//! ```
//!
//! | to | use | feature |
//! |---|---|---|
//! | run Rust futures | `futures` | `std` |
//! | run frames of your own | [`Dispatcher`], [`Adapter`], [`Notifier`] | |
//! | sleep on a futex, an eventfd or a pipe | `backend::os` | `unix` |
//! | sleep on another platform | [`backend`] | |
//! | write the loop yourself | [`token`], [`Executor`] | |
//! | choose capacities at run time | `Heap` | `alloc` |
//!
//! Without features the crate is `no_std`, never allocates and has no dependency.
//!
//! # The protocol
//!
//! One owner runs tasks through an [`Executor`]. Any number of producers post to its [`Inbox`] and
//! then request its attention through a [`Registry`], holding nothing but plain handles.
//!
//! ```
//! use corogate_core::{Executor, Fixed, Frame, Inbox, Post, Registry, Request, Resumed, Sleep};
//!
//! type Small = Fixed<1, 4, 4, 4>; // executors, tasks, waits, awaiting frames
//! static REGISTRY: Registry<Small> = Registry::new();
//! static INBOX: Inbox<Small> = Inbox::new();
//!
//! let mut executor = Executor::new((&REGISTRY, &INBOX), ());
//! let gate = REGISTRY.register()?;
//! executor.bind(gate)?.won().expect("nobody else has the handle yet");
//!
//! // A task runs and parks, and the owner commits to sleep.
//! executor.spawn(Frame(0x1000))?;
//! let check = executor.next_action()?.expect("the task is ready");
//! let resume = executor.checked(check, false)?;
//! let wait = executor.wait_open()?;
//! let _parked = executor.resumed(resume, Resumed::Park(wait))?;
//! assert_eq!(executor.prepare_sleep()?, Sleep::Committed);
//!
//! // Any thread or interrupt: post first, then request.
//! assert_eq!(INBOX.post(wait, 42), Post::Posted);
//! assert_eq!(REGISTRY.request(gate, || { /* ring the doorbell */ }), Request::IdleWake);
//!
//! executor.wake()?;
//! assert_eq!(executor.ready_tasks().count(), 1);
//! # Ok::<(), corogate_core::Error>(())
//! ```

#![no_std]
#![deny(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod action;
mod admission;
pub mod atomics;
pub mod backend;
mod dispatch;
mod error;
mod executor;
#[cfg(feature = "std")]
pub mod futures;
mod gate;
mod handle;
mod inbox;
mod mailbox;
mod native;
mod notify;
mod pool;
mod profile;
mod registry;
mod source;
#[cfg(feature = "sources")]
mod source_text;
#[cfg(feature = "std")]
mod sys;
mod tasks;
pub mod token;
mod waits;
mod wakes;

pub use action::{Action, ActionKind, End, Ending, Resumed, Step};
pub use backend::Backend;
pub use dispatch::{Adapter, Context, Dispatcher, Exit, Policy, Status};
pub use error::{Call, Cause, Error, Race, Resource};
pub use executor::{Executor, Home, Phase, Sleep};
pub use gate::{GateView, Request};
pub use handle::{ExecutorHandle, Frame, MAX_SLOTS, TaskId, WaitHandle, WakeHandle};
pub use inbox::Inbox;
pub use mailbox::Post;
#[cfg(target_has_atomic = "64")]
pub use native::Native64;
pub use native::{Native, Native32};
pub use notify::{Notified, Notifier};
#[cfg(feature = "alloc")]
pub use profile::Heap;
pub use profile::{Fixed, Profile};
pub use registry::Registry;
pub use source::Source;
#[cfg(feature = "sources")]
#[doc(hidden)]
pub use source_text::SOURCES;
pub use tasks::Tasks;
pub use waits::{Outcome, WaitClose};

#[cfg(all(doctest, feature = "unix"))]
#[doc = include_str!("../embedding.md")]
struct EmbeddingGuide;
