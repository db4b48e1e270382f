//! Where the search's thread has its heap. No portable call says, so it is told from samples.

use std::hint::black_box;

use super::hidden::wipe_spare;

/// glibc keeps so many freed chunks of each size for the thread that freed them.
const CACHED_CHUNKS: usize = 7;
pub const MAX_CACHED_BYTES: usize = 1032;

/// An allocator gives each of the system's threads memory from few aligned blocks of this size.
const BLOCK: usize = 64 << 20;

/// The parts of the heap that the search's thread allocates from. It is made before the first run.
pub struct OwnHeap {
    /// Where allocations of four sizes have been.
    pub samples: [usize; 4],
    /// An allocator first gives out the small chunks that the thread has freed, and those may lie
    /// among another thread's. Here they are kept from the test.
    _cached: Vec<Vec<u8>>,
}

impl Default for OwnHeap {
    fn default() -> Self {
        let allocate = |size| black_box(Vec::<u8>::with_capacity(size));
        let sizes = (24..=MAX_CACHED_BYTES).step_by(16).flat_map(|size| [size; CACHED_CHUNKS]);
        let mut _cached: Vec<_> = sizes.map(allocate).collect();
        let chunks = [16, 256, 2048, 32 << 10].map(allocate);
        let samples = chunks.each_ref().map(|chunk| chunk.as_ptr().addr());
        _cached.retain(|chunk| !is_in_same_block(chunk.as_ptr().addr(), samples[2]));
        wipe_spare(&mut _cached);
        _cached.shrink_to_fit();
        Self { samples, _cached }
    }
}

impl OwnHeap {
    pub fn may_contain(&self, address: usize) -> bool {
        self.samples.iter().any(|&sample| is_in_same_block(sample, address))
    }
}

pub fn block_of(address: usize) -> usize {
    address - address % BLOCK
}

pub fn is_in_same_block(address: usize, other: usize) -> bool {
    block_of(address) == block_of(other)
}
