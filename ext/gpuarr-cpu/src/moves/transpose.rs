//! Transposes blocks in vector registers.

use std::{ptr, slice};

use fearless_simd::{Simd, SimdBase, u8x16, u16x16, u32x16, u64x8};

use super::grid::{Mover, Sides, one_by_one};
use crate::simd::with_token;

/// Rows a multiple of this many bytes apart fall into few sets of the cache, so each is finished before it is evicted.
const ALIASING_STRIDE: isize = 1024;

/// The mover for a source whose columns are contiguous and a target whose rows are.
pub fn mover(unit: usize) -> Mover {
    macro_rules! mover {
        ($t:ty, $blocks:expr) => {
            // SAFETY: the caller of a `Mover` vouches for the matrices, and `choose` saw their strides.
            |rows, to, from, columns, sides| unsafe {
                if !with_token!(simd => $blocks(simd, [rows, columns], to, from, &*sides), else false) {
                    one_by_one::<$t>(rows, to, from, columns, sides);
                }
            }
        };
    }
    match unit {
        1 => mover!(u8, bytes_by_blocks),
        2 => mover!(u16, by_blocks::<_, u16x16<_>, 16>),
        4 => mover!(u32, by_blocks::<_, u32x16<_>, 16>),
        8 => mover!(u64, by_blocks::<_, u64x8<_>, 8>),
        _ => by_bands,
    }
}

/// Elements of 16 bytes are vectors already. A band of rows uses each of the source's cache lines whole.
///
/// # Safety
/// As for a [`Mover`] from [`mover`].
unsafe fn by_bands(rows: usize, to: *mut u8, from: *const u8, columns: usize, sides: *const Sides) {
    const BAND: usize = 4;
    // SAFETY: every band lies within the matrices. The last steps back to overlap the one before.
    unsafe {
        if rows < BAND {
            return one_by_one::<[u64; 2]>(rows, to, from, columns, sides);
        }
        let (from_stride, to_stride) = ((*sides).from[1], (*sides).to[0]);
        for row in (0..rows).step_by(BAND).map(|start| start.min(rows - BAND)) {
            for column in 0..columns {
                let from = from.offset(column as isize * from_stride).cast::<[u64; 2]>();
                for row in row..row + BAND {
                    to.offset(row as isize * to_stride).cast::<[u64; 2]>().add(column).write(from.add(row).read());
                }
            }
        }
    }
}

/// # Safety
/// As for [`by_blocks`].
#[inline(always)]
unsafe fn bytes_by_blocks<S: Simd>(simd: S, shape: [usize; 2], to: *mut u8, from: *const u8, sides: &Sides) -> bool {
    // SAFETY: the caller vouches for the matrices.
    unsafe {
        by_blocks::<_, S::u8s, 16>(simd, shape, to, from, sides)
            || by_blocks::<_, u8x16<_>, 16>(simd, shape, to, from, sides)
    }
}

/// Copies blocks of a vector's length by `N` columns, unless the matrix is smaller than one.
///
/// # Safety
/// As for a [`Mover`] from [`mover`].
#[inline(always)]
unsafe fn by_blocks<S: Simd, V: SimdBase<S>, const N: usize>(
    simd: S,
    [rows, columns]: [usize; 2],
    to: *mut u8,
    from: *const u8,
    sides: &Sides,
) -> bool {
    if rows < V::LEN || columns < N {
        return false;
    }
    let (unit, from_stride, to_stride) = (size_of::<V::Element>(), sides.from[1], sides.to[0]);
    let along_rows = to_stride % ALIASING_STRIDE == 0;
    let [(outer, outer_step), (inner, inner_step)] =
        if along_rows { [(rows, V::LEN), (columns, N)] } else { [(columns, N), (rows, V::LEN)] };
    for slow in (0..outer).step_by(outer_step).map(|start| start.min(outer - outer_step)) {
        for fast in (0..inner).step_by(inner_step).map(|start| start.min(inner - inner_step)) {
            let (row, column) = if along_rows { (slow, fast) } else { (fast, slow) };
            // SAFETY: every block lies within the matrices. The last on each axis steps back over the one before.
            unsafe {
                let from = from.offset(column as isize * from_stride).add(row * unit);
                let to = to.offset(row as isize * to_stride).add(column * unit);
                let mut vectors = [V::from_slice(simd, slice::from_raw_parts(from.cast(), V::LEN)); N];
                for (line, vector) in vectors.iter_mut().enumerate() {
                    let line = from.offset(line as isize * from_stride);
                    *vector = V::from_slice(simd, slice::from_raw_parts(line.cast(), V::LEN));
                }
                // Each perfect shuffle moves one bit from an element's vector number to its lane number.
                vectors = shuffled(shuffled(shuffled(vectors)));
                if N == 16 {
                    vectors = shuffled(vectors);
                }
                for (number, vector) in vectors.iter().enumerate() {
                    for part in 0..V::LEN / N {
                        let line = to.offset((number * (V::LEN / N) + part) as isize * to_stride);
                        ptr::copy_nonoverlapping(vector.as_slice()[part * N..].as_ptr(), line.cast(), N);
                    }
                }
            }
        }
    }
    true
}

#[inline(always)]
fn shuffled<S: Simd, V: SimdBase<S>, const N: usize>(vectors: [V; N]) -> [V; N] {
    let mut shuffled = vectors;
    for index in 0..N / 2 {
        (shuffled[2 * index], shuffled[2 * index + 1]) = vectors[index].interleave(vectors[index + N / 2]);
    }
    shuffled
}
