//! mimalloc, with a stack of the small blocks that were freed last.
//!
//! An array is a few small allocations, and Ruby frees thousands of arrays at a time, long after they have left the
//! cache. mimalloc would hand their memory out in its own order, and miss the cache once more for each block.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::null_mut;

use mimalloc::MiMalloc;

/// Sizes are rounded up to a multiple of this, which is also the alignment of such blocks.
const GRAIN: usize = 16;
const CLASSES: usize = 20;
/// For each class. Dropping one array may free the nodes of a whole expression.
const MOST_KEPT: usize = 512;

pub struct Recycling;

struct Stack {
    /// Each block starts with the address of the next.
    top: Cell<*mut u8>,
    /// How many more it may take.
    room: Cell<usize>,
}

/// While it lives, its thread's stacks have room.
struct Guard;

thread_local! {
    static STACKS: [Stack; CLASSES] =
        const { [const { Stack { top: Cell::new(null_mut()), room: Cell::new(0) } }; CLASSES] };
    static GUARD: Guard = {
        STACKS.with(|stacks| stacks.iter().for_each(|stack| stack.room.set(MOST_KEPT)));
        Guard
    };
}

/// Has this thread keep the blocks that it frees, until it ends.
#[inline]
pub fn recycle() {
    _ = GUARD.try_with(|_| ());
}

#[inline]
fn class_of(layout: Layout) -> Option<usize> {
    Some((layout.size() - 1) / GRAIN).filter(|&class| class < CLASSES && layout.align() <= GRAIN)
}

#[inline]
fn rounded(class: usize) -> Layout {
    // SAFETY: the alignment is a power of two, and the size is small.
    unsafe { Layout::from_size_align_unchecked((class + 1) * GRAIN, GRAIN) }
}

impl Stack {
    #[inline]
    fn pop(&self) -> Option<*mut u8> {
        let block = Some(self.top.get()).filter(|top| !top.is_null())?;
        // SAFETY: `push` wrote the address, and nothing else has had the block since.
        self.top.set(unsafe { block.cast::<*mut u8>().read() });
        self.room.set(self.room.get() + 1);
        Some(block)
    }

    /// # Safety
    /// The block is free, and of the stack's class.
    #[inline]
    unsafe fn push(&self, block: *mut u8) -> Option<()> {
        self.room.set(self.room.get().checked_sub(1)?);
        // SAFETY: every class has the size and the alignment for an address.
        unsafe { block.cast::<*mut u8>().write(self.top.replace(block)) };
        Some(())
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        STACKS.with(|stacks| {
            for (class, stack) in stacks.iter().enumerate() {
                // SAFETY: mimalloc gave each block for this layout.
                std::iter::from_fn(|| stack.pop()).for_each(|block| unsafe { MiMalloc.dealloc(block, rounded(class)) });
                stack.room.set(0);
            }
        });
    }
}

// SAFETY: every block is mimalloc's, for the layout of its class if it has one, and is on at most one stack.
unsafe impl GlobalAlloc for Recycling {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let class = class_of(layout);
        let kept = class.and_then(|class| STACKS.with(|stacks| stacks[class].pop()));
        // SAFETY: the size is not 0.
        kept.unwrap_or_else(|| unsafe { MiMalloc.alloc(class.map_or(layout, rounded)) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let class = class_of(layout);
        // SAFETY: the caller gives up a block that was allocated for this layout.
        unsafe {
            if class.and_then(|class| STACKS.with(|stacks| stacks[class].push(block))).is_none() {
                MiMalloc.dealloc(block, class.map_or(layout, rounded));
            }
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the size is not 0.
        unsafe { MiMalloc.alloc_zeroed(class_of(layout).map_or(layout, rounded)) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block and the new size.
        unsafe {
            let resized = Layout::from_size_align_unchecked(size, layout.align());
            if class_of(layout).or(class_of(resized)).is_none() {
                return MiMalloc.realloc(block, layout, size);
            }
            let moved = self.alloc(resized);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
