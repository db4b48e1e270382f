//! Reads this process's memory through the system, so that no address can make it fault, and no
//! sanitizer objects to bytes that are not in use. Only a model's stacks are read directly.

use std::ops::Range;

pub const PAGE: usize = 4096;
pub const WORD: usize = size_of::<usize>();

/// No system maps anything below this.
const LOWEST_ADDRESS: usize = 1 << 16;

/// The spans that one call to the system takes.
const MAX_SPANS: usize = 1024;

pub fn page_of(address: usize) -> usize {
    address - address % PAGE
}

/// The pages that have some of these addresses.
pub fn pages_of(range: &Range<usize>) -> impl Iterator<Item = usize> + use<> {
    let first = if range.is_empty() { range.end } else { page_of(range.start) };
    (first..range.end).step_by(PAGE)
}

/// Some bytes of memory. It has the layout of the system's `iovec`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(C)]
pub struct Span {
    pub start: usize,
    pub len: usize,
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start, len: range.len() }
    }
}

/// Gives whether all the bytes are mapped. It allocates nothing.
pub fn read(start: usize, bytes: &mut [u8]) -> bool {
    gather(&[Span { start, len: bytes.len() }], bytes)
}

pub fn is_readable(page: usize) -> bool {
    // A read that fails is slow, and most of these pages are not even mapped.
    #[cfg(target_os = "linux")]
    // SAFETY: with this flag it only looks the page up.
    if unsafe { libc::msync(std::ptr::without_provenance_mut(page), 1, libc::MS_ASYNC) } != 0
        && std::io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM)
    {
        return false;
    }
    read(page, &mut [0])
}

/// The words of a part of a stack. A search reads so many that it does without the system.
///
/// # Safety
///
/// They must be mapped for as long as the iterator is used.
pub unsafe fn words_of_frames(frames: Range<usize>) -> impl Iterator<Item = usize> {
    (frames.start / WORD..frames.end / WORD).map(|index| {
        let (address, mut word) = (std::ptr::with_exposed_provenance::<usize>(WORD * index), 0);
        // SAFETY: the caller promises the word. To assembly it has a value even if it is not in use.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("mov {}, [{}]", inout(reg) word, in(reg) address, options(nostack, readonly));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("ldr {}, [{}]", inout(reg) word, in(reg) address, options(nostack, readonly));
            #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
            read(address.addr(), std::slice::from_raw_parts_mut((&raw mut word).cast(), WORD));
        }
        word
    })
}

/// Copies spans, one after another. A page that is not mapped gives zeros.
pub fn read_spans(spans: &[Span], mut copy: &mut [u8]) {
    for spans in spans.chunks(MAX_SPANS) {
        let len = spans.iter().map(|span| span.len).sum();
        let bytes = copy.split_off_mut(..len).expect("the copy has room");
        if len > 0 && !gather(spans, bytes) {
            read_each(spans, bytes, read);
        }
    }
}

/// Gives whether all the pages are mapped, and fills in zeros for those that are not.
fn read_each(spans: &[Span], mut copy: &mut [u8], read: fn(usize, &mut [u8]) -> bool) -> bool {
    let mut is_whole = true;
    for Span { start, len } in spans.iter().copied() {
        for page in pages_of(&(start..start + len)) {
            let part = start.max(page)..(start + len).min(page + PAGE);
            let bytes = copy.split_off_mut(..part.len()).expect("the copy has room");
            if !read(part.start, bytes) {
                bytes.fill(0);
                is_whole = false;
            }
        }
    }
    is_whole
}

fn gather(spans: &[Span], copy: &mut [u8]) -> bool {
    // One call for all spans is many times as fast, but a sandbox may forbid it.
    #[cfg(target_os = "linux")]
    {
        static IS_ALLOWED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
            gather_at_once(&[Span { start: (&raw const IS_ALLOWED).addr(), len: 1 }], &mut [0])
        });
        if *IS_ALLOWED {
            return gather_at_once(spans, copy);
        }
    }
    read_each(spans, copy, read_one)
}

#[cfg(target_os = "linux")]
fn gather_at_once(spans: &[Span], copy: &mut [u8]) -> bool {
    let to = libc::iovec { iov_base: copy.as_mut_ptr().cast(), iov_len: copy.len() };
    let (call, process) = (libc::SYS_process_vm_writev, process_id() as usize);
    // SAFETY: the system checks the addresses of the spans, and writes only to `copy`.
    let done =
        unsafe { libc::syscall(call, process, spans.as_ptr(), spans.len(), &to, 1_usize, 0_usize) };
    usize::try_from(done) == Ok(copy.len())
}

/// Asking the system each time takes almost as long as a small read.
#[cfg(target_os = "linux")]
fn process_id() -> u32 {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    static ID: AtomicU32 = AtomicU32::new(0);
    extern "C" fn update() {
        ID.store(std::process::id(), Relaxed);
    }
    // SAFETY: `update` may run in the child of a fork, which must not write to its parent.
    if ID.load(Relaxed) == 0 && unsafe { libc::pthread_atfork(None, None, Some(update)) } == 0 {
        update();
    }
    ID.load(Relaxed)
}

/// The bytes, of one page, pass through a pipe. `write` refuses an address that is not mapped.
#[cfg(unix)]
fn read_one(start: usize, bytes: &mut [u8]) -> bool {
    use std::io::{self, PipeReader, PipeWriter, Read};
    use std::os::fd::AsRawFd;

    thread_local!(static PIPE: io::Result<(PipeReader, PipeWriter)> = io::pipe());
    PIPE.with(|pipe| {
        let Ok((from, to)) = pipe else { return false };
        let (source, mut from) = (std::ptr::with_exposed_provenance(start), from);
        // SAFETY: the system checks the address. An empty pipe has room for a page.
        let written = unsafe { libc::write(to.as_raw_fd(), source, bytes.len()) };
        let Ok(written) = usize::try_from(written) else { return false };
        from.read_exact(&mut bytes[..written]).is_ok() && written == bytes.len()
    })
}

#[cfg(windows)]
fn read_one(start: usize, bytes: &mut [u8]) -> bool {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetCurrentProcess() -> isize;
        fn ReadProcessMemory(of: isize, from: usize, to: *mut u8, size: usize, done: usize) -> i32;
    }
    // SAFETY: the system checks the address, and `bytes` has room. The last pointer may be null.
    unsafe {
        ReadProcessMemory(GetCurrentProcess(), start, bytes.as_mut_ptr(), bytes.len(), 0) != 0
    }
}

/// The address that a word may be a pointer to. Its highest bits may be a tag or a counter.
#[inline]
pub fn target_of(word: usize) -> Option<usize> {
    Some(word & u64::MAX.unbounded_shr(16) as usize).filter(|&target| target >= LOWEST_ADDRESS)
}

/// The words of a range that may be pointers, each as its address and its target.
pub fn targets_in(range: &Range<usize>) -> Vec<(usize, usize)> {
    targets_read_by(bytes_of, range)
}

/// Like `targets_in`, with another source of the bytes.
pub fn targets_read_by(
    source: impl FnOnce(&[Span]) -> Vec<u8>,
    range: &Range<usize>,
) -> Vec<(usize, usize)> {
    let start = range.start.next_multiple_of(WORD);
    let bytes = source(&[(start..range.end).into()]);
    let words = (start..).step_by(WORD).zip(words(&bytes));
    words.filter_map(|(address, word)| Some((address, target_of(word)?))).collect()
}

/// Bytes that are not in use have some value too.
pub fn bytes_of(spans: &[Span]) -> Vec<u8> {
    let mut bytes = vec![0; spans.iter().map(|span| span.len).sum()];
    read_spans(spans, &mut bytes);
    bytes
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = usize> {
    bytes.as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reader_copies_what_is_mapped_and_refuses_the_rest() {
        let bytes: Vec<u8> = (0..3 * PAGE + 5).map(|at| (at % 251) as u8).collect();
        for read in [read, read_one] {
            let mut copy = vec![0; bytes.len()];
            let mut read = |start| read_each(&[Span { start, len: bytes.len() }], &mut copy, read);
            assert!(!read(PAGE));
            assert!(read(bytes.as_ptr().expose_provenance()));
            assert_eq!(copy, bytes);
        }
    }

    #[test]
    #[cfg(unix)]
    fn the_child_of_a_fork_reads_into_its_own_memory() {
        let is_copied = |byte: u8| {
            let mut copy = [0];
            read(std::ptr::from_ref(&byte).expose_provenance(), &mut copy) && copy == [byte]
        };
        assert!(is_copied(1));
        let mut status = -1;
        // SAFETY: the child only reads, which takes no lock, and then ends.
        unsafe {
            match libc::fork() {
                0 => libc::_exit((!is_copied(2)).into()),
                child => libc::waitpid(child, &raw mut status, 0),
            }
        };
        assert_eq!(status, 0);
    }

    #[test]
    fn a_span_that_is_not_mapped_gives_zeros() {
        let bytes = [7_u8, 8];
        let mapped = Span { start: bytes.as_ptr().expose_provenance(), len: 2 };
        let mut copy = [1; 6];
        read_spans(&[mapped, Span { start: PAGE, len: 2 }, mapped], &mut copy);
        assert_eq!(copy, [7, 8, 0, 0, 7, 8]);
    }
}
