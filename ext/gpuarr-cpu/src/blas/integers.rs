//! Wrapping products of integers, in blocks of [`HEIGHT`] rows by `WIDTH` columns that stay in registers.
//! `WIDTH` is one or two vectors.

use bytemuck::Pod;
use fearless_simd::prelude::*;
use fearless_simd::{Level, SimdElement, dispatch, u8x64, u16x32, u32x16, u64x8};
use gpuarr_core::Result;
use gpuarr_linalg::{MatMut, MatRef};

use crate::simd::vectorized;
use crate::threads::jobs::scratch;

const HEIGHT: usize = 4;
/// The length of the panels along the inner axis: one of each operand fits the first-level cache.
const DEPTH: usize = 128;
/// Rows of the left operand that are packed at once.
const BAND: usize = 512;

pub trait Integer: Pod + SimdElement {
    /// 64 bytes of them.
    type Vector<S: Simd>: SimdBase<S, Element = Self>;
    fn plus(self, other: Self) -> Self;
    /// `self + a * b`.
    fn plus_product(self, a: Self, b: Self) -> Self;
}

macro_rules! integers {
    ($($t:ty: $vector:ident),+) => {$(
        impl Integer for $t {
            type Vector<S: Simd> = $vector<S>;
            #[inline(always)]
            fn plus(self, other: $t) -> $t {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn plus_product(self, a: $t, b: $t) -> $t {
                self.wrapping_add(a.wrapping_mul(b))
            }
        }
    )+};
}

integers!(u8: u8x64, u16: u16x32, u32: u32x16, u64: u64x8);

/// A row of a matrix whose column stride is 1.
#[inline(always)]
pub fn row<T>(matrix: MatRef<'_, T>, number: usize) -> &[T] {
    matrix.row(number).try_as_row_major().expect("the caller checked the stride").as_slice()
}

pub fn multiply<T: Integer, const WIDTH: usize>(
    mut to: MatMut<T>,
    left: MatRef<T>,
    right: MatRef<T>,
    add: bool,
) -> Result<()> {
    let (m, k, n) = (left.nrows(), left.ncols(), right.ncols());
    if n < WIDTH / 2 && m > n {
        return multiply::<T, WIDTH>(to.transpose_mut(), right.transpose(), left.transpose(), add);
    }
    if m < HEIGHT && n >= WIDTH && right.col_stride() == 1 {
        return scratch(n, |sums| {
            (0..m).for_each(|at| {
                combine_rows(sums, left.subrows(at, 1), right);
                store(to.as_mut(), at, 0, sums, add);
            });
            Ok(())
        });
    }
    let adjacent = left.col_stride() == 1 && right.row_stride() == 1;
    if (adjacent && (m < HEIGHT || n < WIDTH / 2)) || m * n < 16 || m * k * n < 512 {
        dots(to, left, right, add);
        return Ok(());
    }
    let (level, depth, band) = (Level::new(), DEPTH.min(k), BAND.min(m.next_multiple_of(HEIGHT)));
    scratch(depth * (WIDTH + band), |room| {
        let (right_panel, left_panels) = room.split_at_mut(depth * WIDTH);
        for (start, top) in (0..k).step_by(DEPTH).flat_map(|start| (0..m).step_by(BAND).map(move |top| (start, top))) {
            let (len, height) = (DEPTH.min(k - start), BAND.min(m - top));
            let blocks = || (top..top + height).step_by(HEIGHT).map(|first| (first, HEIGHT.min(m - first)));
            for ((first, rows), panel) in blocks().zip(left_panels.chunks_mut(depth * HEIGHT)) {
                pack::<T, HEIGHT>(left.submatrix(first, start, rows, len).transpose(), panel);
            }
            for column in (0..n).step_by(WIDTH) {
                let width = WIDTH.min(n - column);
                pack::<T, WIDTH>(right.submatrix(start, column, len, width), right_panel);
                for ((first, rows), panel) in blocks().zip(left_panels.chunks(depth * HEIGHT)) {
                    let panel = &panel[..len * HEIGHT];
                    let sums = dispatch!(level, simd => block::<_, T, WIDTH>(simd, panel, right_panel));
                    (0..rows)
                        .for_each(|at| store(to.as_mut(), first + at, column, &sums[at][..width], add || start > 0));
                }
            }
        }
        Ok(())
    })
}

/// Copies a matrix into rows of `WIDTH` elements. What lies beyond its columns only reaches sums that are dropped.
fn pack<T: Pod, const WIDTH: usize>(matrix: MatRef<T>, panel: &mut [T]) {
    let rows = &mut panel.as_chunks_mut::<WIDTH>().0[..matrix.nrows()];
    if matrix.col_stride() == 1 {
        rows.iter_mut().enumerate().for_each(|(at, to)| to[..matrix.ncols()].copy_from_slice(row(matrix, at)));
    } else {
        for column in 0..matrix.ncols().min(WIDTH) {
            rows.iter_mut().zip(row(matrix.transpose(), column)).for_each(|(to, &element)| to[column] = element);
        }
    }
}

#[inline(always)]
fn block<S: Simd, T: Integer, const WIDTH: usize>(simd: S, left: &[T], right: &[T]) -> [[T; WIDTH]; HEIGHT] {
    let lanes = T::Vector::<S>::LEN;
    let mut sums = [[T::Vector::<S>::splat(simd, T::zeroed()); 2]; HEIGHT];
    for (factors, row) in left.as_chunks::<HEIGHT>().0.iter().zip(right.as_chunks::<WIDTH>().0) {
        for (sums, &factor) in sums.iter_mut().zip(factors) {
            for (sum, row) in sums.iter_mut().zip(row.chunks_exact(lanes)) {
                *sum += T::Vector::<S>::from_slice(simd, row) * T::Vector::<S>::splat(simd, factor);
            }
        }
    }
    let mut block = [[T::zeroed(); WIDTH]; HEIGHT];
    for (row, sums) in block.iter_mut().zip(sums) {
        row.chunks_exact_mut(lanes).zip(sums).for_each(|(to, sum)| sum.store_slice(to));
    }
    block
}

#[inline(always)]
fn add_scaled<T: Integer>(sums: &mut [T], factor: T, row: &[T]) {
    for (sum, &element) in sums.iter_mut().zip(row) {
        *sum = sum.plus_product(factor, element);
    }
}

fn combine_rows<T: Integer>(sums: &mut [T], factors: MatRef<T>, matrix: MatRef<T>) {
    sums.fill(T::zeroed());
    vectorized(
        #[inline(always)]
        || {
            for at in 0..matrix.nrows() {
                add_scaled(sums, factors[(0, at)], row(matrix, at));
            }
        },
    );
}

fn dots<T: Integer>(mut to: MatMut<T>, left: MatRef<T>, right: MatRef<T>, add: bool) {
    let adjacent = left.col_stride() == 1 && right.row_stride() == 1;
    vectorized(
        #[inline(always)]
        || {
            for j in 0..right.ncols() {
                for i in 0..left.nrows() {
                    let mut sum = if add { to[(i, j)] } else { T::zeroed() };
                    if adjacent {
                        for (&a, &b) in row(left, i).iter().zip(row(right.transpose(), j)) {
                            sum = sum.plus_product(a, b);
                        }
                    } else {
                        sum = (0..left.ncols()).fold(sum, |sum, at| sum.plus_product(left[(i, at)], right[(at, j)]));
                    }
                    to[(i, j)] = sum;
                }
            }
        },
    );
}

#[inline(always)]
fn store<T: Integer>(to: MatMut<T>, row: usize, column: usize, sums: &[T], add: bool) {
    let mut to = to.row_mut(row).subcols_mut(column, sums.len());
    let put = |(to, &sum): (&mut T, &T)| *to = if add { to.plus(sum) } else { sum };
    match to.as_mut().try_as_row_major_mut() {
        Some(adjacent) => adjacent.as_slice_mut().iter_mut().zip(sums).for_each(put),
        None => to.iter_mut().zip(sums).for_each(put),
    }
}
