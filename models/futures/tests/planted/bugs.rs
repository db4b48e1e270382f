//! Bugs for the futures layer and the parker, as edits of their text.

pub struct Bug {
    pub name: &'static str,
    /// The path below the core's `src`.
    pub file: &'static str,
    /// Text that stands once in the file, and what replaces it. Where `«` and `»` mark a part, the
    /// rest only finds the place. What is replaced is an expression, or statements with no `let`.
    pub edit: (&'static str, &'static str),
    /// The scenario that catches it, at its size in the quick profile.
    pub scenario: &'static str,
    pub property: &'static str,
}

const PARK: &str = "backend/os/park.rs";
const COMPLETION: &str = "futures/completion.rs";
const JOIN: &str = "futures/join.rs";
const LOCAL: &str = "futures/local.rs";
const REMOTE: &str = "futures/remote.rs";
const RUN: &str = "futures/run.rs";
const TASK: &str = "futures/task.rs";

pub const ALL: &[Bug] = &[
    Bug {
        name: "wait-clears-the-token-first",
        file: PARK,
        edit: ("{ «thread::park()» }", "thread::park_timeout(Duration::ZERO); thread::park()"),
        scenario: "parker-ring-vs-wait",
        property: "no-deadlock",
    },
    Bug {
        name: "signal-unparks-its-caller",
        file: PARK,
        edit: ("owner.unpark();", "let _ = owner; thread::current().unpark();"),
        scenario: "parker-ring-vs-wait",
        property: "no-deadlock",
    },
    Bug {
        name: "any-owner-parks",
        file: PARK,
        edit: ("owner.id() == thread::current().id()", "true"),
        scenario: "parker-second-owner",
        property: "no-deadlock",
    },
    Bug {
        name: "timed-wait-is-deaf",
        file: PARK,
        edit: ("thread::park_timeout(timeout);", "thread::sleep(timeout);"),
        scenario: "parker-timeout",
        property: "no-deadlock",
    },
    Bug {
        name: "timed-wait-has-no-timeout",
        file: PARK,
        edit: ("thread::park_timeout(timeout);", "thread::park();"),
        scenario: "parker-timeout",
        property: "no-deadlock",
    },
    Bug {
        name: "second-owner-sleeps-the-timeout",
        file: PARK,
        edit: ("timeout.min(NAP)", "timeout"),
        scenario: "parker-second-owner",
        property: "no-deadlock",
    },
    Bug {
        name: "never-rearmed",
        file: REMOTE,
        edit: ("task.header().rearm();", ""),
        scenario: "futures-wake-vs-sleep",
        property: "no-deadlock",
    },
    Bug {
        name: "rearm-only-stores",
        file: TASK,
        edit: (
            "self.is_queued.swap(false, AcqRel);",
            "self.is_queued.store(false, crate::sys::Ordering::Release);",
        ),
        scenario: "futures-wake-vs-sleep",
        property: "no-deadlock",
    },
    Bug {
        name: "wake-is-relaxed",
        file: TASK,
        edit: ("header.is_queued.swap(true, AcqRel)", "header.is_queued.swap(true, Relaxed)"),
        scenario: "futures-wake-vs-sleep",
        property: "no-deadlock",
    },
    Bug {
        name: "merged-wake-only-loads",
        file: TASK,
        edit: (
            "header.is_queued.swap(true, AcqRel)",
            "header.is_queued.load(crate::sys::Ordering::Acquire) || header.is_queued.swap(true, AcqRel)",
        ),
        scenario: "futures-wake-vs-sleep",
        property: "no-deadlock",
    },
    Bug {
        name: "request-before-post",
        file: REMOTE,
        edit: (
            "self.has_woken.store(true, Relaxed);",
            "drop(queue); tables.registry().request(gate, || self.doorbell.ring()); self.has_woken.store(true, Relaxed); return;",
        ),
        scenario: "futures-ring-vs-close",
        property: "no-deadlock",
    },
    Bug {
        name: "flag-cleared-after-the-lock",
        file: REMOTE,
        edit: (
            "self.shared.has_woken.store(false, Relaxed);\n        drop(queue);",
            "drop(queue); self.shared.has_woken.store(false, Relaxed);",
        ),
        scenario: "futures-two-tasks",
        property: "no-deadlock",
    },
    Bug {
        name: "ring-after-the-request",
        file: REMOTE,
        edit: (
            "tables.registry().request(gate, || self.doorbell.ring());",
            "if tables.registry().request(gate, || ()) == crate::Request::IdleWake { self.doorbell.ring(); }",
        ),
        scenario: "futures-ring-vs-close",
        property: "no-data-race",
    },
    Bug {
        name: "queue-stays-open",
        file: REMOTE,
        edit: ("lock(&self.shared.queue).gate = None;", ""),
        scenario: "futures-wake-vs-close",
        property: "no-leak",
    },
    Bug {
        name: "queue-borrows-the-wakers-count",
        file: TASK,
        edit: ("(header.calls.retain)(task);", ""),
        scenario: "futures-wake-vs-close",
        property: "no-use-after-free",
    },
    Bug {
        name: "count-given-up-before-the-wake",
        file: TASK,
        edit: ("wake(task);\n            Self::release(task);", "Self::release(task); wake(task);"),
        scenario: "futures-wake-vs-close",
        property: "no-use-after-free",
    },
    Bug {
        name: "wake-keeps-its-count",
        file: TASK,
        edit: ("wake(task);\n            Self::release(task);", "wake(task);"),
        scenario: "futures-ring-vs-close",
        property: "no-leak",
    },
    Bug {
        name: "future-dropped-twice",
        file: TASK,
        edit: ("mem::take(&mut *flag)", "*flag"),
        scenario: "futures-join-vs-end",
        property: "dropped-once",
    },
    Bug {
        name: "answer-before-the-drop",
        file: TASK,
        edit: ("unsafe { Self::drop_future(header) };", ""),
        scenario: "futures-join-vs-end",
        property: "no-data-race",
    },
    Bug {
        name: "abort-after-its-wake",
        file: TASK,
        edit: (
            "self.header().is_aborted.store(true, Relaxed);",
            "unsafe { wake(self.0.0.as_ptr().cast()) }; self.header().is_aborted.store(true, Relaxed); return;",
        ),
        scenario: "futures-abort-vs-sleep",
        property: "no-deadlock",
    },
    Bug {
        name: "any-task-is-a-peer",
        file: LOCAL,
        edit: ("self.is_in_task() && Arc::ptr_eq(&self.shared, &task.shared)", "self.is_in_task()"),
        scenario: "futures-two-runtimes",
        property: "no-deadlock",
    },
    Bug {
        name: "local-wake-outside-a-poll",
        file: LOCAL,
        edit: (
            "self.is_in_task() && Arc::ptr_eq(&self.shared, &task.shared)",
            "Arc::ptr_eq(&self.shared, &task.shared)",
        ),
        scenario: "futures-reactor",
        property: "no-deadlock",
    },
    Bug {
        name: "cancel-does-not-answer",
        file: RUN,
        edit: ("catch(|| «task.settle(None)»)", "()"),
        scenario: "futures-join-vs-close",
        property: "no-deadlock",
    },
    Bug {
        name: "panic-answers-before-the-drop",
        file: RUN,
        edit: ("let _ = catch(|| «task.drop_future()»).map_err", "()"),
        scenario: "futures-join-vs-panic",
        property: "no-data-race",
    },
    Bug {
        name: "handle-leaves-its-output",
        file: JOIN,
        edit: ("task.result().close();", "let _ = task;"),
        scenario: "futures-detach-vs-end",
        property: "right-answer",
    },
    Bug {
        name: "first-waker-is-kept",
        file: COMPLETION,
        edit: ("waker.will_wake(context.waker())", "true"),
        scenario: "futures-completion-post",
        property: "no-deadlock",
    },
    Bug {
        name: "completer-drop-is-silent",
        file: COMPLETION,
        edit: ("slot.abandon();", "let _ = slot;"),
        scenario: "futures-completion-abandon",
        property: "no-deadlock",
    },
    Bug {
        name: "completion-drop-is-silent",
        file: COMPLETION,
        edit: ("self.0.close();", ""),
        scenario: "futures-completion-cancel",
        property: "right-answer",
    },
    Bug {
        name: "wake-under-the-lock",
        file: COMPLETION,
        edit: (
            "drop(state);\n        if let Some(waker) = waker {\n            waker.wake();\n        }",
            "if let Some(waker) = waker { waker.wake(); }",
        ),
        scenario: "futures-completion-reentry",
        property: "no-deadlock",
    },
];
