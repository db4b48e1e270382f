//! Programs on which a careless search would wrongly say "holds".

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{Word, broken, reductions, search};
use crate::budget::Budget;
use crate::memory::MemoryModel::{self, Rc11, Sc};
use crate::model::{Halt, Model, Role, Script, Settings};
use crate::op::{Block, Effect, LocationId, Watch};
use crate::runtime::{Builder, WaitLoop, block_on, event, fail};
use crate::search::Options;

fn model(setup: impl FnOnce(&Builder, Word, Word)) -> Arc<Model> {
    let word = || Word::new(Role::Atomic, 32);
    Arc::new(Model::build(Settings::default(), |builder| setup(builder, word(), word())))
}

fn add_thread(builder: &Builder, code: impl Fn() + Send + Sync + 'static) {
    builder.thread("thread", Script::new().then(move |()| code()).start(()));
}

fn add_flipper(builder: &Builder, word: Word) {
    let flip = move |(): &mut ()| word.op("flip", Effect::Xor(1), Relaxed) == 2;
    builder.thread("flipper", Script::new().until(flip).start(()));
}

fn set(ghost: LocationId, value: u64) {
    event(move |state| {
        state.set(ghost, value);
        Ok(())
    });
}

#[track_caller]
fn expect(model: &Arc<Model>, memory: MemoryModel, property: Option<&str>) {
    for options in reductions(memory) {
        assert_eq!(broken(search(model, options)), property, "{options:?}");
    }
}

#[test]
fn two_histories_at_one_source_line_stay_apart() {
    let model = model(|builder, x, y| {
        add_thread(builder, move || x.store("write", 1));
        add_thread(builder, move || x.store("wipe", 0));
        add_thread(builder, move || {
            let first = x.load("first");
            y.load("between");
            if first > x.load("second") {
                fail("monotonic", "");
            }
        });
    });
    expect(&model, Sc, Some("monotonic"));
}

#[test]
fn a_thread_that_loops_alone_does_not_hide_the_others() {
    let model = model(|builder, x, y| {
        add_flipper(builder, x);
        add_thread(builder, move || {
            y.store("write", 1);
            fail("reached", "");
        });
    });
    expect(&model, Sc, Some("reached"));
}

#[test]
fn a_thread_can_be_woken_and_then_find_its_condition_gone() {
    let model = model(|builder, x, _| {
        add_thread(builder, move || {
            x.store("set", 1);
            x.store("clear", 0);
        });
        add_thread(builder, move || {
            block_on("x", Block { unchanged: vec![Watch::new(x.0, 0)], stuck: None });
            if x.load("look") == 0 {
                fail("stays", "");
            }
        });
    });
    expect(&model, Sc, Some("stays"));
}

#[test]
fn code_that_is_not_deterministic_is_reported() {
    for options in reductions(Sc) {
        let outside = AtomicU64::new(0);
        let model = model(|builder, x, _| {
            add_thread(builder, move || x.store("write", outside.fetch_add(1, Relaxed)));
        });
        let halt = search(&model, options).counterexample.map(|found| found.halt);
        assert!(matches!(halt, Some(Halt::Unsearchable(why)) if why.contains("not deterministic")));
    }
}

#[test]
fn a_search_that_is_stopped_says_so() {
    let model = model(|builder, x, _| {
        let count = move |(): &mut ()| x.op("count", Effect::Add(1), Relaxed) == u64::MAX;
        builder.thread("counter", Script::new().until(count).start(()));
    });
    let budget = Arc::new(Budget::default().with_max_work(1000));
    assert!(crate::search::search(&model, Options::unreduced(Sc), 1, &budget).cut_short.is_some());
}

/// A thread owes something until `pays` returns `true`.
fn owing(is_flipped: bool, pays: fn(Word) -> bool) -> Arc<Model> {
    model(|builder, x, _| {
        let owed = builder.ghost("owed");
        set(owed, 1);
        builder.eventually(owed, "thread", "pays", "");
        if is_flipped {
            add_flipper(builder, x);
        }
        add_thread(builder, move || set(owed, (!pays(x)).into()));
    })
}

#[test]
fn only_a_fair_cycle_or_an_end_breaks_liveness() {
    let needs_luck = |x: Word| {
        WaitLoop::SPIN.until(|| x.load("try") == 1);
        true
    };
    expect(&owing(true, needs_luck), Sc, Some("pays"));
    expect(&owing(true, |x| x.load("try") < 2), Sc, None);
    expect(&owing(false, |x| x.load("try") == 1), Sc, Some("pays"));
}

#[test]
fn a_reader_can_count_the_changes_of_a_word_that_it_reads_late() {
    let model = model(|builder, x, flag| {
        add_thread(builder, move || {
            (0..5).for_each(|_| _ = x.op("flip", Effect::Xor(1), Relaxed));
            flag.store("tell", 1);
        });
        add_thread(builder, move || {
            if flag.load("hear") == 1 && (0..6).all(|turn| x.load("look") == turn % 2) {
                fail("counted", "");
            }
        });
    });
    expect(&model, Sc, None);
    expect(&model, Rc11, Some("counted"));
}

#[test]
fn a_load_that_only_a_stale_read_leads_to_can_be_stale_too() {
    let model = model(|builder, x, flag| {
        let hidden = Word::new(Role::Atomic, 32);
        add_thread(builder, move || [hidden, x, flag].iter().for_each(|word| word.store("set", 1)));
        add_thread(builder, move || {
            if flag.load("flag") == 1 && x.load("x") == 0 && hidden.load("hidden") == 0 {
                fail("twice", "");
            }
        });
    });
    expect(&model, Rc11, Some("twice"));
}

#[test]
fn a_write_of_the_same_value_still_releases() {
    let handing_over = |order| {
        model(|builder, flag, done| {
            let data = Word::new(Role::Cell, 32);
            add_thread(builder, move || {
                data.plain("write", Effect::Store(1));
                flag.op("touch", Effect::Or(0), order);
                done.store("tell", 1);
            });
            add_thread(builder, move || {
                if done.load("hear") == 1 {
                    flag.op("take", Effect::Or(0), Acquire);
                    data.plain("read", Effect::Load);
                }
            });
        })
    };
    expect(&handing_over(Release), Rc11, None);
    expect(&handing_over(Relaxed), Rc11, Some("no-data-race"));
}
