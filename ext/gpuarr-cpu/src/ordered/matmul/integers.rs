//! Wrapping products of integers, in blocks of [`HEIGHT`] rows by `WIDTH` columns that stay in registers.

use std::num::Wrapping;
use std::ops::{Add, Mul};

use bytemuck::Pod;
use gpuarr_core::Result;
use gpuarr_linalg::{MatMut, MatRef};

use crate::ordered::jobs::scratch;
use crate::simd::vectorized;

const HEIGHT: usize = 4;
/// The length of the panels along the inner axis: one of each operand fits the first-level cache.
const DEPTH: usize = 128;
/// Rows of the left operand that are packed at once.
const BAND: usize = 512;

pub trait Integer: Pod {
    /// `self + a * b`.
    fn plus_product(self, a: Self, b: Self) -> Self;
    fn plus(self, other: Self) -> Self;
}

impl<T: Pod> Integer for T
where
    Wrapping<T>: Add<Output = Wrapping<T>> + Mul<Output = Wrapping<T>>,
{
    #[inline(always)]
    fn plus_product(self, a: T, b: T) -> T {
        (Wrapping(self) + Wrapping(a) * Wrapping(b)).0
    }

    #[inline(always)]
    fn plus(self, other: T) -> T {
        (Wrapping(self) + Wrapping(other)).0
    }
}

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
    let (depth, band) = (DEPTH.min(k), BAND.min(m.next_multiple_of(HEIGHT)));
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
                    let sums = block::<T, WIDTH>(&panel[..len * HEIGHT], right_panel);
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

fn block<T: Integer, const WIDTH: usize>(left: &[T], right: &[T]) -> [[T; WIDTH]; HEIGHT] {
    vectorized(
        #[inline(always)]
        || {
            let [mut a, mut b, mut c, mut d] = [[T::zeroed(); WIDTH]; HEIGHT];
            for (factors, row) in left.as_chunks::<HEIGHT>().0.iter().zip(right.as_chunks::<WIDTH>().0) {
                add_scaled(&mut a, factors[0], row);
                add_scaled(&mut b, factors[1], row);
                add_scaled(&mut c, factors[2], row);
                add_scaled(&mut d, factors[3], row);
            }
            [a, b, c, d]
        },
    )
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
