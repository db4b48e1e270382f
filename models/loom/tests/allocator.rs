//! Wait loops under a global allocator, and those whose memory cannot all be compared.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[path = "loom/waiting.rs"]
mod waiting;

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::panic;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex};

use corogate_loom::model::{Builder, Verdict};
use libc::{MAP_ANONYMOUS, MAP_PRIVATE, PROT_READ, PROT_WRITE, SYS_mmap};
use waiting::{
    ALMOST, MOST, count_in, count_in_buffer, far_below, limit_in_a_late_history, while_waiting,
    word_at,
};

const TOO_MANY_BYTES: usize = 100 << 20;

/// Puts a header before each allocation, which says whether that has pages of its own.
struct WithHeader {
    avoids_glibc: AtomicBool,
    never_frees: AtomicBool,
}

#[global_allocator]
static ALLOCATOR: WithHeader =
    WithHeader { avoids_glibc: AtomicBool::new(false), never_frees: AtomicBool::new(false) };

/// The whole allocation, and the offset of the caller's part.
fn with_header(layout: Layout) -> (Layout, usize) {
    Layout::new::<u128>().extend(layout).unwrap()
}

/// It goes past the C library, whose `mmap` has a hook.
fn map_pages(bytes: usize) -> *mut u8 {
    let (access, kind) = (PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
    // SAFETY: it asks for new pages, wherever there is room.
    let start = unsafe { libc::syscall(SYS_mmap, 0_usize, bytes, access, kind, -1, 0_usize) };
    std::ptr::with_exposed_provenance_mut(start.try_into().unwrap_or(0))
}

// SAFETY: it gives a part of an allocation that fits the layout, as none is aligned beyond a page.
unsafe impl GlobalAlloc for WithHeader {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (whole, offset) = with_header(layout);
        let is_mapped = self.avoids_glibc.load(Relaxed);
        // SAFETY: the allocation has room for the header and the caller's part.
        unsafe {
            let start = if is_mapped { map_pages(whole.size()) } else { System.alloc(whole) };
            if start.is_null() {
                return start;
            }
            start.write(is_mapped.into());
            start.add(offset)
        }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        let (whole, offset) = with_header(layout);
        // SAFETY: `alloc` has made it from the same layout.
        unsafe {
            let start = pointer.sub(offset);
            match start.read() {
                0 if self.never_frees.load(Relaxed) => {}
                0 => System.dealloc(start, whole),
                _ => _ = libc::munmap(start.cast(), whole.size()),
            }
        }
    }
}

/// The verdict on a test that fails if a count in the middle of so many bytes gets to `ALMOST`.
fn verdict(bytes: usize, limit: fn() -> usize) -> Verdict {
    let body = move || assert_ne!(count_in_buffer(bytes, bytes / 2, limit()), ALMOST);
    Builder::exhaustive().search(&false.into(), body).verdict
}

fn a_wrapper_of_glibc_hides_nothing() {
    assert_eq!(verdict(30_000, || 0), Verdict::Holds);
    assert!(matches!(verdict(30_000, limit_in_a_late_history), Verdict::Violated(_)));
}

fn a_loop_that_can_reach_too_much_never_holds() {
    let with_many_allocations = || {
        let boxes: Vec<_> = (0..20_000).map(Box::new).collect();
        while_waiting(|| _ = black_box(&boxes));
    };
    let of_many = Builder::exhaustive().search(&false.into(), with_many_allocations).verdict;
    let table = vec![0_u8; TOO_MANY_BYTES];
    let with_table = move || while_waiting(|| _ = black_box(&table));
    let of_captured = Builder::exhaustive().search(&false.into(), with_table).verdict;
    let pages = map_pages(TOO_MANY_BYTES);
    let address = pages.expose_provenance();
    let with_pages = move || while_waiting(|| _ = black_box(address));
    let of_pages = Builder::exhaustive().search(&false.into(), with_pages).verdict;
    static OF_ANOTHER_TEST: AtomicUsize = AtomicUsize::new(0);
    black_box(&OF_ANOTHER_TEST).store(address, Relaxed);
    assert_holds(|| while_waiting(|| {}));
    OF_ANOTHER_TEST.store(0, Relaxed);
    // SAFETY: the searches have ended.
    unsafe { libc::munmap(pages.cast(), TOO_MANY_BYTES) };
    for verdict in [verdict(TOO_MANY_BYTES, || 0), of_many, of_captured, of_pages] {
        let says_so =
            matches!(&verdict, Verdict::Incomplete(why) if why.contains("too much memory"));
        assert!(says_so, "{verdict:?}");
    }
}

fn an_allocation_that_outlives_the_executions_is_not_too_much() {
    static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    let with_log = || {
        // It comes only after the search has first looked at the statics.
        if limit_in_a_late_history() == MOST {
            LOG.lock().unwrap().reserve(TOO_MANY_BYTES);
        }
        0
    };
    assert_eq!(verdict(1, with_log), Verdict::Holds);
    *LOG.lock().unwrap() = Vec::new();
}

fn what_the_test_has_not_captured_is_not_too_much() {
    let (uncaptured, local) = (black_box(vec![0_u8; TOO_MANY_BYTES]), 0_usize);
    let address = black_box(&raw const local).expose_provenance();
    assert_holds(move || while_waiting(|| _ = black_box(address)));
    black_box(&uncaptured);
}

type Results = Mutex<Vec<Vec<usize>>>;

/// A search of this leaves more allocations than a comparison has room for.
fn wait_and_add_results(results: &Results) {
    for _ in 0..2 {
        black_box(limit_in_a_late_history());
    }
    while_waiting(|| _ = black_box(results));
    results.lock().unwrap().extend((0..100).map(|result| vec![result; 3]));
}

fn results_that_pile_up_do_not_cut_a_search_short() {
    static IN_A_STATIC: Results = Mutex::new(Vec::new());
    assert_holds(|| wait_and_add_results(&IN_A_STATIC));
    assert!(std::mem::take(&mut *IN_A_STATIC.lock().unwrap()).len() > 20_000);

    let (shared, owned) = (Arc::new(Results::default()), Results::default());
    assert_holds(move || wait_and_add_results(&shared));
    assert_holds(move || wait_and_add_results(&owned));
}

/// Three pointers lead to its count.
type Chain = Mutex<Vec<Vec<Vec<usize>>>>;

fn new_chain() -> Chain {
    Mutex::new(vec![vec![vec![0]]])
}

/// Whether the search finds that a waiting thread can raise the count to `ALMOST`.
fn is_seen_in(chain: impl Fn() -> &'static Chain + Send + Sync + 'static) -> bool {
    #[inline(never)]
    fn update(chain: &Chain, change: fn(usize) -> usize) -> usize {
        let count = &mut chain.lock().unwrap()[0][0][0];
        std::mem::replace(count, change(*count))
    }
    let body = move || {
        let chain = chain();
        while_waiting(|| _ = update(black_box(chain), |count| MOST.min(count + 1)));
        assert_ne!(update(chain, |_| 0), ALMOST);
    };
    matches!(Builder::exhaustive().search(&false.into(), body).verdict, Verdict::Violated(_))
}

fn a_count_that_another_test_has_put_behind_a_static_is_seen() {
    static CHAIN: LazyLock<Chain> = LazyLock::new(new_chain);
    std::thread::spawn(|| _ = LazyLock::force(&CHAIN)).join().unwrap();
    assert!(is_seen_in(|| &CHAIN));
}

/// The hook stands for one that prints a backtrace, whose tables stay.
fn what_a_panic_hook_keeps_is_not_too_much() {
    static TABLES: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    panic::set_hook(Box::new(|_| TABLES.lock().unwrap().reserve(TOO_MANY_BYTES)));
    let verdict = Builder::exhaustive().search(&false.into(), || {}).verdict;
    let caught = panic::catch_unwind(|| panic!());
    drop(panic::take_hook());
    assert!(verdict == Verdict::Holds && caught.is_err());
    assert_holds(|| while_waiting(|| _ = black_box(&TABLES)));
}

#[track_caller]
fn assert_holds(body: impl Fn() + Send + Sync + 'static) {
    assert_eq!(Builder::exhaustive().search(&false.into(), body).verdict, Verdict::Holds);
}

fn with_another_allocator_a_loop_never_holds() {
    ALLOCATOR.avoids_glibc.store(true, Relaxed);
    assert_eq!(verdict(30_000, || 0), Verdict::Bounded);
    assert!(matches!(verdict(1000, limit_in_a_late_history), Verdict::Violated(_)));
    assert!(is_seen_in(|| Box::leak(Box::new(new_chain()))));
}

fn with_another_allocator_a_count_behind_a_static_is_seen() {
    // The others keep it far from any static to which the stack may point.
    static COUNTS: [Mutex<&mut [usize]>; 200] = [const { Mutex::new(&mut []) }; 200];
    #[inline(never)]
    fn update(change: fn(usize) -> usize) -> usize {
        let count = &mut COUNTS[100].lock().unwrap()[0];
        std::mem::replace(count, change(*count))
    }
    *COUNTS[100].lock().unwrap() = &mut vec![0; 10_000].leak()[5000..];
    let body = || {
        while_waiting(|| _ = far_below(|| update(|count| MOST.min(count + 1))));
        assert_ne!(far_below(|| update(|_| 0)), ALMOST);
    };
    let verdict = Builder::exhaustive().search(&false.into(), body).verdict;
    assert!(matches!(verdict, Verdict::Violated(_)));
}

fn with_an_allocator_that_keeps_what_is_freed_a_loop_never_holds() {
    ALLOCATOR.never_frees.store(true, Relaxed);
    let verdict = Builder::exhaustive().search(&false.into(), || while_waiting(|| {})).verdict;
    ALLOCATOR.never_frees.store(false, Relaxed);
    assert_eq!(verdict, Verdict::Bounded);
}

fn a_count_is_seen_at(address: usize) {
    let body =
        move || assert_ne!(count_in(limit_in_a_late_history(), &|| word_at(address)), ALMOST);
    let verdict = Builder::exhaustive().search(&false.into(), body).verdict;
    assert!(matches!(verdict, Verdict::Violated(_)), "{verdict:?}");
}

/// So many that an arena of glibc needs further heaps, each too small for a mapping of its own.
fn many_blocks() -> Vec<Vec<u8>> {
    black_box((0..3000).map(|_| Vec::with_capacity(60_000)).collect())
}

fn page_in(block: &[u8]) -> usize {
    block.as_ptr().addr().next_multiple_of(4096)
}

#[test]
#[ignore = "another test runs it"]
fn a_pointer_to_a_freed_block_of_a_large_heap_is_not_too_much() {
    let mut blocks = many_blocks();
    let page = page_in(&blocks.remove(blocks.len() - 2));
    assert_holds(move || while_waiting(|| _ = black_box(page)));
}

#[test]
#[ignore = "another test runs it"]
fn a_count_in_pages_that_malloc_has_given_back_is_seen() {
    let page = page_in(many_blocks().last().unwrap());
    let (access, kind) = (PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
    // SAFETY: without `MAP_FIXED` it takes only addresses that are free.
    let start = unsafe { libc::syscall(SYS_mmap, page, 4096_usize, access, kind, -1, 0_usize) };
    assert_eq!(start as usize, page);
    a_count_is_seen_at(page);
    // SAFETY: the search has ended.
    unsafe { libc::syscall(libc::SYS_munmap, page, 4096_usize) };
}

/// Only the main arena gives pages back through the program break.
#[test]
#[ignore = "another test runs it with one arena"]
fn a_count_below_the_program_break() {
    drop(many_blocks());
    // SAFETY: no other thread allocates, and nothing else moves the break.
    let (first, second) = unsafe {
        let (first, second) = (libc::sbrk(1 << 16), libc::sbrk(0));
        assert_eq!(libc::brk(second.byte_add(1 << 16)), 0);
        (first, second)
    };
    for start in [first, second] {
        a_count_is_seen_at(start.expose_provenance() + (1 << 15));
    }
    assert_holds(|| while_waiting(|| {}));
}

/// These leave thousands of old pointers, which could lead into a later test's large allocation.
fn each_in_a_process_of_its_own() {
    for (name, arenas) in [("freed_block", "8"), ("given_back", "8"), ("program_break", "1")] {
        let mut tests = Command::new(std::env::current_exe().unwrap());
        let output = tests.args(["--ignored", name]).env("MALLOC_ARENA_MAX", arenas).output();
        let output = output.unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
    }
}

#[test]
fn one_after_another() {
    a_count_that_another_test_has_put_behind_a_static_is_seen();
    results_that_pile_up_do_not_cut_a_search_short();
    a_wrapper_of_glibc_hides_nothing();
    a_loop_that_can_reach_too_much_never_holds();
    an_allocation_that_outlives_the_executions_is_not_too_much();
    what_the_test_has_not_captured_is_not_too_much();
    what_a_panic_hook_keeps_is_not_too_much();
    with_an_allocator_that_keeps_what_is_freed_a_loop_never_holds();
    with_another_allocator_a_loop_never_holds();
    with_another_allocator_a_count_behind_a_static_is_seen();
    each_in_a_process_of_its_own();
}
