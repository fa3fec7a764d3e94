//! Matrix products. The result is cut into tiles by its shape alone, and one thread computes each, so the bits do not
//! depend on the number of threads. A result too small to share is computed from stretches of the inner axis instead.

pub mod correlate;
mod integers;
mod tile;

use bytemuck::cast_slice_mut;
use gpuarr_core::plan::{Dense, Matmul, Strided};
use gpuarr_core::{Buffer, DType, Result};
use gpuarr_linalg::{MatMut, MatRef};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use crate::threads::jobs::{JOB, check_interrupt, each, read, scratch, write};
use tile::Element;

/// How many jobs a large product is cut into, at least.
const JOBS: usize = 16;
/// A job is not made shorter than this.
const JOB_NANOS: usize = 20_000;
/// The longest side of a tile that is not also thin.
const SIDE: usize = 768;
/// Tiles are cut at multiples of this, which are whole register blocks for every dtype.
const GRAIN: usize = 96;
/// The work between two checks for an interrupt.
const STEP_NANOS: usize = 50_000_000;

pub fn run(plan: &Matmul, buffers: &[&Buffer]) -> Option<Result<()>> {
    use DType::*;
    let multiply = match plan.dtype {
        Int8 | UInt8 => direct::<u8>,
        Int16 | UInt16 => direct::<u16>,
        Int32 | UInt32 => direct::<u32>,
        Int64 | UInt64 => direct::<u64>,
        SFloat => direct::<f32>,
        DFloat => direct::<f64>,
        SComplex => direct::<Complex32>,
        DComplex => direct::<Complex64>,
        HFloat => widened::<f16>,
        BFloat => widened::<bf16>,
        Bit => return None,
    };
    Some(multiply(plan, buffers))
}

fn direct<T: Element<Sum = T>>(plan: &Matmul, buffers: &[&Buffer]) -> Result<()> {
    write(buffers, plan.to, plan.batch * plan.m * plan.n, |to| products::<T>(plan, buffers, to))
}

fn widened<T: Element<Sum = f32>>(plan: &Matmul, buffers: &[&Buffer]) -> Result<()>
where
    [T]: HalfFloatSliceExt,
{
    let size = plan.batch * plan.m * plan.n;
    scratch(size, |sums| {
        products::<T>(plan, buffers, sums)?;
        write(buffers, plan.to, size, |to: &mut [u16]| {
            each(to.chunks_mut(JOB).zip(sums.chunks(JOB)), size / 4, |(to, sums)| {
                cast_slice_mut::<u16, T>(to).convert_from_f32_slice(sums);
                Ok(())
            })
        })
    })
}

/// A batch of matrices, with strides in elements.
struct Stack<'a, T> {
    elements: &'a [T],
    shape: [usize; 3],
    strides: [usize; 3],
}

impl<T: Element> Stack<'_, T> {
    fn with<R>(buffers: &[&Buffer], operand: &Strided, shape: [usize; 3], work: impl FnOnce(Stack<T>) -> R) -> R {
        let strides = [0, 1, 2].map(|axis| operand.strides[axis] as usize / size_of::<T>());
        let span = 1 + (0..3).map(|axis| (shape[axis] - 1) * strides[axis]).sum::<usize>();
        let start = Dense { slot: operand.slot, offset: operand.offset as usize };
        read(buffers, start, span, |elements| work(Stack { elements, shape, strides }))
    }

    #[inline]
    fn matrix(&self, number: usize) -> MatRef<'_, T> {
        let ([_, rows, columns], [pitch, down, across]) = (self.shape, self.strides);
        let elements = &self.elements[number * pitch..];
        // A vector is given the form in which its elements are adjacent, if they are.
        if (across == 1 && columns > 1) || (down != 1 && rows > 1) {
            MatRef::from_row_major_slice_with_stride(elements, rows, columns, down)
        } else {
            MatRef::from_column_major_slice_with_stride(elements, rows, columns, across)
        }
    }
}

/// A rough time: the arithmetic, and reading and writing the matrices.
fn nanos<T: Element>(m: usize, k: usize, n: usize) -> usize {
    ((m * n).saturating_mul(k) / T::PER_NANO).saturating_add((m * k + k * n + m * n) * size_of::<T>() / 32 + 20)
}

fn products<T: Element>(plan: &Matmul, buffers: &[&Buffer], to: &mut [T::Sum]) -> Result<()> {
    let &Matmul { batch, m, k, n, .. } = plan;
    let one = nanos::<T>(m, k, n);
    let per_job =
        if one > 2 * JOB_NANOS && (batch < 2 * JOBS || one > STEP_NANOS) { batch } else { JOB_NANOS / one + 1 };
    let shared = one > 2 * JOB_NANOS && per_job == batch;
    Stack::with(buffers, &plan.left, [batch, m, k], |lefts: Stack<T>| {
        Stack::with(buffers, &plan.right, [batch, k, n], |rights: Stack<T>| {
            each(to.chunks_mut(per_job * m * n).enumerate(), one.saturating_mul(batch), |(job, to)| {
                (job * per_job..).zip(to.chunks_mut(m * n)).try_for_each(|(number, to)| {
                    let (left, right) = (lefts.matrix(number), rights.matrix(number));
                    if shared { share(to, left, right) } else { T::multiply(result(to, m, n), left, right, false) }
                })
            })
        })
    })
}

#[inline]
fn result<T>(to: &mut [T], m: usize, n: usize) -> MatMut<'_, T> {
    if n == 1 { MatMut::from_column_major_slice_mut(to, m, n) } else { MatMut::from_row_major_slice_mut(to, m, n) }
}

fn share<T: Element>(to: &mut [T::Sum], left: MatRef<T>, right: MatRef<T>) -> Result<()> {
    let (m, k, n) = (left.nrows(), left.ncols(), right.ncols());
    let total = nanos::<T>(m, k, n);
    let jobs = (total / JOB_NANOS).min(JOBS);
    // The long operand of a thin product is best read in the order it lies in.
    let lies_along_inner = if m < n { right.row_stride() > 1 } else { left.col_stride() > 1 };
    if k >= JOBS * m.max(n) || (lies_along_inner && k >= 8 * JOBS * m.min(n) && m.min(n) < 8) {
        return by_stretches(to, left, right, k.div_ceil(jobs));
    }
    let (mut down, mut across) = (1, 1);
    loop {
        let (height, width) = (m.div_ceil(down), n.div_ceil(across));
        if height.max(width) <= GRAIN || (down * across >= jobs && height * width <= SIDE * SIDE) {
            break;
        }
        *(if height >= width { &mut down } else { &mut across }) *= 2;
    }
    let (height, width) = (m.div_ceil(down).next_multiple_of(16), n.div_ceil(across).next_multiple_of(16));
    let (mut tiles, mut below) = (Vec::new(), result(to, m, n));
    for row in (0..m).step_by(height) {
        let mut band;
        (band, below) = below.split_at_row_mut(height.min(m - row));
        for column in (0..n).step_by(width) {
            let tile;
            (tile, band) = band.split_at_col_mut(width.min(n - column));
            tiles.push((left.subrows(row, tile.nrows()), right.subcols(column, tile.ncols()), tile));
        }
    }
    each(tiles.into_iter(), total, |(left, right, tile)| in_steps(tile, left, right))
}

fn by_stretches<T: Element>(to: &mut [T::Sum], left: MatRef<T>, right: MatRef<T>, stretch: usize) -> Result<()> {
    let (m, k, n) = (left.nrows(), left.ncols(), right.ncols());
    scratch(k.div_ceil(stretch) * m * n, |partials| {
        each(partials.chunks_mut(m * n).enumerate(), nanos::<T>(m, k, n), |(job, partial)| {
            let (start, len) = (job * stretch, stretch.min(k - job * stretch));
            in_steps(result(partial, m, n), left.subcols(start, len), right.subrows(start, len))
        })?;
        to.copy_from_slice(&partials[..m * n]);
        for partial in partials.chunks(m * n).skip(1) {
            to.iter_mut().zip(partial).for_each(|(to, &term)| *to = T::add(*to, term));
        }
        Ok(())
    })
}

fn in_steps<T: Element>(mut to: MatMut<T::Sum>, left: MatRef<T>, right: MatRef<T>) -> Result<()> {
    /// A longer run of additions into one `SFloat` would lose digits.
    const LONGEST: usize = 1 << 16;
    let k = left.ncols();
    let step = k.div_ceil(nanos::<T>(to.nrows(), k, to.ncols()).div_ceil(STEP_NANOS)).min(LONGEST);
    (0..k).step_by(step).try_for_each(|start| {
        check_interrupt()?;
        let len = step.min(k - start);
        T::multiply(to.as_mut(), left.subcols(start, len), right.subrows(start, len), start > 0)
    })
}
