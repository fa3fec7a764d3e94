//! Memory on one device, returned to its back end when dropped.
#![allow(unsafe_code)]

use std::fmt;

use crate::Device;

/// Every buffer starts at a multiple of this, so the alignment of an operand follows from its offset and strides.
pub const ALIGNMENT: usize = 16;

/// Where a buffer's memory goes back to.
pub trait Allocator: Sync {
    /// Called on any thread, also from Ruby's garbage collector: it must not wait for work or panic.
    ///
    /// # Safety
    /// `address` and `len` are those of a buffer made with this allocator, which nothing uses afterwards.
    unsafe fn release(&self, address: usize, len: usize);
}

/// The allocator of memory that belongs to another buffer.
struct Borrowed;

impl Allocator for Borrowed {
    unsafe fn release(&self, _address: usize, _len: usize) {}
}

/// Plans write through shared references. That is sound because the engine gives a plan's outputs to nothing else while
/// it runs, and no Rust reference into a buffer outlives the call that made it.
pub struct Buffer {
    address: usize,
    len: usize,
    device: Device,
    allocator: &'static dyn Allocator,
}

impl Buffer {
    /// # Safety
    /// `address` is a multiple of [`ALIGNMENT`], and `len` bytes from it are valid on `device` and owned by the new
    /// buffer until `allocator` is given them back.
    #[inline]
    pub unsafe fn new(address: usize, len: usize, device: Device, allocator: &'static dyn Allocator) -> Buffer {
        Buffer { address, len, device, allocator }
    }

    /// The same memory from `start` on, which is a multiple of [`ALIGNMENT`].
    ///
    /// # Safety
    /// The result is not used once `self` has been dropped.
    #[inline]
    pub unsafe fn window(&self, start: usize) -> Buffer {
        assert!(start <= self.len && start.is_multiple_of(ALIGNMENT), "a window starts inside its buffer");
        Buffer { address: self.address + start, len: self.len - start, device: self.device, allocator: &Borrowed }
    }

    #[inline]
    pub fn address(&self) -> usize {
        self.address
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn device(&self) -> Device {
        self.device
    }

    /// Lends a range of a host buffer to `read`, which must not write to the buffer by another way.
    #[inline]
    pub fn with_bytes<T>(&self, offset: usize, len: usize, read: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: `host_range` checked the range, and nothing else runs on the buffer during the call.
        read(unsafe { std::slice::from_raw_parts(self.host_range(offset, len), len) })
    }

    /// Lends a range of a host buffer to `write`, which must not reach the buffer by another way.
    #[inline]
    pub fn with_bytes_mut<T>(&self, offset: usize, len: usize, write: impl FnOnce(&mut [u8]) -> T) -> T {
        // SAFETY: as in `with_bytes`.
        write(unsafe { std::slice::from_raw_parts_mut(self.host_range(offset, len), len) })
    }

    #[inline]
    fn host_range(&self, offset: usize, len: usize) -> *mut u8 {
        assert!(self.device == Device::Cpu && offset <= self.len && len <= self.len - offset);
        (self.address + offset) as *mut u8
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the caller of `new` gave this buffer the memory, and this is its last use.
        unsafe { self.allocator.release(self.address, self.len) }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Buffer({} bytes on {})", self.len, self.device)
    }
}
