//! Where the program keeps its statics, its thread-locals and its constants.

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use other::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::{CStr, c_int, c_void};
    use std::hint::black_box;
    use std::ops::Range;
    use std::sync::atomic::AtomicU64;

    use libc::{AT_BASE, AT_PHDR, PF_W, PT_GNU_RELRO, PT_LOAD, PT_TLS, dl_phdr_info as Info};

    /// The room for the statics of shared libraries. Each comparison copies them, used or not.
    const LIBRARY_BYTES: usize = 64 << 10;

    /// One of the program's files, as the loader has mapped it.
    #[derive(Clone, Copy)]
    struct File<'a>(&'a Info);

    impl File<'_> {
        /// The addresses of the segments of one kind, and whether each may be written.
        fn segments(self, kind: u32) -> impl Iterator<Item = (Range<usize>, bool)> {
            let Info { dlpi_addr, dlpi_phdr, dlpi_phnum, dlpi_tls_data, .. } = *self.0;
            // SAFETY: the loader promises so many headers.
            let headers = unsafe { std::slice::from_raw_parts(dlpi_phdr, dlpi_phnum.into()) };
            headers.iter().filter(move |header| header.p_type == kind).map(move |header| {
                let start = match kind {
                    PT_TLS => dlpi_tls_data.addr(),
                    _ => (dlpi_addr + header.p_vaddr) as usize,
                };
                (start..start + header.p_memsz as usize, header.p_flags & PF_W != 0)
            })
        }

        fn has(self, function: *const ()) -> bool {
            self.segments(PT_LOAD).any(|(range, _)| range.contains(&function.addr()))
        }

        /// The loader writes these first bytes of the data, and then protects them.
        fn protected(self) -> Range<usize> {
            self.segments(PT_GNU_RELRO).next().unwrap_or_default().0
        }

        /// Whether it is the executable, or has this crate or std.
        fn is_of_program(self) -> bool {
            // SAFETY: it only asks.
            let headers = unsafe { libc::getauxval(AT_PHDR) } as *const ();
            [headers, statics as _, std::env::vars_os as _].into_iter().any(|it| self.has(it))
        }

        fn statics(self) -> impl Iterator<Item = Range<usize>> {
            let protected = self.protected();
            let data = self.segments(PT_LOAD).filter(|&(_, is_writable)| is_writable);
            let data = data.map(move |(range, _)| match protected.contains(&range.start) {
                true => protected.end.min(range.end)..range.end,
                false => range,
            });
            // The loader may not have made a library's thread-locals yet.
            data.chain(self.segments(PT_TLS).map(|(range, _)| range).filter(|it| it.start != 0))
        }
    }

    /// It allocates nothing, so it may run before `main`.
    fn for_each_file(mut visit: &mut dyn FnMut(File<'_>)) {
        unsafe extern "C" fn call(info: *mut Info, _: usize, visit: *mut c_void) -> c_int {
            // SAFETY: the loader gives a file that is loaded, and the argument that it was given.
            unsafe { (*visit.cast::<&mut dyn FnMut(File<'_>)>())(File(&*info)) };
            0
        }
        // SAFETY: `call` takes the last argument for what it is.
        unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
    }

    /// The statics and this thread's thread-locals, of the program and of its smaller libraries.
    pub fn statics() -> Vec<Range<usize>> {
        // The state of the C library and its loader changes with each allocation and each thread.
        // SAFETY: these only ask, and the names end with a zero.
        let left_out = unsafe {
            let next = |name: &CStr| libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) as *const ();
            [next(c"malloc"), next(c"getpid"), libc::getauxval(AT_BASE) as *const ()]
        };
        let (mut statics, mut of_libraries) = (Vec::new(), Vec::new());
        for_each_file(&mut |file| {
            if file.is_of_program() {
                statics.extend(file.statics());
            } else if !left_out.into_iter().any(|address| file.has(address)) {
                of_libraries.extend(file.statics());
            }
        });
        of_libraries.sort_by_key(Range::len);
        let mut bytes = 0;
        statics.extend(of_libraries.into_iter().take_while(|range| {
            bytes += range.len();
            bytes <= LIBRARY_BYTES
        }));
        statics
    }

    /// The code and the constants. Most addresses on a stack are theirs, and need no reading.
    pub fn constants() -> Vec<Range<usize>> {
        let mut constants = Vec::new();
        for_each_file(&mut |file| {
            let fixed = file.segments(PT_LOAD).filter(|&(_, is_writable)| !is_writable);
            constants.extend(fixed.map(|(range, _)| range).chain([file.protected()]));
        });
        constants
    }

    /// Visits all that the loader has mapped of the program's files.
    #[cfg(target_pointer_width = "64")]
    pub fn for_each_segment(visit: fn(Range<usize>)) {
        for_each_file(&mut |file| {
            file.segments(PT_LOAD).chain(file.segments(PT_TLS)).for_each(|(range, _)| visit(range));
        });
    }

    /// Where each of this thread's blocks of thread-locals starts, and its control block.
    pub fn thread_data() -> Vec<usize> {
        // SAFETY: it only asks.
        let mut starts = vec![unsafe { libc::pthread_self() } as usize];
        for_each_file(&mut |file| starts.extend(file.segments(PT_TLS).map(|(it, _)| it.start)));
        starts
    }

    /// Visits the read-only pages that have the global offset tables of the program.
    #[cfg(target_pointer_width = "64")]
    pub fn for_each_offset_table(mut visit: impl FnMut(Range<usize>)) {
        // SAFETY: it only asks.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        for_each_file(&mut |file| {
            if file.is_of_program() {
                let Range { start, end } = file.protected();
                visit(start - start % page..end - end % page);
            }
        });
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

    use crate::rt::wait_loop::reader::{PAGE, page_of, read};

    const NEAR_BYTES: usize = 64 << 10;

    /// What lies near a static that starts as zero, one that does not, and a thread-local.
    pub fn statics() -> Vec<Range<usize>> {
        static ZERO: AtomicUsize = AtomicUsize::new(0);
        static ONE: AtomicUsize = AtomicUsize::new(1);
        thread_local!(static LOCAL: AtomicUsize = const { AtomicUsize::new(0) });
        let samples = [ZERO.as_ptr(), ONE.as_ptr(), LOCAL.with(AtomicUsize::as_ptr)];
        samples.map(|sample| mapped_around(black_box(sample).addr())).into()
    }

    fn mapped_around(address: usize) -> Range<usize> {
        let fits = |page: usize| page.abs_diff(address) < NEAR_BYTES && read(page, &mut [0]);
        let mut pages = page_of(address)..page_of(address);
        while fits(pages.start - PAGE) {
            pages.start -= PAGE;
        }
        while fits(pages.end) {
            pages.end += PAGE;
        }
        pages
    }

    pub fn coverage_counters() -> Range<usize> {
        0..0
    }

    pub fn constants() -> Vec<Range<usize>> {
        Vec::new()
    }

    pub fn thread_data() -> Vec<usize> {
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
