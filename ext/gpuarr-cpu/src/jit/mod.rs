//! Compiles a chain of simple steps to one AVX-512 loop, whose values stay in the processor's registers.
//!
//! Kernels store and load every value, and read only contiguous tiles. A compiled chain goes through the rows of a tile
//! wherever they lie. Each step has a fixed form, so compiling takes microseconds.
#![allow(unsafe_code)]

mod assembler;
mod forms;
mod writer;

use gpuarr_core::{Program, Value};
use memmap2::{Mmap, MmapMut};
use smallvec::SmallVec;

pub use forms::exists as has_form;

/// The most vectors of a row in one iteration.
const MOST_UNROLLED: usize = 4;

// The words that a routine is given. Each memory's address and pitch follow.
const LAST_MASKS: usize = 0;
const FULL_MASK: usize = MOST_UNROLLED;
/// The columns before the last iteration of a row, if that is cut short.
const WHOLE_COLUMNS: usize = FULL_MASK + 1;
const COLUMNS: usize = FULL_MASK + 2;
const ROWS: usize = FULL_MASK + 3;
const MEMORIES: usize = FULL_MASK + 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// One element for the whole tile.
    Uniform,
    /// One for each row.
    Repeated,
    Read,
    /// After all that is read for the same elements, so it may be the same memory.
    Written,
}

/// Memory that holds a value.
#[derive(Clone, Copy)]
pub struct Memory {
    pub value: Value,
    pub access: Access,
    /// Whether it may be far from the cache.
    pub is_cold: bool,
}

pub struct Routine {
    code: Mmap,
    /// The elements in a vector, and in one iteration of the loop.
    lanes: usize,
    iteration: usize,
}

pub fn is_available() -> bool {
    #[cfg(target_arch = "x86_64")]
    return crate::simd::Isa::best() == crate::simd::Isa::Avx512;
    #[cfg(not(target_arch = "x86_64"))]
    false
}

impl Routine {
    /// A loop for steps that each [have a form](has_form), whose other arguments are among the memories. It suits rows of
    /// about `columns`. `None` if the values do not fit in the registers, or the system lets no such code run.
    pub fn compile(program: &Program, steps: &[Value], memories: &[Memory], columns: usize) -> Option<Routine> {
        let writer::Written { bytes, lanes, iteration } = writer::write(program, steps, memories, columns)?;
        let mut code = MmapMut::map_anon(bytes.len()).ok()?;
        code.copy_from_slice(&bytes);
        Some(Routine { code: code.make_exec().ok()?, lanes, iteration })
    }

    /// # Safety
    /// Compiling [is available](is_available), and neither count is 0. `places` has the address of each memory's first
    /// row and the bytes to its next, in their order, and those rows are valid. What is written overlaps nothing else,
    /// unless that is read from the very same places.
    #[inline]
    pub unsafe fn run(&self, rows: usize, columns: usize, places: impl Iterator<Item = [usize; 2]>) {
        let mask = |count: usize| u64::MAX.unbounded_shr(u64::BITS - count.min(self.lanes) as u32) as usize;
        let rest = columns & (self.iteration - 1);
        let mut words = SmallVec::<[[usize; 2]; 64]>::new();
        let [a, b, c, d] = std::array::from_fn(|vector| mask(rest.saturating_sub(vector * self.lanes)));
        words.extend_from_slice(&[[a, b], [c, d], [mask(self.lanes), columns - rest], [columns, rows]]);
        words.extend(places);
        // SAFETY: the code is a function of these words, which reaches only the rows that the caller vouches for.
        unsafe {
            let function: unsafe extern "C" fn(*mut usize) = std::mem::transmute(self.code.as_ptr());
            function(words.as_mut_ptr().cast());
        }
    }
}
