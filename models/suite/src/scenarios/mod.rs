//! The built-in scenarios. Each is written once, runs the shipped core, and serves every engine.

// Not declared by the macro below, where rustfmt would not find them.
mod abandon_vs_post;
mod arm_idle_vs_request;
mod arm_vs_ring;
mod backend_descriptor;
mod backend_epoll;
mod backend_event;
mod backend_futex;
mod backend_hosted;
mod backend_wfi;
mod cancel_vs_post;
mod capacity;
mod deadline_vs_sleep;
mod drain_ack_coalescing;
mod duplicate_confirm;
mod endless_requests;
mod glance_vs_post;
mod guarded_close;
mod inbox_handover;
mod inherit_vs_wake;
mod job_vs_sleep;
mod join_vs_last_touch;
mod kept_notifier;
mod main_return_with_children;
mod panic_terminal_close;
mod panic_with_peers;
mod pin_after_closed;
mod post_vs_close;
mod post_vs_sleep;
mod producer_pinning;
mod rearm_vs_wake;
mod relaxed;
mod request_vs_seal;
mod request_vs_terminal_close;
mod ring_vs_reset;
mod slot_reuse;
mod stale_destroy;
mod stale_generation;
mod stop_vs_sleep;
mod teardown_in_flight;
mod unbind_vs_observer;
mod wait_reuse;
mod wake_before_block;
mod wake_coalescing;
mod wake_vs_end;
mod wake_vs_suspend;
mod whole_life;
mod yield_vs_post;

use std::sync::Arc;

use corogate_harness::backend::BackendUnderTest;
use corogate_harness::{ScenarioBuilder, Widths};

/// The most producers in any check.
pub const MAX_PRODUCERS: usize = 64;

macro_rules! scenarios {
    ($($module:ident,)*) => {
        /// Their files, by their paths below `src`.
        pub const SOURCES: &[(&str, &str)] = &[
            ("scenarios/relaxed.rs", include_str!("relaxed.rs")),
            $((
                concat!("scenarios/", stringify!($module), ".rs"),
                include_str!(concat!(stringify!($module), ".rs")),
            )),*
        ];

        /// Every built-in scenario.
        pub fn all() -> Vec<Arc<Scenario>> {
            vec![$(Arc::new($module::scenario())),*]
        }
    };
}

scenarios! {
    request_vs_terminal_close,
    panic_terminal_close,
    stale_destroy,
    producer_pinning,
    pin_after_closed,
    duplicate_confirm,
    drain_ack_coalescing,
    arm_idle_vs_request,
    wake_before_block,
    post_vs_sleep,
    post_vs_close,
    request_vs_seal,
    cancel_vs_post,
    abandon_vs_post,
    stop_vs_sleep,
    job_vs_sleep,
    deadline_vs_sleep,
    stale_generation,
    kept_notifier,
    capacity,
    slot_reuse,
    wait_reuse,
    inbox_handover,
    unbind_vs_observer,
    arm_vs_ring,
    ring_vs_reset,
    rearm_vs_wake,
    inherit_vs_wake,
    join_vs_last_touch,
    guarded_close,
    wake_vs_suspend,
    wake_coalescing,
    wake_vs_end,
    teardown_in_flight,
    whole_life,
    main_return_with_children,
    panic_with_peers,
    endless_requests,
    yield_vs_post,
    glance_vs_post,
    backend_futex,
    backend_descriptor,
    backend_epoll,
    backend_event,
    backend_wfi,
    backend_hosted,
}

pub fn find(name: &str) -> Option<Arc<Scenario>> {
    all().into_iter().find(|scenario| scenario.name == name)
}

/// How many producers each search takes in the quick, ci and deep profiles.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub unfused: [usize; 3],
    /// Left out where it is no more than `unfused`.
    pub fused: [usize; 3],
    /// Under weak memory.
    pub weak: [usize; 3],
}

impl Sizes {
    /// For producers that are all alike, and take few steps.
    pub const LIGHT: Self = Self { unfused: [3, 4, 6], fused: [6, 10, 14], weak: [3, 4, 6] };
    /// For producers that each have a wait, or an owner with much to do.
    pub const HEAVY: Self = Self { unfused: [2, 3, 4], fused: [3, 4, 5], weak: [2, 3, 4] };
    /// For the heaviest.
    pub const HEAVIEST: Self = Self { unfused: [2, 2, 3], fused: [2, 3, 4], weak: [2, 3, 3] };
}

/// A concurrent program at any number of producers.
pub struct Scenario {
    pub name: String,
    /// One sentence.
    pub description: String,
    /// Those that it is written to put at risk. All others are checked too.
    pub properties: Vec<&'static str>,
    /// None if it has no producers to count.
    pub sizes: Option<Sizes>,
    /// Few bits let a check reach the last generation.
    pub generation_bits: u32,
    /// The only width of word to check it on, if it names one.
    pub word_bits: Option<u32>,
    /// loom gets a preemption fewer for those.
    pub has_long_executions: bool,
    /// Whether every fair execution ends. Only a search of states can follow one that does not.
    pub ends: bool,
    /// Its source, if that is not in this program.
    pub text: Option<String>,
    pub build: Box<dyn Fn(&ScenarioBuilder<'_>) + Send + Sync>,
}

impl Scenario {
    pub fn new(
        name: &str,
        description: &str,
        properties: &[&'static str],
        sizes: Sizes,
        build: impl Fn(&ScenarioBuilder<'_>) + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            properties: properties.to_vec(),
            sizes: Some(sizes),
            generation_bits: Widths::DEFAULT.generation_bits,
            word_bits: None,
            has_long_executions: false,
            ends: true,
            text: None,
            build: Box::new(build),
        }
    }

    /// The scenario that every backend is put through.
    fn of_backend(backend: BackendUnderTest, name: &str, description: &str) -> Self {
        let sizes = Sizes { unfused: [1, 2, 2], fused: [2, 2, 3], weak: [2; 3] };
        let build = move |setup: &ScenarioBuilder<'_>| backend.build(setup);
        let scenario = Self::new(name, description, &BackendUnderTest::PROPERTIES, sizes, build);
        Self { has_long_executions: true, ..scenario }
    }

    /// One that makes its own threads, whatever the number of producers.
    pub fn fixed(
        name: &str,
        description: &str,
        properties: &[&'static str],
        build: impl Fn(&ScenarioBuilder<'_>) + Send + Sync + 'static,
    ) -> Self {
        Self { sizes: None, ..Self::new(name, description, properties, Sizes::LIGHT, build) }
    }
}
