//! Faults between the shipped core and its atomics. Each knows an operation by its site, and
//! changes it, leaves it out, or adds another.

use corogate_core::atomics::Field;
use corogate_core::atomics::Ordering::{self, Acquire, Relaxed, Release};
use corogate_engine::op::{Effect, LocationId, Op, Retry};
use corogate_engine::runtime::{Builder, WaitLoop, earlier_ops, note_planted, perform};
use corogate_harness::{Layout, Word};

/// Does `effect` in the place of `op`.
fn instead(op: &Op, effect: Effect) -> u64 {
    perform(Op { effect, planted: true, ..op.clone() })
}

/// Adds an operation next to `op`, at the fault's own line.
#[track_caller]
fn beside(op: &Op, site: &'static str, word: LocationId, effect: Effect, order: Ordering) -> u64 {
    perform(Op {
        effect,
        location: Some(word),
        source: std::panic::Location::caller(),
        is_plain: false,
        site,
        order,
        retry: Retry::Outside,
        planted: true,
        ..op.clone()
    })
}

/// Whether the thread's current call has been through `site`.
fn is_after(site: &str) -> bool {
    earlier_ops(|ops| ops.iter().any(|(op, _)| op.site == site))
}

/// Makes the compare-exchange at `site` an unconditional `effect`, which claims to have won.
fn always_win(builder: &Builder, site: &'static str, effect: fn(u64, u64) -> Effect) {
    builder.intercept(move |op| match op.effect {
        Effect::Exchange { current, new, .. } if op.site == site => {
            instead(&op, effect(current, new));
            current
        }
        _ => perform(op),
    });
}

/// Leaves out each look at the posted waits that comes after `site` in the same call.
fn skip_drains_after(builder: &Builder, site: &'static str) {
    builder.intercept(move |op| {
        if op.site == "posted.check" && is_after(site) {
            note_planted("skips a drain", Some(&op));
            return 0;
        }
        perform(op)
    });
}

pub(super) fn join_skips_doorbell_tail(builder: &Builder, layout: &Layout) {
    let admission = layout.word("admission");
    builder.intercept(move |op| match (op.site, &op.effect) {
        ("doorbell.ring", _) => {
            beside(&op, "admission.leave-early", admission, Effect::Sub(1), Release);
            perform(op)
        }
        // Zero matches no generation, so the real leave gives up.
        ("admission.leave", Effect::Load) if is_after("admission.leave-early") => 0,
        _ => perform(op),
    });
}

pub(super) fn coalesce_only_loads(builder: &Builder, _: &Layout) {
    builder.intercept(|op| match op.effect {
        Effect::Exchange { current, new, .. } if op.site == "gate.request" && current == new => {
            current
        }
        _ => perform(op),
    });
}

pub(super) fn weak_idle_handshake(builder: &Builder, _: &Layout) {
    const SITES: [&str; 4] =
        ["gate.request", "gate.acknowledge", "gate.arm-idle", "gate.commit-sleep"];
    builder.intercept(|op| match op.effect {
        Effect::Exchange { current, new, .. } if SITES.contains(&op.site) => {
            let effect = Effect::Exchange { current, new, failure: Relaxed };
            instead(&Op { order: Relaxed, ..op }, effect)
        }
        _ => perform(op),
    });
}

/// Takes both later drains away: the one after the arming would cover for the poll's second.
pub(super) fn no_recheck_after_ack(builder: &Builder, _: &Layout) {
    skip_drains_after(builder, "gate.acknowledge");
}

pub(super) fn arm_overwrites_request(builder: &Builder, _: &Layout) {
    always_win(builder, "gate.arm-idle", |_, armed| Effect::Store(armed));
}

pub(super) fn generation_wraps(builder: &Builder, layout: &Layout) {
    let generation = layout.mask("wait", "gen");
    builder.intercept(move |op| {
        if op.site != "mailbox.read-generation" {
            return perform(op);
        }
        let word = instead(&op, Effect::Load);
        if (word & generation) >> generation.trailing_zeros() == 2 {
            word & !generation
        } else {
            word
        }
    });
}

pub(super) fn seal_not_exact(builder: &Builder, _: &Layout) {
    always_win(builder, "gate.seal", |_, closed| Effect::Store(closed));
}

pub(super) fn quiesce_ignores_pin(builder: &Builder, layout: &Layout) {
    let pins = layout.mask("admission", "pins");
    builder.intercept(move |op| match op.site {
        "admission.join" => instead(&op, Effect::Load) & !pins,
        _ => perform(op),
    });
}

pub(super) fn cancel_overwrites_post(builder: &Builder, _: &Layout) {
    always_win(builder, "wait.close", |open, closed| Effect::Or(open ^ closed));
}

pub(super) fn no_final_drain(builder: &Builder, _: &Layout) {
    skip_drains_after(builder, "admission.join");
}

pub(super) fn unbind_first(builder: &Builder, layout: &Layout) {
    let (mode, bound) = (layout.word("mode"), layout.mask("mode", "Bound"));
    builder.intercept(move |op| {
        if op.site == "gate.quiesce" {
            beside(&op, "mode.publish-early", mode, Effect::And(!bound), Release);
        }
        perform(op)
    });
}

pub(super) fn double_doorbell(builder: &Builder, _: &Layout) {
    always_win(builder, "gate.request", |seen, requested| Effect::Or(seen ^ requested));
}

pub(super) fn late_hint_wedges_close(builder: &Builder, _: &Layout) {
    let hint = Word::new("hint", &[Field::flag("Pending", 1)], 0).id;
    builder.intercept(move |op| {
        let result = perform(op.clone());
        match (op.site, &op.effect) {
            ("posted.push", Effect::Exchange { current, .. }) if *current == result => {
                beside(&op, "hint.set", hint, Effect::Store(1), Release);
            }
            ("posted.take", _) => _ = beside(&op, "hint.clear", hint, Effect::Store(0), Relaxed),
            // The hint counts as one more pin.
            ("admission.join", _) => {
                return result + beside(&op, "hint.check", hint, Effect::Load, Acquire);
            }
            _ => {}
        }
        result
    });
}

pub(super) fn unbounded_settle(builder: &Builder, layout: &Layout) {
    let (gate, requested) = (layout.word("gate"), layout.mask("gate", "Requested"));
    builder.intercept(move |op| {
        let result = perform(op.clone());
        if op.site == "gate.acknowledge" && op.retry == Retry::Commit {
            let settle = || beside(&op, "gate.settle", gate, Effect::And(!requested), Acquire);
            WaitLoop::SPIN.until(|| settle() & requested == 0);
        }
        result
    });
}

pub(super) fn stale_caller_breaks_bind(builder: &Builder, layout: &Layout) {
    let (admission, pins) = (layout.word("admission"), layout.mask("admission", "pins"));
    let requested = layout.mask("gate", "Requested");
    let generation = layout.mask("gate", "gen");
    builder.intercept(move |op| match (op.site, &op.effect) {
        ("gate.request", Effect::Load) => {
            let word = perform(op.clone());
            // Every caller of this scenario has the first generation.
            if (word & generation) >> generation.trailing_zeros() > 1 {
                beside(&op, "admission.enter-unchecked", admission, Effect::Add(1), Relaxed);
                beside(&op, "admission.back-out", admission, Effect::Sub(1), Release);
            }
            word
        }
        ("gate.bind", Effect::Exchange { current, .. })
            if beside(&op, "admission.check-idle", admission, Effect::Load, Acquire) & pins
                != 0 =>
        {
            current | requested
        }
        _ => perform(op),
    });
}
