//! Reads this process's memory through the system, so that no address can make it fault.

use std::ops::Range;
use std::sync::LazyLock;

pub const PAGE: usize = 4096;

/// A pipe that the bytes pass through. `write` refuses an address that is not mapped.
#[cfg(unix)]
fn read_page(start: usize, bytes: &mut [u8]) -> bool {
    use std::ffi::{c_int, c_void};
    use std::io::{self, PipeReader, PipeWriter, Read};
    use std::os::fd::AsRawFd;

    unsafe extern "C" {
        fn write(file: c_int, bytes: *const c_void, size: usize) -> isize;
    }
    thread_local!(static PIPE: io::Result<(PipeReader, PipeWriter)> = io::pipe());
    PIPE.with(|pipe| {
        let Ok((from, to)) = pipe else { return false };
        let (source, mut from) = (std::ptr::with_exposed_provenance(start), from);
        // SAFETY: the system checks the address. An empty pipe has room for a page.
        let written = unsafe { write(to.as_raw_fd(), source, bytes.len()) };
        let Ok(written) = usize::try_from(written) else { return false };
        from.read_exact(&mut bytes[..written]).is_ok() && written == bytes.len()
    })
}

#[cfg(windows)]
fn read_page(start: usize, bytes: &mut [u8]) -> bool {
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

/// Gives whether all the bytes are mapped. It allocates nothing.
pub fn read(start: usize, bytes: &mut [u8]) -> bool {
    (start..).step_by(PAGE).zip(bytes.chunks_mut(PAGE)).all(|(start, page)| read_page(start, page))
}

pub fn read_words(range: Range<usize>) -> Option<Vec<usize>> {
    let mut bytes = vec![0; range.len()];
    read(range.start, &mut bytes).then(|| words(&bytes).collect())
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = usize> {
    bytes.as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word))
}

/// Whether the system says that an address is of a program's file, or is its own. Most addresses on
/// a stack are those of code and constants, and it saves time to know that.
pub fn is_static(address: usize) -> bool {
    static RANGES: LazyLock<Vec<Range<usize>>> = LazyLock::new(|| {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
        let range = |line: &str| {
            let mut fields = line.split_whitespace();
            let (start, end) = fields.next()?.split_once('-')?;
            fields.nth(4).filter(|name| name.starts_with('/') || name.starts_with("[v"))?;
            Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
        };
        maps.lines().filter_map(range).collect()
    });
    RANGES.iter().any(|range| range.contains(&address))
}
