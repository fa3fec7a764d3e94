//! One thread's product, for each element type.

use bytemuck::Pod;
use gpuarr_core::Result;
use gpuarr_linalg::{MatMut, MatRef, Native};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use super::integers;
use crate::threads::jobs::scratch;

/// The length of a panel along the inner axis.
const DEPTH: usize = 256;
/// Columns a multiple of this many elements apart fall into few sets of the cache.
const ALIASING_STRIDE: isize = 128;

pub trait Element: Pod + Send + Sync {
    /// What products are summed in.
    type Sum: Pod + Send + Sync;
    /// Roughly how many multiplications a core does in a nanosecond.
    const PER_NANO: usize;
    fn add(a: Self::Sum, b: Self::Sum) -> Self::Sum;
    /// Writes the product to `to`, or adds it.
    fn multiply(to: MatMut<Self::Sum>, left: MatRef<Self>, right: MatRef<Self>, add: bool) -> Result<()>;
}

macro_rules! elements {
    ($($t:ty: $sum:ty, $per_nano:literal, $add:path, $multiply:path;)+) => {$(
        impl Element for $t {
            type Sum = $sum;
            const PER_NANO: usize = $per_nano;
            #[inline]
            fn add(a: $sum, b: $sum) -> $sum {
                $add(a, b)
            }
            #[inline]
            fn multiply(to: MatMut<$sum>, left: MatRef<$t>, right: MatRef<$t>, add: bool) -> Result<()> {
                $multiply(to, left, right, add)
            }
        }
    )+};
}

elements! {
    u8: u8, 32, u8::wrapping_add, integers::multiply::<u8, 64>;
    u16: u16, 32, u16::wrapping_add, integers::multiply::<u16, 64>;
    u32: u32, 16, u32::wrapping_add, integers::multiply::<u32, 32>;
    u64: u64, 8, u64::wrapping_add, integers::multiply::<u64, 16>;
    f32: f32, 48, std::ops::Add::add, native;
    f64: f64, 24, std::ops::Add::add, native;
    Complex32: Complex32, 12, std::ops::Add::add, native;
    Complex64: Complex64, 6, std::ops::Add::add, native;
    f16: f32, 48, std::ops::Add::add, halves;
    bf16: f32, 48, std::ops::Add::add, halves;
}

#[inline]
fn native<T: Native + Pod>(to: MatMut<T>, left: MatRef<T>, right: MatRef<T>, add: bool) -> Result<()> {
    if left.row_stride() == 1 && left.col_stride() % ALIASING_STRIDE == 0 && to.nrows().min(to.ncols()) >= DEPTH / 2 {
        return by_panels(to, left, right, add);
    }
    T::product(to, left, right, add);
    Ok(())
}

/// faer reads `left` where it lies, so columns that compete for a few sets of the cache are first moved closer.
fn by_panels<T: Native + Pod>(mut to: MatMut<T>, left: MatRef<T>, right: MatRef<T>, add: bool) -> Result<()> {
    let (m, k, pitch) = (left.nrows(), left.ncols(), left.nrows().next_multiple_of(32) + 16);
    scratch(pitch * DEPTH.min(k), |room: &mut [T]| {
        for start in (0..k).step_by(DEPTH) {
            let len = DEPTH.min(k - start);
            for (column, to) in (start..k).zip(room.chunks_mut(pitch)) {
                to[..m].copy_from_slice(integers::row(left.transpose(), column));
            }
            let panel = MatRef::from_column_major_slice_with_stride(room, m, len, pitch);
            T::product(to.as_mut(), panel, right.subrows(start, len), add || start > 0);
        }
        Ok(())
    })
}

/// Widens panels that stay in the cache.
fn halves<T>(mut to: MatMut<f32>, left: MatRef<T>, right: MatRef<T>, add: bool) -> Result<()>
where
    [T]: HalfFloatSliceExt,
{
    let (m, k, n) = (left.nrows(), left.ncols(), right.ncols());
    let depth = ((1 << 16) / (m + n)).max(DEPTH).min(k);
    scratch((m + n) * depth, |room| {
        let (left_room, right_room) = room.split_at_mut(m * depth);
        for start in (0..k).step_by(depth) {
            let len = depth.min(k - start);
            let (left, right) =
                (widen(left.subcols(start, len), left_room), widen(right.subrows(start, len), right_room));
            f32::product(to.as_mut(), left, right, add || start > 0);
        }
        Ok(())
    })
}

fn widen<'a, T>(matrix: MatRef<T>, room: &'a mut [f32]) -> MatRef<'a, f32>
where
    [T]: HalfFloatSliceExt,
{
    let (rows, columns) = (matrix.nrows(), matrix.ncols());
    if matrix.col_stride() != 1 || (columns == 1 && rows > 1 && matrix.row_stride() == 1) {
        return widen(matrix.transpose(), room).transpose();
    }
    for (row, to) in room.chunks_exact_mut(columns).take(rows).enumerate() {
        integers::row(matrix, row).convert_to_f32_slice(to);
    }
    MatRef::from_row_major_slice(&room[..rows * columns], rows, columns)
}
