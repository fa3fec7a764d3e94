//! Host buffers. Small ones come straight from the allocator; larger ones are pooled, since fresh pages cost more
//! than the arithmetic that fills them.
#![allow(unsafe_code)]

mod block;
mod capacity;
mod pages;
mod pool;
mod scratch;

use std::alloc::{self, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use gpuarr_core::buffer::{ALIGNMENT, Allocator};
use gpuarr_core::{Buffer, Device, Error, Result};

use block::{Block, Class};
pub use pages::prefault;
use pool::Pool;
pub use scratch::Scratch;

/// The longest buffer that is not pooled.
const SMALL: usize = 512;

static HEAP: Heap = Heap::new();

/// A buffer with arbitrary contents, aligned to a cache line unless it is small.
#[inline]
pub fn allocate(len: usize) -> Result<Buffer> {
    HEAP.allocate(len)
}

pub fn heap() -> &'static Heap {
    &HEAP
}

pub struct Heap {
    in_use: AtomicUsize,
    capacity: LazyLock<AtomicUsize>,
    pool: Mutex<Pool>,
}

impl Heap {
    const fn new() -> Heap {
        let capacity = LazyLock::new((|| AtomicUsize::new(capacity::of_host())) as fn() -> AtomicUsize);
        Heap { in_use: AtomicUsize::new(0), capacity, pool: Mutex::new(Pool::new()) }
    }

    #[inline]
    fn allocate(&'static self, len: usize) -> Result<Buffer> {
        let in_use = self.in_use();
        let address = if len > self.capacity().saturating_sub(in_use) {
            None
        } else if len <= SMALL {
            // SAFETY: the layout is never empty.
            Some(unsafe { alloc::alloc(small_layout(len)) } as usize).filter(|&address| address != 0)
        } else {
            self.pool().take(Class::holding(len), in_use, self.capacity()).map(Block::into_address)
        };
        let Some(address) = address else {
            self.trim();
            return Err(Error::OutOfMemory { device: Device::Cpu, requested: len, in_use });
        };
        self.in_use.fetch_add(len, Relaxed);
        // SAFETY: the memory is aligned, `len` bytes long and nobody else's until `release` gets it back.
        Ok(unsafe { Buffer::new(address, len, Device::Cpu, self) })
    }

    #[inline]
    pub fn in_use(&self) -> usize {
        self.in_use.load(Relaxed)
    }

    #[inline]
    pub fn capacity(&self) -> usize {
        self.capacity.load(Relaxed)
    }

    pub fn limit(&self, bytes: usize) {
        self.capacity.fetch_min(bytes, Relaxed);
        self.pool().shrink_to(self.capacity().saturating_sub(self.in_use()));
    }

    pub fn trim(&self) {
        *self.pool() = Pool::new();
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Allocator for Heap {
    unsafe fn release(&self, address: usize, len: usize) {
        let in_use = self.in_use.fetch_sub(len, Relaxed) - len;
        if len <= SMALL {
            // SAFETY: `allocate` made this address with this layout, and the caller is done with it.
            unsafe { alloc::dealloc(address as *mut u8, small_layout(len)) }
        } else {
            // SAFETY: `allocate` took this address from a block of this class, and the caller is done with it.
            let block = unsafe { Block::from_address(address, Class::holding(len)) };
            self.pool().put(block, in_use, self.capacity());
        }
    }
}

#[inline]
fn small_layout(len: usize) -> Layout {
    Layout::from_size_align(len.max(ALIGNMENT), ALIGNMENT).expect("a small size is valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: usize = 1 << 20;

    fn new_heap() -> &'static Heap {
        Box::leak(Box::new(Heap::new()))
    }

    #[test]
    fn buffers_are_aligned_writable_and_counted() {
        let heap = new_heap();
        for len in [0, 1, 15, SMALL, SMALL + 1, 4096, 100_000, MB, 3 * MB + 1] {
            let buffer = heap.allocate(len).unwrap();
            assert_eq!(buffer.address() % if len > SMALL { 64 } else { ALIGNMENT }, 0);
            buffer.with_bytes_mut(0, len, |bytes| bytes.fill(7));
            assert_eq!(heap.in_use(), len);
        }
        assert_eq!(heap.in_use(), 0);
    }

    #[test]
    fn a_released_block_is_reused_until_the_pool_is_trimmed() {
        let heap = new_heap();
        let address = heap.allocate(8 * MB).unwrap().address();
        assert_eq!(heap.pool().bytes(), 8 * MB);
        assert_eq!(heap.allocate(8 * MB - 100).unwrap().address(), address);
        heap.trim();
        assert_eq!(heap.pool().bytes(), 0);
    }

    #[test]
    fn the_pool_stays_near_the_peak_when_sizes_keep_changing() {
        let heap = new_heap();
        for len in (1..=200).map(|step| step * MB) {
            drop(heap.allocate(len).unwrap());
            assert!(heap.pool().bytes() <= 2 * len + 32 * MB);
        }
    }

    #[test]
    fn the_pool_shrinks_with_the_live_bytes() {
        let heap = new_heap();
        drop((0..128).map(|_| heap.allocate(16 * MB).unwrap()).collect::<Vec<_>>());
        assert!(heap.pool().bytes() <= 224 * MB);
    }

    #[test]
    fn requests_past_the_capacity_fail() {
        let heap = new_heap();
        for len in [1 << 50, usize::MAX] {
            assert!(matches!(heap.allocate(len), Err(Error::OutOfMemory { requested, .. }) if requested == len));
        }
        heap.limit(10 * MB);
        let kept = heap.allocate(6 * MB).unwrap();
        assert!(matches!(heap.allocate(6 * MB), Err(Error::OutOfMemory { in_use, .. }) if in_use == kept.len()));
        drop(kept);
        let _other = heap.allocate(8 * MB).unwrap();
        assert_eq!(heap.pool().bytes(), 0);
    }
}
