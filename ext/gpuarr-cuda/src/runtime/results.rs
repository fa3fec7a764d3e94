//! Slots of host memory that kernels write directly, so that reading a scalar needs neither a copy nor a full wait.
//!
//! A slot starts full of [`UNWRITTEN`]. When one kernel writes it once, a byte that has changed is final. A result
//! that happens to contain that byte is read when the stream is idle instead.
#![allow(unsafe_code)]

use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering::Acquire, Ordering::Relaxed};

use gpuarr_core::buffer::Allocator;
use gpuarr_core::{Buffer, Device, Result};

use super::driver::{self, Driver};
use super::{lock, transfer};

const SLOT_BYTES: usize = 64;
const SLOTS: usize = 4096;
/// Rare in small integers and in the exponents of ordinary floats.
const UNWRITTEN: u8 = 0xD7;
/// Asking the driver takes far longer than looking at the slot.
const LOOKS_PER_QUERY: usize = 16384;

struct Slots {
    free: Vec<usize>,
    /// Released, but a queued kernel may still write them.
    retired: Vec<usize>,
}

pub struct Results {
    driver: &'static Driver,
    memory: &'static [AtomicU8],
    /// How many times each slot may have been written.
    writes: Vec<AtomicU8>,
    slots: Mutex<Slots>,
}

impl Results {
    pub fn new(driver: &'static Driver) -> Result<Results> {
        let address = transfer::pinned(driver, SLOTS * SLOT_BYTES)?;
        // SAFETY: the memory is never freed, and the host reaches it only through these atomics.
        let memory = unsafe { std::slice::from_raw_parts(address as *const AtomicU8, SLOTS * SLOT_BYTES) };
        let slots = Slots { free: (0..SLOTS).collect(), retired: Vec::with_capacity(SLOTS) };
        Ok(Results { driver, memory, writes: (0..SLOTS).map(|_| 0.into()).collect(), slots: slots.into() })
    }

    /// `None` if the result is too long for a slot, or most slots are in use.
    pub fn allocate(&'static self, len: usize) -> Result<Option<Buffer>> {
        driver::ensure_not_forked()?;
        let Some(slot) = (if len <= SLOT_BYTES { self.take()? } else { None }) else { return Ok(None) };
        let bytes = &self.memory[slot * SLOT_BYTES..][..len];
        bytes.iter().for_each(|byte| byte.store(UNWRITTEN, Relaxed));
        self.writes[slot].store(0, Relaxed);
        // SAFETY: pinned memory has the same address on the device, and the slot is on no list until released.
        Ok(Some(unsafe { Buffer::new(bytes.as_ptr() as usize, len, Device::Cuda, self) }))
    }

    /// Notes that work is queued which may write the buffer: each byte at most once, or in any way.
    #[inline]
    pub fn note_use(&self, buffer: &Buffer, writes_once: bool) {
        if let Some(slot) = self.slot(buffer.address()) {
            let writes = &self.writes[slot];
            writes.store(writes.load(Relaxed).saturating_add(if writes_once { 1 } else { 2 }), Relaxed);
        }
    }

    /// The slot that holds an address, if any does.
    #[inline]
    pub fn slot(&self, address: usize) -> Option<usize> {
        Some(address.wrapping_sub(self.memory.as_ptr() as usize) / SLOT_BYTES).filter(|&slot| slot < SLOTS)
    }

    pub fn read(&self, slot: usize, offset: usize, bytes: &mut [u8]) -> Result<()> {
        driver::ensure_not_forked()?;
        self.driver.launcher.end_streak();
        self.driver.launcher.flush(self.driver)?;
        let source = &self.memory[slot * SLOT_BYTES + offset..][..bytes.len()];
        let looks = if self.writes[slot].load(Relaxed) == 1 { LOOKS_PER_QUERY } else { 0 };
        let has_changed = |byte: &AtomicU8| byte.load(Acquire) != UNWRITTEN;
        // A result may itself hold that byte, as 0.01 does, so the driver is asked as soon as any has changed.
        let is_written = || (0..looks).any(|_| source.iter().any(has_changed)) && source.iter().all(has_changed);
        driver::wait_until(|| Ok(is_written() || self.driver.is_idle()?))?;
        bytes.iter_mut().zip(source).for_each(|(to, from)| *to = from.load(Acquire));
        Ok(())
    }

    pub fn write(&self, slot: usize, offset: usize, bytes: &[u8]) -> Result<()> {
        self.driver.synchronize()?;
        self.writes[slot].store(u8::MAX, Relaxed);
        self.memory[slot * SLOT_BYTES + offset..].iter().zip(bytes).for_each(|(to, &from)| to.store(from, Relaxed));
        Ok(())
    }

    fn take(&self) -> Result<Option<usize>> {
        let mut slots = lock(&self.slots);
        if slots.free.is_empty() && slots.retired.len() >= SLOTS / 4 {
            let settled = slots.retired.len();
            drop(slots);
            self.driver.synchronize()?;
            slots = lock(&self.slots);
            slots.free = slots.retired.drain(..settled).collect();
        }
        Ok(slots.free.pop())
    }
}

impl Allocator for Results {
    unsafe fn release(&self, address: usize, _len: usize) {
        if !driver::is_lost_to_fork() {
            lock(&self.slots).retired.extend(self.slot(address));
        }
    }
}
