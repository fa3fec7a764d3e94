//! Fourier transforms: the copies that give cuFFT its operands in a form that it takes well.

pub mod cufft;
pub mod short;

use gpuarr_core::layout::row_major_strides;
use gpuarr_core::ndloop::plan_copy;
use gpuarr_core::plan::{Dense, Fft, Strided, Transform};
use gpuarr_core::{Buffer, DType, Result};
use smallvec::smallvec;

use crate::fixed::{THREADS, specialize};
use crate::index::blocks;
use crate::runtime::{Arguments, Gpu, Grid};
use crate::staging;

/// cuFFT reads fewer interleaved signals than this, or longer ones, more slowly than a transposition does.
const FEWEST_COLUMNS: usize = 16;
const LONGEST_COLUMN: usize = 1 << 14;
/// The same goes for a length with a larger prime factor, for which it makes several passes.
const LARGEST_RADIX: usize = 127;

type Side<'a> = (&'a Buffer, Dense);

const START: Dense = Dense { slot: 0, offset: 0 };

pub fn run(gpu: &'static Gpu, plan: &Fft, buffers: &[&Buffer]) -> Result<()> {
    transform(gpu, plan, (buffers[plan.from.slot], plan.from), (buffers[plan.to.slot], plan.to), false)
}

/// An input that `is_spent` may be overwritten.
fn transform(gpu: &'static Gpu, plan: &Fft, from: Side, to: Side, is_spent: bool) -> Result<()> {
    let (dtypes, points, bytes) = (plan.transform.dtypes(plan.precision), plan.points(), plan.bytes());
    let is_real = dtypes[0] != dtypes[1];
    if plan.inner > 1 && (is_real || plan.outer > 1 || !reads_columns(plan)) {
        let [input, output] = [gpu.scratch(bytes[0])?, gpu.scratch(bytes[1])?];
        transpose(gpu, dtypes[0], [plan.outer, points[0], plan.inner], from, (&input, START))?;
        let rows = Fft { outer: plan.outer * plan.inner, inner: 1, ..plan.clone() };
        transform(gpu, &rows, (&input, START), (&output, START), true)?;
        return transpose(gpu, dtypes[1], [plan.outer, plan.inner, points[1]], (&output, START), to);
    } else if let (true, 1, &[height, width]) = (is_real, plan.outer, &plan.lengths[..])
        && height.min(width) >= FEWEST_COLUMNS
        && !is_smooth(plan)
    {
        return rows_and_columns(gpu, plan, [height, width], from, to);
    } else if plan.transform != Transform::ToReal {
        return cufft::run(gpu, plan, address(from), address(to));
    }
    // This transform overwrites its input. With several axes, `symmetrize` reads what other threads would write.
    let copy = (!is_spent || plan.lengths.len() > 1).then(|| gpu.scratch(bytes[0])).transpose()?;
    let input = copy.as_ref().map_or(from, |copy| (copy, START));
    if copy.is_some() {
        transpose(gpu, dtypes[0], [plan.outer, points[0], 1], from, input)?;
    }
    symmetrize(gpu, plan, address(from), address(input))?;
    cufft::run(gpu, plan, address(input), address(to))
}

fn reads_columns(plan: &Fft) -> bool {
    plan.inner >= FEWEST_COLUMNS && plan.points()[0] <= LONGEST_COLUMN && is_smooth(plan)
}

fn is_smooth(plan: &Fft) -> bool {
    let without = |rest: usize, factor| rest / factor_power(rest, factor);
    plan.lengths.iter().all(|&len| len.is_power_of_two() || (2..=LARGEST_RADIX).fold(len, without) == 1)
}

/// The highest power of `factor` that divides `len`.
fn factor_power(len: usize, factor: usize) -> usize {
    if len.is_multiple_of(factor) { factor * factor_power(len / factor, factor) } else { 1 }
}

/// A real transform of one matrix, an axis at a time, which is faster unless its lengths are smooth.
fn rows_and_columns(gpu: &'static Gpu, plan: &Fft, [height, width]: [usize; 2], from: Side, to: Side) -> Result<()> {
    let rows = Fft { outer: height, lengths: smallvec![width], ..plan.clone() };
    let columns = |transform| Fft { transform, lengths: smallvec![height], inner: width / 2 + 1, ..plan.clone() };
    let [first, second] = match plan.transform {
        Transform::FromReal => [rows, columns(Transform::Forward)],
        _ => [columns(Transform::Inverse), rows],
    };
    let between = gpu.scratch(first.bytes()[1])?;
    transform(gpu, &first, from, (&between, START), false)?;
    transform(gpu, &second, (&between, START), to, true)
}

fn address((buffer, dense): Side) -> usize {
    buffer.address() + dense.offset
}

/// Copies a contiguous array with its last two axes exchanged.
fn transpose(gpu: &'static Gpu, dtype: DType, shape: [usize; 3], from: Side, to: Side) -> Result<()> {
    let strided = |slot, side: Dense, shape: [usize; 3]| Strided {
        slot,
        offset: side.offset as isize,
        strides: row_major_strides(&shape, dtype.size()),
    };
    let mut written = strided(1, to.1, [shape[0], shape[2], shape[1]]);
    written.strides.swap(1, 2);
    let copy = plan_copy(dtype.size(), &shape, strided(0, from.1, shape).into(), written.into(), false);
    staging::copy(gpu, &copy, &[from.0, to.0])
}

pub fn source(plan: &Fft) -> String {
    match plan.transform {
        Transform::ToReal => specialize("fft/hermitian", &[("T", plan.precision.complex())], &[]),
        _ => "// cuFFT runs this plan.\n".into(),
    }
}

fn symmetrize(gpu: &'static Gpu, plan: &Fft, from: usize, to: usize) -> Result<()> {
    let (last, leading) = plan.split();
    let [height, depth] = [0, 1].map(|back| leading.iter().rev().nth(back).copied().unwrap_or(1));
    let (rows, planes) = (plan.outer * depth * height, 2 - last % 2);
    let module = gpu.module(plan.precision, &[c"symmetrize"], || source(plan))?;
    let mut arguments = Arguments::new();
    [from, to, rows, depth, height, last / 2 + 1, planes].into_iter().for_each(|value| _ = arguments.push(value));
    module.kernel(0).launch(Grid::linear(blocks(rows * planes, THREADS, &plan.lengths)?, THREADS), &arguments)
}
