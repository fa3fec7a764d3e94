//! Device memory: lists of idle blocks by size, in front of the driver's stream-ordered pool.
//!
//! All work is on one stream, so a block can be handed out again while kernels that use it are still queued.
#![allow(unsafe_code)]

use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cudarc::driver::sys::{self, CUresult};
use gpuarr_core::buffer::Allocator;
use gpuarr_core::{Buffer, Device, Error, Result, blocking};
use rustc_hash::FxHashMap;

use super::driver::{self, Driver, check};
use super::lock;

const SMALLEST_BLOCK: usize = 256;
/// The driver's page. Coarser sizes would waste too much of a large block.
const COARSEST_STEP: usize = 2 << 20;
/// Each time this much new memory has been taken, idle blocks go back to the driver, which can split and join them.
const GROWTH_PER_FLUSH: usize = 64 << 20;

#[derive(Default)]
struct Blocks {
    idle: FxHashMap<usize, Vec<usize>>,
    /// The sizes of all blocks, idle or not.
    held: usize,
    growth: usize,
}

pub struct Pool {
    driver: &'static Driver,
    /// The driver's pool. Some virtual GPUs have none.
    backing: Option<usize>,
    /// With `GPUARR_POOL=off` each buffer is a new allocation of its exact length, so that a sanitizer sees its ends.
    is_bypassed: bool,
    blocks: Mutex<Blocks>,
    in_use: AtomicUsize,
    limit: AtomicUsize,
    /// What other processes left when the driver was last asked, with what is held here.
    room: AtomicUsize,
}

/// Eight sizes per doubling.
fn block_size(len: usize) -> usize {
    let step = (len.next_power_of_two() / 16).clamp(SMALLEST_BLOCK, COARSEST_STEP);
    len.max(1).next_multiple_of(step)
}

impl Pool {
    pub fn new(driver: &'static Driver) -> Result<Pool> {
        let is_bypassed = std::env::var_os("GPUARR_POOL").is_some_and(|value| value == "off");
        let backing = (driver.has_pools && !is_bypassed).then(|| create_backing(driver)).transpose()?;
        let (in_use, limit, room) = (0.into(), driver.memory.into(), free_memory(driver)?.into());
        Ok(Pool { driver, backing, is_bypassed, blocks: Mutex::default(), in_use, limit, room })
    }

    #[inline]
    fn size_for(&self, len: usize) -> usize {
        if self.is_bypassed { len.max(1) } else { block_size(len) }
    }

    pub fn in_use(&self) -> usize {
        self.in_use.load(Relaxed)
    }

    pub fn capacity(&self) -> usize {
        self.limit.load(Relaxed).min(self.room.load(Relaxed))
    }

    pub fn limit(&self, bytes: usize) {
        self.limit.fetch_min(bytes, Relaxed);
    }

    pub fn allocate(&'static self, len: usize) -> Result<Buffer> {
        driver::ensure_not_forked()?;
        let exhausted = || Error::OutOfMemory { device: Device::Cuda, requested: len, in_use: self.in_use() };
        if len > self.limit.load(Relaxed) {
            return Err(exhausted());
        }
        if self.is_bypassed {
            self.flush()?;
        }
        let size = self.size_for(len);
        let idle = lock(&self.blocks).idle.get_mut(&size).and_then(Vec::pop);
        let address = match idle {
            Some(address) => address,
            None => self.grow(size)?.ok_or_else(exhausted)?,
        };
        self.in_use.fetch_add(len, Relaxed);
        // SAFETY: the block is aligned by the driver, has at least `len` bytes, and is on no list until released.
        Ok(unsafe { Buffer::new(address, len, Device::Cuda, self) })
    }

    /// Gives every idle block back to the system.
    pub fn trim(&self) -> Result<()> {
        self.flush()?;
        self.driver.synchronize()?;
        let free = blocking::run(|| {
            if let Some(backing) = self.backing {
                // SAFETY: the stream and the pool are never destroyed. The pool lets go only of what it has seen finish.
                unsafe {
                    check("trimming memory", sys::cuStreamSynchronize(self.driver.stream()?))?;
                    check("trimming memory", sys::cuMemPoolTrimTo(backing as _, 0))?;
                }
            }
            free_memory(self.driver)
        })?;
        self.room.store(lock(&self.blocks).held + free, Relaxed);
        Ok(())
    }

    #[cold]
    fn grow(&self, size: usize) -> Result<Option<usize>> {
        if lock(&self.blocks).growth + size > GROWTH_PER_FLUSH {
            self.flush()?;
        }
        if let Some(address) = self.take(size)? {
            return Ok(Some(address));
        }
        self.trim()?;
        self.take(size)
    }

    fn take(&self, size: usize) -> Result<Option<usize>> {
        if lock(&self.blocks).held + size > self.limit.load(Relaxed) {
            return Ok(None);
        }
        let ask = || {
            let (stream, mut address) = (self.driver.stream()?, 0);
            // SAFETY: the pointer is to a local, and the pool is never destroyed.
            let status = unsafe {
                match self.backing {
                    Some(backing) => sys::cuMemAllocFromPoolAsync(&mut address, size, backing as _, stream),
                    None => sys::cuMemAlloc_v2(&mut address, size),
                }
            };
            if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                return Ok(None);
            }
            check("allocating memory", status)?;
            let mut blocks = lock(&self.blocks);
            blocks.held += size;
            blocks.growth += size;
            self.room.fetch_max(blocks.held, Relaxed);
            Ok(Some(address as usize))
        };
        if size > GROWTH_PER_FLUSH { blocking::run(ask) } else { ask() }
    }

    fn flush(&self) -> Result<()> {
        let stream = self.driver.stream()?;
        let idle = {
            let mut blocks = lock(&self.blocks);
            blocks.growth = 0;
            blocks.held -= blocks.idle.iter().map(|(size, addresses)| size * addresses.len()).sum::<usize>();
            std::mem::take(&mut blocks.idle)
        };
        idle.into_values().flatten().try_for_each(|address| {
            // SAFETY: no buffer owns an idle block, and both calls let the work queued so far finish first.
            let status = unsafe {
                match self.backing {
                    Some(_) => sys::cuMemFreeAsync(address as u64, stream),
                    None => sys::cuMemFree_v2(address as u64),
                }
            };
            check("freeing memory", status)
        })
    }
}

impl Allocator for Pool {
    unsafe fn release(&self, address: usize, len: usize) {
        self.in_use.fetch_sub(len, Relaxed);
        // In a forked child the lock may belong to a thread that no longer exists.
        if !driver::is_lost_to_fork() {
            lock(&self.blocks).idle.entry(self.size_for(len)).or_default().push(address);
        }
    }
}

fn free_memory(driver: &Driver) -> Result<usize> {
    let (mut free, mut total) = (0, 0);
    driver.stream()?;
    // SAFETY: the pointers are to locals.
    check("asking for the free memory", unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) }).map(|()| free)
}

/// Device memory that is never freed and counts towards no limit.
pub fn permanent(driver: &Driver, len: usize) -> Result<usize> {
    let mut address = 0;
    driver.stream()?;
    // SAFETY: the pointer is to a local.
    check("allocating memory", unsafe { sys::cuMemAlloc_v2(&mut address, len) })?;
    Ok(address as usize)
}

/// A pool of our own, which keeps its memory until it is trimmed.
fn create_backing(driver: &Driver) -> Result<usize> {
    const ACTION: &str = "creating the memory pool";
    let (mut pool, mut threshold) = (null_mut(), u64::MAX);
    driver.stream()?;
    // SAFETY: zeros are valid properties, the pointers are to locals, and the threshold is 64 bits wide as documented.
    unsafe {
        let mut properties: sys::CUmemPoolProps = std::mem::zeroed();
        properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
        properties.location.id = driver.ordinal as i32;
        check(ACTION, sys::cuMemPoolCreate(&mut pool, &properties))?;
        let attribute = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        check(ACTION, sys::cuMemPoolSetAttribute(pool, attribute, (&raw mut threshold).cast()))?;
    }
    Ok(pool as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_hold_their_buffers_and_waste_little() {
        for len in (0..36).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1, 3 << bits]) {
            let size = block_size(len);
            assert!(size >= len.max(1) && size - len <= (len / 8).clamp(SMALLEST_BLOCK, COARSEST_STEP), "{len}");
        }
    }
}
