//! The matrix products that cuBLAS has no routine for, or a slow one: those of integers, and tiny ones.

pub mod correlate;
pub mod cublas;

use std::ffi::CStr;

use gpuarr_core::plan::{Matmul, Strided};
use gpuarr_core::{Buffer, DType, Result};

use crate::fixed::{THREADS, Variant, address, specialize, unsigned};
use crate::runtime::{Arguments, Gpu, Grid};

/// The rows and columns of a tile.
const SIDE: usize = 64;
/// A result with fewer rows or columns would waste most of a tile.
const THINNEST_TILED: usize = 8;
/// The fewest terms that a thread adds up when the inner axis is cut.
const SHORTEST_STRETCH: usize = 32;
const WARP: usize = 32;
/// The most multiplications in a tiny product. cuBLAS gives every matrix of a batch a whole block.
const TINY: usize = 1024;

pub fn suits(plan: &Matmul) -> bool {
    plan.dtype.is_integer() || (plan.m * plan.n).saturating_mul(plan.k) <= TINY
}

#[derive(Hash)]
pub struct Kind {
    dtype: DType,
    tiled: bool,
}

impl Kind {
    pub fn of(&Matmul { dtype, m, n, .. }: &Matmul) -> Kind {
        let tiled = dtype.is_integer() && m.min(n) >= THINNEST_TILED && m * n >= SIDE * SIDE / 8;
        Kind { dtype: if dtype.is_integer() { unsigned(dtype) } else { dtype }, tiled }
    }
}

impl Variant for Kind {
    fn names(&self) -> &'static [&'static CStr] {
        if self.tiled { &[c"multiply_tiles", c"add_stretches"] } else { &[c"multiply_dots", c"add_stretches"] }
    }

    fn source(&self) -> String {
        let sum = if self.dtype.is_integer() { self.dtype.max(DType::UInt32) } else { self.dtype.computed() };
        let constants = [("THREADS", THREADS), ("SIDE", SIDE), ("HALF", self.dtype.is_half().into())];
        specialize(
            if self.tiled { "blas/matmul_tiles" } else { "blas/matmul" },
            &[("T", self.dtype), ("Sum", sum)],
            &constants,
        )
    }
}

/// How many lanes share `terms`.
fn lanes_for(terms: usize) -> usize {
    (terms / 4).next_power_of_two().min(WARP)
}

pub fn run(gpu: &'static Gpu, plan: &Matmul, buffers: &[&Buffer]) -> Result<()> {
    let (kind @ Kind { tiled, .. }, &Matmul { batch, m, k, n, .. }) = (Kind::of(plan), plan);
    let module = kind.load(gpu)?;
    let (unit, size, to) = (plan.dtype.size(), batch * m * n, address(buffers, plan.to));
    let operand = |operand: &Strided, axes: [usize; 3]| {
        let [pitch, outer, inner] = axes.map(|axis| operand.strides[axis] as usize / unit);
        [buffers[operand.slot].address() + operand.offset as usize, pitch, outer, inner]
    };
    let (left, right) = (operand(&plan.left, [0, 1, 2]), operand(&plan.right, [0, 2, 1]));

    let [.., inner_stride] = if m >= n { left } else { right };
    let lanes = if !tiled && (inner_stride == 1 || size < WARP) { lanes_for(k) } else { 1 };
    let threads = if tiled { THREADS } else { (size * lanes).next_multiple_of(WARP).min(THREADS) };
    let blocks = if tiled { batch * m.div_ceil(SIDE) * n.div_ceil(SIDE) } else { (size * lanes).div_ceil(threads) };
    let resident = if tiled { 1024 } else { 2048 };
    // Partial sums of floats would be rounded, and their number would depend on the GPU.
    let room = if plan.dtype.is_integer() { resident * gpu.driver.multiprocessors } else { 0 };
    let wanted = (room / (blocks * threads)).max(1);
    let stretch = k.div_ceil(wanted).next_multiple_of(SHORTEST_STRETCH * lanes);
    let stretches = k.div_ceil(stretch);
    let partials = (stretches > 1).then(|| gpu.scratch(stretches * size * unit)).transpose()?;

    let (mut grid, mut arguments) = (Grid::linear(blocks, threads), Arguments::new());
    grid.blocks[1] = stretches as u32;
    arguments.push([left, right]).push([batch, m, k, n, stretch, partials.as_ref().map_or(to, Buffer::address)]);
    if !tiled {
        arguments.push(lanes.ilog2());
    }
    module.kernel(0).launch(grid, &arguments)?;
    let Some(partials) = partials else { return Ok(()) };
    let lanes = lanes_for(stretches);
    let grid = Grid::linear((size * lanes).div_ceil(THREADS), THREADS);
    module.kernel(1).launch(grid, Arguments::new().push([partials.address(), to, size, stretches]).push(lanes.ilog2()))
}
