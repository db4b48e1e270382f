//! Programs on which a careless search would wrongly say "holds".

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

use corogate_core::atomics::Atomic;

use super::{PLAIN, reductions, search};
use crate::engines::{self, Control, Searched};
use crate::model::{
    Block, Builder, Halt, Model, Script, Settings, Word, block_on, event, fail, spin_until,
};

fn model(setup: impl FnOnce(&Builder, Word, Word)) -> Arc<Model> {
    let word = |name| Word::new(name, 0, &[], 32, 0);
    Arc::new(Model::build(Settings::default(), |builder| setup(builder, word("x"), word("y"))))
}

fn add_thread(builder: &Builder, code: impl Fn() + Send + Sync + 'static) {
    builder.thread("thread", Script::new().then(move |()| code()).start(()));
}

fn broken(searched: Searched) -> Option<&'static str> {
    searched.finding.map(|finding| match finding.halt {
        Halt::Violation(violation) => violation.property,
        Halt::Unsearchable(reason) => panic!("{reason}"),
    })
}

fn refusal(searched: Searched) -> String {
    match searched.finding.map(|finding| finding.halt) {
        Some(Halt::Unsearchable(reason)) => reason,
        other => panic!("the search gave {other:?}"),
    }
}

#[test]
fn two_histories_at_one_source_line_stay_apart() {
    let model = model(|builder, x, y| {
        add_thread(builder, move || x.store("write", 1, SeqCst));
        add_thread(builder, move || x.store("wipe", 0, SeqCst));
        add_thread(builder, move || {
            let first = x.load("first", SeqCst);
            y.load("between", SeqCst);
            if first > x.load("second", SeqCst) {
                fail("monotonic", "");
            }
        });
    });
    reductions().for_each(|options| assert_eq!(broken(search(&model, options)), Some("monotonic")));
}

#[test]
fn a_thread_that_loops_alone_does_not_hide_the_others() {
    let model = model(|builder, x, y| {
        let flip = move |(): &mut ()| x.swap("flip", 1 - x.load("look", SeqCst), SeqCst) == 2;
        builder.thread("looper", Script::new().until(flip).start(()));
        add_thread(builder, move || {
            y.store("write", 1, SeqCst);
            fail("reached", "");
        });
    });
    reductions().for_each(|options| assert_eq!(broken(search(&model, options)), Some("reached")));
}

#[test]
fn a_blocked_thread_can_see_a_passing_value() {
    let model = model(|builder, x, _| {
        add_thread(builder, move || {
            [1, 0].into_iter().for_each(|value| x.store("blink", value, SeqCst))
        });
        add_thread(builder, move || {
            block_on("the blink", Block { unchanged: vec![(x.0, 0)], stuck: None });
            fail("seen", "");
        });
    });
    reductions().for_each(|options| assert_eq!(broken(search(&model, options)), Some("seen")));
}

#[test]
fn code_that_is_not_deterministic_is_reported() {
    for options in reductions() {
        let outside = AtomicU64::new(0);
        let model = model(|builder, x, _| {
            add_thread(builder, move || x.store("write", outside.fetch_add(1, Relaxed), SeqCst));
        });
        assert!(refusal(search(&model, options)).contains("not deterministic"));
    }
}

#[test]
fn a_search_that_is_stopped_says_so() {
    let model = model(|builder, x, _| {
        let count = move |(): &mut ()| x.fetch_add("count", 1, SeqCst) == u64::MAX;
        builder.thread("counter", Script::new().until(count).start(()));
    });
    let control = Arc::new(Control::limited_to(1000));
    assert!(engines::stateright::search(&model, PLAIN, &control).cut_short.is_some());
}

/// One thread owes a step while another flips a word for ever. `needs_luck` if it waits for a 1.
fn starves(needs_luck: bool) -> Option<&'static str> {
    let model = model(|builder, x, _| {
        let owed = builder.ghost("owed");
        let owe = move |debt| {
            event(move |ghost| {
                ghost.set(owed, debt);
                Ok(())
            });
        };
        owe(1);
        builder.eventually(owed, "pays", "");
        let flip = move |(): &mut ()| x.swap("flip", 1 - x.load("look", SeqCst), SeqCst) == 2;
        builder.thread("flipper", Script::new().until(flip).start(()));
        add_thread(builder, move || {
            spin_until("a 1", None, || x.load("try", SeqCst) == 1 || !needs_luck);
            owe(0);
        });
    });
    broken(search(&model, PLAIN))
}

#[test]
fn only_a_fair_cycle_breaks_liveness() {
    assert_eq!((starves(true), starves(false)), (Some("pays"), None));
}

fn message_passing(publish: Ordering, receive: Ordering) -> Arc<Model> {
    model(|builder, data, flag| {
        add_thread(builder, move || {
            data.store("write", 1, Relaxed);
            flag.store("publish", 1, publish);
        });
        add_thread(builder, move || {
            if flag.load("receive", receive) == 1 && data.load("read", Relaxed) == 0 {
                fail("ordered", "");
            }
        });
    })
}

#[test]
fn both_models_of_weak_memory_need_both_halves_of_a_pair() {
    let control = Arc::new(Control::default());
    for (publish, receive) in [(Release, Acquire), (Relaxed, Acquire), (Release, Relaxed)] {
        let model = message_passing(publish, receive);
        let expected = ((publish, receive) != (Release, Acquire)).then_some("ordered");
        assert_eq!(broken(engines::loom::search(&model, None, false, &control)), expected);
        let shortest = engines::stateright::shortest(&model, true, None, 1000, &control);
        assert_eq!(shortest.is_some(), expected.is_some());
        assert_eq!(broken(search(&model, PLAIN)), None);
    }
}

#[test]
fn loom_says_which_bound_it_came_down_to() {
    let model = model(|builder, x, _| {
        for _ in 0..3 {
            add_thread(builder, move || (0..3).for_each(|_| _ = x.fetch_add("count", 1, SeqCst)));
        }
    });
    let control = Arc::new(Control::default());
    let size = |bound| engines::loom::search(&model, Some(bound), false, &control).size;
    let within = |most| {
        let searched = engines::loom::search_within(&model, 2, most, &control);
        (searched.size, searched.lowered_bound, searched.cut_short)
    };
    assert_eq!(within(size(2)), (size(2), None, None));
    assert_eq!(within(size(2) - 1), (size(1), Some(1), None));
    assert_eq!(within(1), (size(0), Some(0), None));
}

#[test]
fn shuttle_enumerates_a_program_that_blocks() {
    let model = model(|builder, x, _| {
        add_thread(builder, move || spin_until("a 1", None, || x.load("look", SeqCst) == 1));
        add_thread(builder, move || x.store("write", 1, SeqCst));
    });
    let searched = engines::shuttle::enumerate(&model, &Arc::new(Control::limited_to(10_000)));
    assert!(searched.size > 1 && searched.cut_short.is_none() && searched.finding.is_none());
}
