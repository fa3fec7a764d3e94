//! Transposes square blocks in vector registers.

use std::slice;

use fearless_simd::{Simd, SimdBase, u8x16, u16x16, u32x16, u64x8};

use super::grid::{Mover, Sides, one_by_one};
use crate::simd::with_token;

/// Rows a multiple of this many bytes apart fall into few sets of the cache, so each is finished before it is evicted.
const ALIASING_STRIDE: isize = 1024;

/// The mover for a source whose columns are contiguous and a target whose rows are.
pub fn mover(unit: usize) -> Option<Mover> {
    macro_rules! mover {
        ($t:ty, $vector:ident, $lanes:literal) => {
            // SAFETY: the caller of a `Mover` vouches for the matrices, and `choose` saw their strides.
            Some(|rows, to, from, columns, sides| unsafe {
                with_token!(
                    simd => by_blocks::<_, $vector<_>, $lanes>(simd, rows, to, from, columns, sides),
                    else one_by_one::<$t>(rows, to, from, columns, sides)
                )
            })
        };
    }
    match unit {
        1 => mover!(u8, u8x16, 16),
        2 => mover!(u16, u16x16, 16),
        4 => mover!(u32, u32x16, 16),
        8 => mover!(u64, u64x8, 8),
        _ => None,
    }
}

/// # Safety
/// As for a [`Mover`] from [`mover`].
#[inline(always)]
unsafe fn by_blocks<S: Simd, V: SimdBase<S>, const N: usize>(
    simd: S,
    rows: usize,
    to: *mut u8,
    from: *const u8,
    columns: usize,
    sides: *const Sides,
) {
    // SAFETY: every block lies within the matrices. The last along each axis steps back to overlap the one before.
    unsafe {
        if rows < N || columns < N {
            return one_by_one::<V::Element>(rows, to, from, columns, sides);
        }
        let (unit, from_stride, to_stride) = (size_of::<V::Element>(), (*sides).from[1], (*sides).to[0]);
        let along_rows = to_stride % ALIASING_STRIDE == 0;
        let (outer, inner) = if along_rows { (rows, columns) } else { (columns, rows) };
        for slow in (0..outer).step_by(N).map(|start| start.min(outer - N)) {
            for fast in (0..inner).step_by(N).map(|start| start.min(inner - N)) {
                let (row, column) = if along_rows { (slow, fast) } else { (fast, slow) };
                let from = from.offset(column as isize * from_stride).add(row * unit);
                let to = to.offset(row as isize * to_stride).add(column * unit);
                let mut vectors = [V::from_slice(simd, slice::from_raw_parts(from.cast(), N)); N];
                for (line, vector) in vectors.iter_mut().enumerate() {
                    let line = from.offset(line as isize * from_stride);
                    *vector = V::from_slice(simd, slice::from_raw_parts(line.cast(), N));
                }
                // Each perfect shuffle moves one bit from an element's vector number to its lane number.
                vectors = shuffled(shuffled(shuffled(vectors)));
                if N == 16 {
                    vectors = shuffled(vectors);
                }
                for (line, vector) in vectors.iter().enumerate() {
                    vector.store_slice(slice::from_raw_parts_mut(to.offset(line as isize * to_stride).cast(), N));
                }
            }
        }
    }
}

#[inline(always)]
fn shuffled<S: Simd, V: SimdBase<S>, const N: usize>(vectors: [V; N]) -> [V; N] {
    let mut shuffled = vectors;
    for index in 0..N / 2 {
        (shuffled[2 * index], shuffled[2 * index + 1]) = vectors[index].interleave(vectors[index + N / 2]);
    }
    shuffled
}
