//! Reads this process's memory through the system, so that no address can make it fault.

use std::ops::Range;

pub const PAGE: usize = 4096;
pub const WORD: usize = size_of::<usize>();

pub fn page_of(address: usize) -> usize {
    address - address % PAGE
}

/// The pages that have some of these addresses.
pub fn pages_of(range: &Range<usize>) -> impl Iterator<Item = usize> + use<> {
    let first = if range.is_empty() { range.end } else { page_of(range.start) };
    (first..range.end).step_by(PAGE)
}

/// Some bytes of memory. It has the layout of the system's `iovec`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Span {
    pub start: usize,
    pub len: usize,
}

/// Gives whether all the bytes are mapped. It allocates nothing.
pub fn read(start: usize, bytes: &mut [u8]) -> bool {
    gather(&[Span { start, len: bytes.len() }], bytes)
}

/// Copies up to 1,024 spans, one after another. One that is no longer mapped gives zeros.
pub fn read_spans(spans: &[Span], copy: &mut [u8]) {
    let bytes = &mut copy[..spans.iter().map(|span| span.len).sum()];
    if !spans.is_empty() && !gather(spans, bytes) {
        read_each(spans, bytes, read);
    }
}

/// Gives whether all the spans are mapped, and fills in zeros for those that are not.
fn read_each(spans: &[Span], mut copy: &mut [u8], read: fn(usize, &mut [u8]) -> bool) -> bool {
    let mut is_whole = true;
    for span in spans {
        let bytes = copy.split_off_mut(..span.len).expect("the copy has room");
        if !read(span.start, bytes) {
            bytes.fill(0);
            is_whole = false;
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
    let (from, count) = (spans.as_ptr().cast(), spans.len() as libc::c_ulong);
    // SAFETY: the system checks the addresses of the spans, and writes only to `copy`.
    let done = unsafe { libc::process_vm_writev(libc::getpid(), from, count, &to, 1, 0) };
    usize::try_from(done) == Ok(copy.len())
}

/// The bytes pass through a pipe. `write` refuses an address that is not mapped.
#[cfg(unix)]
fn read_one(start: usize, bytes: &mut [u8]) -> bool {
    use std::io::{self, PipeReader, PipeWriter, Read};
    use std::os::fd::AsRawFd;

    thread_local!(static PIPE: io::Result<(PipeReader, PipeWriter)> = io::pipe());
    PIPE.with(|pipe| {
        let Ok((from, to)) = pipe else { return false };
        (start..).step_by(PAGE).zip(bytes.chunks_mut(PAGE)).all(|(start, bytes)| {
            let (source, mut from) = (std::ptr::with_exposed_provenance(start), from);
            // SAFETY: the system checks the address. An empty pipe has room for a page.
            let written = unsafe { libc::write(to.as_raw_fd(), source, bytes.len()) };
            let Ok(written) = usize::try_from(written) else { return false };
            from.read_exact(&mut bytes[..written]).is_ok() && written == bytes.len()
        })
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

/// The pages that are mapped, with no gap, within this distance of an address.
pub fn mapped_around(address: usize, distance: usize) -> Range<usize> {
    let fits = |page: usize| page.abs_diff(address) < distance && read(page, &mut [0]);
    let mut pages = page_of(address)..page_of(address);
    while fits(pages.start - PAGE) {
        pages.start -= PAGE;
    }
    while fits(pages.end) {
        pages.end += PAGE;
    }
    pages
}

/// The first two words of this page and of each before it, for as long as they are mapped.
pub fn first_words_backwards(mut page: usize) -> impl Iterator<Item = [usize; 2]> {
    const MOST_PAGES: usize = 64;
    let mut count = 1;
    let batches = std::iter::from_fn(move || {
        while count > 0 {
            let span = |back| Span { start: page.wrapping_sub(back * PAGE), len: 2 * WORD };
            let spans: [Span; MOST_PAGES] = std::array::from_fn(span);
            let mut bytes = [[0; 2 * WORD]; MOST_PAGES];
            if gather(&spans[..count], bytes[..count].as_flattened_mut()) {
                let batch = bytes.into_iter().take(count);
                (page, count) = (page - count * PAGE, MOST_PAGES.min(4 * count));
                return Some(batch);
            }
            count /= 4;
        }
        None
    });
    batches.flatten().map(|bytes| [0, WORD].map(|at| words(&bytes[at..]).next().unwrap_or(0)))
}

pub fn read_word(address: usize) -> Option<usize> {
    let mut bytes = [0; WORD];
    read(address, &mut bytes).then_some(usize::from_ne_bytes(bytes))
}

pub fn read_words(range: Range<usize>) -> Option<Vec<usize>> {
    let mut bytes = vec![0; range.len()];
    read(range.start, &mut bytes).then(|| words(&bytes).collect())
}

/// The words of a range, with no call to the system. Those that are not in use have some value too.
///
/// # Safety
///
/// The range must be of whole words, and stay mapped.
pub unsafe fn words_at(range: Range<usize>) -> impl Iterator<Item = usize> {
    // SAFETY: the caller promises that it is mapped. The compiler cannot tell what is there.
    let word = |at| unsafe { std::ptr::with_exposed_provenance::<usize>(at).read_volatile() };
    range.step_by(WORD).map(word)
}

pub fn words(bytes: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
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
            assert!(!read(PAGE, &mut copy));
            assert!(read(bytes.as_ptr().expose_provenance(), &mut copy));
            assert_eq!(copy, bytes);
        }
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
