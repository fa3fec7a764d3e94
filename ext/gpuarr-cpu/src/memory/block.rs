//! Memory from the system, in size classes.

use std::alloc::{self, Layout};
use std::mem;

use super::pages::{self, Slab};

const CACHE_LINE: usize = 64;
/// Blocks of this size and more are mapped, so that dropping one really gives its pages back.
const MAPPED: usize = 128 << 10;
/// Eight classes per doubling waste at most an eighth.
const STEP_BITS: u32 = 3;

#[derive(Clone, Copy)]
pub struct Class(usize);

impl Class {
    /// The smallest class of at least `len` bytes. `len` is more than `1 << STEP_BITS`.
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
    pub fn new(class: Class, slab: &mut Slab) -> Option<Block> {
        let address = if class.size() < MAPPED {
            // SAFETY: no class is empty.
            unsafe { alloc::alloc(class.layout()) as usize }
        } else {
            slab.take(class.size())?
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

    pub fn address(&self) -> usize {
        self.address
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
                pages::unmap(self.address, self.class.size());
            }
        }
    }
}
