//! Fourier transforms: the copies that give cuFFT its operands in a form that it takes well.

use gpuarr_core::layout::row_major_strides;
use gpuarr_core::ndloop::plan_copy;
use gpuarr_core::plan::{Dense, Fft, Strided, Transform};
use gpuarr_core::{Buffer, DType, Result};

use super::{THREADS, address, cufft};
use crate::index::blocks;
use crate::runtime::{Arguments, Gpu, Grid};
use crate::staging;

/// cuFFT reads fewer interleaved signals than this, or longer ones, more slowly than a transposition does.
const FEWEST_COLUMNS: usize = 16;
const LONGEST_COLUMN: usize = 1 << 14;

const START: Dense = Dense { slot: 0, offset: 0 };

pub fn run(gpu: &'static Gpu, plan: &Fft, buffers: &[&Buffer]) -> Result<()> {
    let (dtypes, points, bytes) = (plan.transform.dtypes(plan.precision), plan.points(), plan.bytes());
    let (from, to) = ((buffers[plan.from.slot], plan.from), (buffers[plan.to.slot], plan.to));
    let reads_columns =
        plan.outer == 1 && dtypes[0] == dtypes[1] && plan.inner >= FEWEST_COLUMNS && points[0] <= LONGEST_COLUMN;
    if plan.inner > 1 && !reads_columns {
        let [input, output] = [gpu.scratch(bytes[0])?, gpu.scratch(bytes[1])?];
        transpose(gpu, dtypes[0], [plan.outer, points[0], plan.inner], from, (&input, START))?;
        let (outer, end) = (plan.outer * plan.inner, Dense { slot: 1, offset: 0 });
        run(gpu, &Fft { outer, inner: 1, from: START, to: end, ..plan.clone() }, &[&input, &output])?;
        return transpose(gpu, dtypes[1], [plan.outer, plan.inner, points[1]], (&output, START), to);
    }
    if plan.transform != Transform::ToReal {
        return cufft::run(gpu, plan, address(buffers, plan.from), address(buffers, plan.to));
    }
    // This transform overwrites its input.
    let input = gpu.scratch(bytes[0])?;
    transpose(gpu, dtypes[0], [plan.outer, points[0], 1], from, (&input, START))?;
    symmetrize(gpu, plan, address(buffers, plan.from), input.address())?;
    cufft::run(gpu, plan, input.address(), address(buffers, plan.to))
}

/// Copies a contiguous array with its last two axes exchanged.
fn transpose(
    gpu: &'static Gpu,
    dtype: DType,
    shape: [usize; 3],
    from: (&Buffer, Dense),
    to: (&Buffer, Dense),
) -> Result<()> {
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
        Transform::ToReal => super::specialize("hermitian", &[("T", plan.precision.complex())], &[]),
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
