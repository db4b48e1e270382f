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

/// Adds an operation beside the one that was asked for, at the fault's own line.
#[track_caller]
fn beside(site: &'static str, word: LocationId, effect: Effect, order: Ordering) -> u64 {
    perform(Op {
        effect,
        location: Some(word),
        source: std::panic::Location::caller(),
        is_plain: false,
        site,
        order,
        retry: Retry::Outside,
        planted: true,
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
            note_planted("leaves admission before its ring", None);
            beside("admission.leave-early", admission, Effect::Sub(1), Release);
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
            note_planted("leaves without a write", None);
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
            note_planted("publishes \"unbound\" before the gate is retired", None);
            beside("mode.publish-early", mode, Effect::And(!bound), Release);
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
                note_planted("sets a hint after its push", None);
                beside("hint.set", hint, Effect::Store(1), Release);
            }
            ("posted.take", _) => _ = beside("hint.clear", hint, Effect::Store(0), Relaxed),
            // The hint counts as one more pin.
            ("admission.join", _) => {
                note_planted("takes the hint for a producer inside", None);
                return result + beside("hint.check", hint, Effect::Load, Acquire);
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
            note_planted("acknowledges until no request is left", None);
            let settle = || beside("gate.settle", gate, Effect::And(!requested), Acquire);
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
                note_planted("is admitted before its generation is checked", None);
                beside("admission.enter-unchecked", admission, Effect::Add(1), Relaxed);
                beside("admission.back-out", admission, Effect::Sub(1), Release);
            }
            word
        }
        ("gate.bind", Effect::Exchange { current, .. })
            if beside("admission.check-idle", admission, Effect::Load, Acquire) & pins != 0 =>
        {
            note_planted("takes a pin for a request", None);
            current | requested
        }
        _ => perform(op),
    });
}

pub(super) fn stop_coalesces_away(builder: &Builder, layout: &Layout) {
    let (requested, stopped) = (layout.mask("gate", "Requested"), layout.mask("gate", "Stopped"));
    builder.intercept(move |op| match op.effect {
        Effect::Exchange { current, new, .. }
            if op.site == "gate.request"
                && current & requested != 0
                && new ^ current == stopped =>
        {
            note_planted("leaves without writing the stop", None);
            current
        }
        _ => perform(op),
    });
}

pub(super) fn source_not_rechecked(builder: &Builder, _: &Layout) {
    builder.intercept(|op| {
        if op.site == "jobs.check" && is_after("gate.acknowledge") {
            note_planted("skips the source", None);
            return 0;
        }
        perform(op)
    });
}

pub(super) fn abandon_drops_post(builder: &Builder, layout: &Layout) {
    let claimed = layout.mask("wait", "Claimed");
    let waits = layout.all("wait");
    builder.intercept(move |op| {
        let is_on_a_wait = op.location.is_some_and(|word| waits.contains(&word));
        if op.site == "mailbox.shut" && is_on_a_wait && !is_after("gate.seal") {
            note_planted("overlooks a claim", None);
            return instead(&op, op.effect.clone()) & !claimed;
        }
        perform(op)
    });
}

pub(super) fn old_wake_reaches_new_task(builder: &Builder, layout: &Layout) {
    let inherited = layout.mask("wake", "Inherited");
    builder.intercept(move |op| {
        if op.site == "wake.rearm-inherited" {
            note_planted("takes the last task's wake for this one's", None);
            return instead(&op, op.effect.clone()) & !inherited;
        }
        perform(op)
    });
}

pub(super) fn kept_notifier_posts(builder: &Builder, layout: &Layout) {
    // The kept notifier has the first generation.
    let first_life = 1 << layout.mask("gate", "gen").trailing_zeros();
    builder.intercept(move |op| {
        if op.site == "gate.check-live" {
            note_planted("takes the first gate for live", None);
            return first_life;
        }
        perform(op)
    });
}
