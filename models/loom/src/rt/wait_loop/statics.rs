//! Where the program keeps its statics, its thread-locals and its constants.

#[cfg(target_os = "linux")]
pub use linux::{allocators_locals, constants, coverage_counters, statics};
#[cfg(not(target_os = "linux"))]
pub use other::{allocators_locals, constants, coverage_counters, statics};

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::{c_int, c_void};
    use std::hint::black_box;
    use std::ops::Range;
    use std::sync::atomic::AtomicU64;

    use libc::dl_phdr_info as Info;

    /// Where the loader has put one of the program's files.
    #[derive(Default)]
    struct File {
        constants: Vec<Range<usize>>,
        statics: Vec<Range<usize>>,
        /// The thread-locals of this thread.
        locals: Range<usize>,
    }

    impl File {
        fn has(&self, function: *const ()) -> bool {
            self.constants.iter().any(|range| range.contains(&function.addr()))
        }
    }

    /// The statics of the file that this crate is linked into, with this thread's thread-locals.
    pub fn statics() -> Vec<Range<usize>> {
        let own = files().into_iter().filter(|file| file.has(statics as *const ()));
        own.flat_map(|file| file.statics.into_iter().chain([file.locals])).collect()
    }

    /// The thread-locals of the C library, if that is a file of its own.
    pub fn allocators_locals() -> Range<usize> {
        let is_it = |it: &File| it.has(libc::malloc as *const ()) && !it.has(statics as *const ());
        files().into_iter().find(is_it).unwrap_or_default().locals
    }

    /// The code and the constants. Most addresses on a stack are theirs, and need no reading.
    pub fn constants() -> Vec<Range<usize>> {
        files().into_iter().flat_map(|file| file.constants).collect()
    }

    fn files() -> Vec<File> {
        unsafe extern "C" fn visit(info: *mut Info, _: usize, files: *mut c_void) -> c_int {
            // SAFETY: the loader gives a file that is loaded, and the list that it was given.
            unsafe { (*files.cast::<Vec<File>>()).push(describe(&*info)) };
            0
        }
        let mut files = Vec::<File>::new();
        // SAFETY: `visit` takes the last argument for what it is.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut files).cast()) };
        files
    }

    /// # Safety
    ///
    /// `info` must be the loader's.
    unsafe fn describe(info: &Info) -> File {
        // SAFETY: the caller promises so many headers.
        let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        let (mut file, mut protected) = (File::default(), 0..0);
        for header in headers {
            let start = match header.p_type {
                libc::PT_TLS => info.dlpi_tls_data.addr(),
                _ => (info.dlpi_addr + header.p_vaddr) as usize,
            };
            let range = start..start + header.p_memsz as usize;
            match header.p_type {
                libc::PT_LOAD if header.p_flags & libc::PF_W == 0 => file.constants.push(range),
                libc::PT_LOAD => file.statics.push(range),
                libc::PT_TLS => file.locals = range,
                libc::PT_GNU_RELRO => protected = range,
                _ => {}
            }
        }
        // The loader writes these first bytes of the data, and then protects them.
        for range in file.statics.iter_mut().filter(|range| protected.contains(&range.start)) {
            range.start = protected.end.min(range.end);
        }
        file.constants.push(protected);
        file
    }

    /// The statics in which a build for coverage counts each branch, and so each round of a loop.
    pub fn coverage_counters() -> Range<usize> {
        // The linker names the ends of a section only if there is one.
        #[unsafe(link_section = "__llvm_prf_cnts")]
        static UNUSED: AtomicU64 = AtomicU64::new(0);
        unsafe extern "C" {
            static __start___llvm_prf_cnts: u8;
            static __stop___llvm_prf_cnts: u8;
        }
        black_box(&UNUSED);
        (&raw const __start___llvm_prf_cnts).addr()..(&raw const __stop___llvm_prf_cnts).addr()
    }
}

#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", allow(dead_code))]
mod other {
    use std::hint::black_box;
    use std::ops::Range;
    use std::sync::atomic::AtomicUsize;

    use crate::rt::wait_loop::reader::mapped_around;

    const NEAR_BYTES: usize = 64 << 10;

    /// What lies near a static that starts as zero, one that does not, and a thread-local.
    pub fn statics() -> Vec<Range<usize>> {
        static ZERO: AtomicUsize = AtomicUsize::new(0);
        static ONE: AtomicUsize = AtomicUsize::new(1);
        thread_local!(static LOCAL: AtomicUsize = const { AtomicUsize::new(0) });
        let samples = [ZERO.as_ptr(), ONE.as_ptr(), LOCAL.with(AtomicUsize::as_ptr)];
        samples.map(|sample| mapped_around(black_box(sample).addr(), NEAR_BYTES)).into()
    }

    pub fn allocators_locals() -> Range<usize> {
        0..0
    }

    pub fn coverage_counters() -> Range<usize> {
        0..0
    }

    pub fn constants() -> Vec<Range<usize>> {
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;
    use std::sync::atomic::AtomicU8;

    #[test]
    fn each_kind_of_static_is_found_in_both_ways() {
        static ZERO: AtomicU8 = AtomicU8::new(0);
        static SEVEN: AtomicU8 = AtomicU8::new(7);
        thread_local!(static LOCAL: AtomicU8 = const { AtomicU8::new(7) });
        for ranges in [super::statics(), super::other::statics()] {
            for address in [ZERO.as_ptr(), SEVEN.as_ptr(), LOCAL.with(AtomicU8::as_ptr)] {
                assert!(ranges.iter().any(|range| range.contains(&black_box(address).addr())));
            }
        }
    }
}
