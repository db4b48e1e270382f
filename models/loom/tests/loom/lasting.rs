//! Wait loops beside memory that outlives the executions.

use std::hint::black_box;
use std::sync::{Arc, Mutex, OnceLock};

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

#[inline(never)]
fn raise_middle(counts: &mut [usize], limit: usize) {
    let count = &mut counts[counts.len() / 2];
    *count = limit.min(*count + 1);
}

fn take_middle(counts: &mut [usize]) -> usize {
    std::mem::take(&mut counts[counts.len() / 2])
}

#[test]
fn a_count_in_what_the_closure_has_captured_is_seen() {
    let lists = Mutex::new(Vec::from([(); 4].map(|()| List::new())));
    counts_to(MOST, move || count_in(&lists));

    let make = || Mutex::new(vec![List::new()]);
    let of_another_thread = std::thread::spawn(make).join().unwrap();
    counts_to(MOST, move || count_in(&of_another_thread));
}

#[test]
fn a_count_in_what_the_test_has_put_in_a_static_before_its_search_is_seen() {
    static LISTS: Mutex<Vec<List>> = Mutex::new(Vec::new());
    LISTS.lock().unwrap().push(List::new());
    counts_to(MOST, || count_in(&LISTS));
}

#[test]
fn a_count_beside_results_that_pile_up_is_seen() {
    let both = Arc::new((Mutex::new(vec![List::new()]), Mutex::new(Vec::new())));
    counts_to(MOST, move || {
        both.1.lock().unwrap().push(vec![0_u8; 100_000]);
        count_in(&both.0)
    });
}

#[test]
fn what_another_test_keeps_in_a_static_cuts_no_search_short() {
    static KEPT: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
    std::thread::spawn(|| KEPT.lock().unwrap().resize(20_000, vec![1])).join().unwrap();
    holds(|| while_waiting(|| _ = black_box(&KEPT)));
    *KEPT.lock().unwrap() = Vec::new();
}

#[test]
fn a_count_in_a_captured_vector_that_the_search_makes_grow_is_seen() {
    let counts = Mutex::new(vec![0; 4]);
    counts_to(MOST, move || {
        let limit = limit_in_a_late_history();
        counts.lock().unwrap().resize(4 + 1000 * limit, 0);
        while_waiting(|| raise_middle(&mut counts.lock().unwrap(), limit));
        take_middle(&mut counts.lock().unwrap())
    });
}

#[test]
fn a_count_behind_many_handles_in_a_static_is_seen() {
    static HANDLES: OnceLock<[Arc<Mutex<Vec<List>>>; 32]> = OnceLock::new();
    let share = |lists| std::array::from_fn(|_| Arc::clone(&lists));
    counts_to(MOST, move || {
        count_in(&HANDLES.get_or_init(|| share(Arc::new(Mutex::new(vec![List::new()]))))[0])
    });
}

#[test]
fn a_count_that_each_execution_puts_behind_a_static_is_seen() {
    static ROWS: Mutex<Vec<Vec<usize>>> = Mutex::new(Vec::new());
    counts_to(MOST, || {
        let limit = limit_in_a_late_history();
        // The new rows are likely to get the addresses of the old ones.
        drop(std::mem::take(&mut *ROWS.lock().unwrap()));
        *ROWS.lock().unwrap() = vec![vec![0; 200]; 200];
        while_waiting(|| raise_middle(&mut ROWS.lock().unwrap()[100], limit));
        take_middle(&mut ROWS.lock().unwrap()[100])
    });
}

#[test]
fn a_count_in_memory_that_a_static_has_just_given_up_is_seen() {
    static LAST: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    counts_to(MOST, || {
        let mut counts = std::mem::take(&mut *LAST.lock().unwrap());
        let limit = limit_in_a_late_history();
        counts.resize(300_000, 0);
        while_waiting(|| raise_middle(&mut counts, limit));
        let count = take_middle(&mut counts);
        *LAST.lock().unwrap() = counts;
        count
    });
}

#[test]
fn a_count_in_a_registry_that_another_test_has_filled_is_seen() {
    static REGISTRY: Mutex<Vec<Vec<usize>>> = Mutex::new(Vec::new());
    // The second is so large that the search looks through it only once.
    for others in [200, 2000] {
        let fill = move || {
            let mut entries = vec![vec![0]; others];
            entries.reserve(1);
            entries
        };
        *REGISTRY.lock().unwrap() = std::thread::spawn(fill).join().unwrap();
        REGISTRY.lock().unwrap().push(vec![0]);
        #[inline(never)]
        fn with_own(action: &dyn Fn(&mut [usize])) {
            action(REGISTRY.lock().unwrap().last_mut().unwrap());
        }
        counts_to(MOST, || {
            let limit = limit_in_a_late_history();
            while_waiting(|| with_own(&|counts| raise_middle(counts, limit)));
            take_middle(REGISTRY.lock().unwrap().last_mut().unwrap())
        });
    }
    *REGISTRY.lock().unwrap() = Vec::new();
}

#[test]
fn a_count_that_the_thread_has_got_from_another_of_the_system_is_seen() {
    counts_to(MOST, || {
        let mut rows = std::thread::spawn(|| vec![vec![0]]).join().unwrap();
        let limit = limit_in_a_late_history();
        while_waiting(|| raise_middle(&mut black_box(&mut rows)[0], limit));
        take_middle(&mut rows[0])
    });

    static TABLE: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    *TABLE.lock().unwrap() = std::thread::spawn(|| vec![0; 1 << 20]).join().unwrap();
    counts_to(MOST, || {
        let (mut table, limit) = (TABLE.lock().unwrap(), limit_in_a_late_history());
        let mut entry = &mut table[500_000..500_001];
        while_waiting(|| raise_middle(black_box(&mut entry), limit));
        take_middle(entry)
    });
    *TABLE.lock().unwrap() = Vec::new();
}
