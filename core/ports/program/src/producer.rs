//! The producer's half. It holds plain handles, and runs in whatever the port calls it from.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU32};

use corogate_core::backend::Hosted;
use corogate_core::{Backend, ExecutorHandle, Notifier, Post, Request, WaitHandle, WakeHandle};

use crate::{TABLES, When};

/// The rounds up to this one complete a wait. The later ones wake the task.
pub(crate) const WAIT_ROUNDS: u32 = 4;

pub(crate) static RINGS: AtomicU32 = AtomicU32::new(0);

/// A handle's two words. `ROUND` publishes them.
struct Shared([AtomicU32; 2]);

impl Shared {
    const fn new() -> Self {
        Self([AtomicU32::new(0), AtomicU32::new(0)])
    }

    fn set(&self, slot: u32, generation: u32) {
        self.0[0].store(slot, Relaxed);
        self.0[1].store(generation, Relaxed);
    }

    fn get(&self) -> [u32; 2] {
        self.0.each_ref().map(|word| word.load(Relaxed))
    }
}

static GATE: Shared = Shared::new();
static TARGET: Shared = Shared::new();
static ROUND: AtomicU32 = AtomicU32::new(0);
static IS_ORDERED: AtomicBool = AtomicBool::new(false);

/// Uses both halves of the value, which are two words on a 32-bit target.
pub(crate) fn value_of(round: u32) -> u64 {
    u64::from(round) * 0x0000_0003_0000_0007
}

pub(crate) fn set_gate(gate: ExecutorHandle) {
    GATE.set(gate.slot, gate.generation);
}

/// Asks for a producer, which starts at the owner's next block.
pub(crate) fn order(round: u32, slot: u32, generation: u32) {
    TARGET.set(slot, generation);
    // Release pairs with `produce`.
    ROUND.store(round, Release);
    IS_ORDERED.store(true, Relaxed);
}

/// Gives each order once, so a spurious wake starts no second producer.
pub(crate) fn take_order() -> Option<When> {
    let is_odd = ROUND.load(Relaxed) % 2 == 1;
    let when = if is_odd { When::BeforeBlock } else { When::WhileBlocked };
    IS_ORDERED.swap(false, Relaxed).then_some(when)
}

/// Ends the round: posts, requests and rings.
pub fn produce(backend: &impl Backend) {
    let ring = Hosted(|| {
        RINGS.fetch_add(1, Relaxed);
        if !cfg!(feature = "no-ring") {
            backend.ring();
        }
    });
    // Acquire pairs with `order`.
    let round = ROUND.load(Acquire);
    let [slot, generation] = GATE.get();
    let notifier = Notifier::new(TABLES, ring, ExecutorHandle { slot, generation });
    let [slot, generation] = TARGET.get();
    let heard = if round <= WAIT_ROUNDS {
        notifier.notify(WaitHandle { slot, generation }, value_of(round))
    } else {
        notifier.wake(WakeHandle { slot, generation })
    };
    assert_eq!((heard.post, heard.request), (Post::Posted, Some(Request::IdleWake)));
}
