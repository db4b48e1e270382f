//! The built-in scenarios. Each is written once, runs the shipped core, and serves every engine.

use std::sync::Arc;

use crate::harness::Stage;

macro_rules! scenarios {
    ($($module:ident,)*) => {
        $(mod $module;)*

        /// Every built-in scenario.
        pub(crate) fn all() -> Vec<Arc<Scenario>> {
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
    backend_futex,
    backend_descriptor,
    backend_epoll,
    backend_event,
    backend_wfi,
    backend_hosted,
}

pub(crate) fn find(name: &str) -> Option<Arc<Scenario>> {
    all().into_iter().find(|scenario| scenario.name == name)
}

/// How many producers each search takes in the quick, ci and deep profiles.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    pub unfused: [usize; 3],
    /// Left out where it is no more than `unfused`.
    pub fused: [usize; 3],
    pub loom: [usize; 3],
}

impl Sizes {
    /// For producers that are all alike, and take few steps.
    pub const LIGHT: Self = Self { unfused: [3, 4, 6], fused: [6, 10, 14], loom: [1, 2, 2] };
    /// For producers that each have a wait, or an owner with much to do.
    pub const HEAVY: Self = Self { unfused: [2, 3, 4], fused: [3, 4, 5], loom: [1, 2, 2] };
    /// For the heaviest.
    pub const HEAVIEST: Self = Self { unfused: [2, 2, 3], fused: [2, 3, 4], loom: [1, 2, 2] };
}

/// A concurrent program at any number of producers.
pub(crate) struct Scenario {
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
    /// How many preemptions fewer than usual loom gets, because its executions are long.
    pub spared_preemptions: usize,
    /// Its source, if that is not in this program.
    pub text: Option<String>,
    pub build: Box<dyn Fn(&Stage<'_>) + Send + Sync>,
}

impl Scenario {
    pub fn new(
        name: &str,
        description: &str,
        properties: &[&'static str],
        sizes: Sizes,
        build: impl Fn(&Stage<'_>) + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            properties: properties.to_vec(),
            sizes: Some(sizes),
            generation_bits: crate::model::Settings::default().generation_bits,
            word_bits: None,
            spared_preemptions: 0,
            text: None,
            build: Box::new(build),
        }
    }

    /// One that makes its own threads, whatever the number of producers.
    pub fn fixed(
        name: &str,
        description: &str,
        properties: &[&'static str],
        build: impl Fn(&Stage<'_>) + Send + Sync + 'static,
    ) -> Self {
        Self { sizes: None, ..Self::new(name, description, properties, Sizes::LIGHT, build) }
    }
}
