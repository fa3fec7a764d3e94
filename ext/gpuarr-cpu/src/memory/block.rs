//! Memory from the system, in size classes.

use std::alloc::{self, Layout};
use std::{mem, ptr};

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// Blocks of this size and more are mapped, so that dropping one really gives its pages back.
const MAPPED: usize = 512 << 10;
/// Eight classes per doubling waste at most an eighth.
const STEP_BITS: u32 = 3;

#[derive(Clone, Copy)]
pub struct Class(usize);

impl Class {
    /// The smallest class of at least `len` bytes, which is more than `1 << STEP_BITS`.
    #[inline]
    pub fn holding(len: usize) -> Class {
        let shift = (len - 1).ilog2() - STEP_BITS;
        Class(((shift as usize) << STEP_BITS) + (((len - 1) >> shift) & ((1 << STEP_BITS) - 1)))
    }

    pub fn index(self) -> usize {
        self.0
    }

    pub fn size(self) -> usize {
        ((1 << STEP_BITS) + 1 + (self.0 & ((1 << STEP_BITS) - 1))) << (self.0 >> STEP_BITS)
    }

    fn layout(self) -> Layout {
        Layout::from_size_align(self.size(), CACHE_LINE).expect("a class below the mapped size is valid")
    }
}

/// Owned memory, which goes back to the system when dropped.
pub struct Block {
    address: usize,
    class: Class,
}

impl Block {
    pub fn new(class: Class) -> Option<Block> {
        let address = if class.size() < MAPPED {
            // SAFETY: no class is empty.
            unsafe { alloc::alloc(class.layout()) as usize }
        } else {
            map(class.size())?
        };
        (address != 0).then(|| Block { address, class })
    }

    /// # Safety
    /// `address` came from [`Block::into_address`] on a block of this class, and is not used again.
    pub unsafe fn from_address(address: usize, class: Class) -> Block {
        Block { address, class }
    }

    pub fn into_address(self) -> usize {
        mem::ManuallyDrop::new(self).address
    }

    pub fn class(&self) -> Class {
        self.class
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `new` got exactly this memory in this way, and the block is its only owner.
        unsafe {
            if self.class.size() < MAPPED {
                alloc::dealloc(self.address as *mut u8, self.class.layout());
            } else {
                libc::munmap(self.address as *mut _, self.class.size());
            }
        }
    }
}

/// Maps `size` bytes, a multiple of 64 KiB and so of any page size, on a huge page's boundary.
fn map(size: usize) -> Option<usize> {
    let slack = if size >= HUGE_PAGE { HUGE_PAGE } else { 0 };
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping touches no existing memory.
    let mapping = unsafe { libc::mmap(ptr::null_mut(), size + slack, access, kind, -1, 0) };
    if mapping == libc::MAP_FAILED {
        return None;
    }
    let start = (mapping as usize).next_multiple_of(slack.max(1));
    let head = start - mapping as usize;
    for (address, len) in [(mapping as usize, head), (start + size, slack - head)] {
        if len > 0 {
            // SAFETY: the range is the part of the new mapping that lies outside the block.
            unsafe { libc::munmap(address as *mut _, len) };
        }
    }
    #[cfg(target_os = "linux")]
    // SAFETY: advice changes no contents, and a kernel without huge pages just declines it.
    unsafe {
        libc::madvise(start as *mut _, size, libc::MADV_HUGEPAGE)
    };
    Some(start)
}
