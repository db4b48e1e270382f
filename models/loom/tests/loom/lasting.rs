//! Wait loops beside memory that outlives the executions.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::{Arc, Mutex, Once};

use crate::holds;
use crate::progress::counts_to;
use crate::progress_in_memory::count_while_waiting;
use crate::reachable::List;
use crate::waiting::{MOST, limit_in_a_late_history, while_waiting};

/// A wait for which the search compares less memory, and the count that it leaves in the list.
fn count_in(list: &Mutex<Vec<List>>) -> usize {
    count_while_waiting(limit_in_a_late_history(), &|raise| raise(list.lock().unwrap()[0].count()));
    list.lock().unwrap()[0].count().take()
}

#[test]
fn a_count_in_what_the_closure_has_captured_is_seen() {
    let lists = Mutex::new(Vec::from([(); 4].map(|()| List::new())));
    counts_to(MOST, move || count_in(&lists));
}

#[test]
fn a_count_behind_a_static_that_leads_to_little_is_seen() {
    static LISTS: Mutex<Vec<List>> = Mutex::new(Vec::new());
    static FILLED: Once = Once::new();
    counts_to(MOST, || {
        FILLED.call_once(|| LISTS.lock().unwrap().push(List::new()));
        count_in(&LISTS)
    });
}

#[test]
fn a_count_in_memory_that_a_static_has_just_given_up_is_seen() {
    static LAST: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    const LEN: usize = 100_000;
    #[inline(never)]
    fn raise(counts: &mut [usize], limit: usize) {
        counts[LEN / 2] = limit.min(counts[LEN / 2] + 1);
    }
    counts_to(MOST, || {
        let mut counts = std::mem::take(&mut *LAST.lock().unwrap());
        let limit = limit_in_a_late_history();
        counts.resize(LEN, 0);
        while_waiting(|| raise(&mut counts, limit));
        let count = std::mem::take(&mut counts[LEN / 2]);
        *LAST.lock().unwrap() = counts;
        count
    });
}

type Results = Mutex<BTreeMap<usize, Box<usize>>>;

/// A search of this leaves more allocations than a comparison has room for.
fn wait_and_add_results(results: &Results) {
    for _ in 0..2 {
        black_box(limit_in_a_late_history());
    }
    while_waiting(|| _ = black_box(results));
    let mut results = results.lock().unwrap();
    let known = results.len();
    results.extend((known..known + 100).map(|key| (key, Box::new(key))));
}

#[test]
fn results_that_pile_up_do_not_cut_a_search_short() {
    static IN_A_STATIC: Results = Mutex::new(BTreeMap::new());
    holds(|| wait_and_add_results(&IN_A_STATIC));
    assert!(std::mem::take(&mut *IN_A_STATIC.lock().unwrap()).len() > 20_000);

    let captured = Arc::new(Results::default());
    holds(move || wait_and_add_results(&captured));
}
