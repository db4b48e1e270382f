//! Judges an execution that ends with the owner blocked: the core's failure, or the script's?

use std::sync::Arc;

use corogate_core::Post;
use corogate_engine::model::{Checked, Ghost, Violation, ensure};
use corogate_engine::op::LocationId;
use corogate_engine::runtime::{Builder, event};

use crate::property::{NO_FALSE_REFUSAL, NO_LOST_WAKE};
use crate::{Gate, Layout};

/// Breaks where the script itself leaves the owner waiting for ever.
pub const EVERY_THREAD_ENDS: &str = "every-thread-ends";

/// What the owner sleeps on.
#[derive(Clone, Copy)]
pub(super) struct Sleep {
    pub gate: Gate,
    /// If the driver sleeps: one bit for each wait that has no outcome.
    pub awaited: Option<u64>,
}

/// Ghost words. Lives of gates and waits are bit numbers in them.
#[derive(Clone)]
pub struct Stalls {
    /// By gate life: the waits whose winning post was followed by a request to that gate.
    notified: Arc<[LocationId]>,
    /// The gates that were requested after a wake. Bit 0 stands for a wake with no request.
    wake_gates: LocationId,
    pins: LocationId,
    /// While the owner waits: its line, and the parts of its [`Sleep`], which a join lacks.
    line: LocationId,
    life: LocationId,
    slot: LocationId,
    awaited: LocationId,
}

impl Stalls {
    /// For a script that registers at most `gates` gates.
    pub fn new(builder: &Builder, gates: usize, may_stay_asleep: bool) -> Self {
        let layout = Layout::of(builder);
        let [wake_gates, pins, line, life, slot, awaited] =
            ["wake gates", "pins", "line", "life", "slot", "awaited"].map(|it| builder.ghost(it));
        let notified = (0..=gates).map(|_| builder.ghost("notified")).collect();
        let stalls = Self { notified, wake_gates, pins, line, life, slot, awaited };
        let judge = stalls.clone();
        builder.at_end(move |ghost, blocked| match ghost.get(life) {
            _ if blocked.is_empty() => Ok(()),
            0 => judge.judge_join(ghost),
            _ => judge.judge_sleep(ghost, &layout, may_stay_asleep),
        });
        stalls
    }

    fn judge_join(&self, ghost: &Ghost<'_>) -> Checked {
        let start = format!("the join at line {} never ends", ghost.get(self.line));
        let message = format_args!("{start}, because a pin is never given back");
        ensure(ghost.get(self.pins) == 0, EVERY_THREAD_ENDS, message)?;
        let message = format!("{start}, although every producer has left");
        Err(Violation { property: NO_FALSE_REFUSAL, message })
    }

    fn judge_sleep(&self, ghost: &Ghost<'_>, layout: &Layout, is_allowed: bool) -> Checked {
        let start = format!("the owner stays blocked at line {}", ghost.get(self.line));
        let lost = |is_lost: bool, why: String| {
            ensure(!is_lost, NO_LOST_WAKE, format_args!("{start} although {why}"))
        };
        let (life, awaited) = (ghost.get(self.life), ghost.get(self.awaited));
        let owed = awaited & ghost.get(self.notified[life as usize]) & !1;
        lost(owed != 0, format!("the notify of w{} has finished", owed.trailing_zeros()))?;
        let gate = ghost.get(layout.all("gate")[ghost.get(self.slot) as usize - 1]);
        lost(gate & layout.mask("gate", "Requested") != 0, "a request is published".into())?;
        let is_stopped = gate & layout.mask("gate", "Stopped") != 0;
        lost(awaited != 0 && is_stopped, "a stop has finished".into())?;
        let is_queued = |list| awaited != 0 && ghost.get(layout.word(list)) != 0;
        let is_notified = ghost.get(self.wake_gates) == 1 << life;
        lost(is_queued("wake.posted") && is_notified, "a task's wake has finished".into())?;
        let why = if is_queued("wait.posted") || is_queued("wake.posted") {
            format!("something is posted, and no request of e{life} follows that post")
        } else {
            "no thread is left to wake it".to_owned()
        };
        ensure(is_allowed, EVERY_THREAD_ENDS, format_args!("{start}, because {why}"))
    }

    pub(super) fn count_pins(&self, change: i64) {
        update(self.pins, move |pins| pins.wrapping_add_signed(change));
    }

    pub(super) fn notified(&self, gate: Gate, waits: u64) {
        if waits != 0 {
            update(self.notified[gate.life as usize], move |earlier| earlier | waits);
        }
    }

    pub(super) fn woke(&self, heard: Post, gate: Option<Gate>) {
        if heard == Post::Posted {
            update(self.wake_gates, move |gates| gates | 1 << gate.map_or(0, |gate| gate.life));
        }
    }

    /// Runs `wait`, which is a join if there is no `sleep`.
    pub(super) fn during(&self, line: u32, sleep: Option<Sleep>, wait: impl FnOnce()) {
        let gate = sleep.map(|sleep| sleep.gate);
        let words = [self.line, self.life, self.slot, self.awaited];
        let values = [
            line.into(),
            gate.map_or(0, |gate| gate.life.into()),
            gate.map_or(0, |gate| gate.handle.split().0.into()),
            // No wait has life 0, so that bit can say that it is the driver who sleeps.
            sleep.and_then(|sleep| sleep.awaited).map_or(0, |waits| waits | 1),
        ];
        words.into_iter().zip(values).for_each(|(word, value)| update(word, move |_| value));
        wait();
        words.into_iter().for_each(|word| update(word, |_| 0));
    }
}

fn update(word: LocationId, change: impl Fn(u64) -> u64 + Send + Sync + 'static) {
    event(move |ghost| {
        ghost.set(word, change(ghost.get(word)));
        Ok(())
    });
}
