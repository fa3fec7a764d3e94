//! LU and its solves for batches of tiny matrices, on which cuBLAS spends more for their addresses than their values.

use std::ffi::CStr;

use gpuarr_core::buffer::ALIGNMENT;
use gpuarr_core::plan::linalg::{Form, Linalg, Routine};
use gpuarr_core::{Buffer, DType, Result};

use crate::fixed::{THREADS, Variant, address, specialize};
use crate::index::blocks;
use crate::runtime::{Arguments, Gpu, Grid};

const LONGEST_SIDE: usize = 4;

#[derive(Hash)]
pub struct Kind {
    dtype: DType,
    side: usize,
    packed: usize,
    transposed: bool,
    conjugated: bool,
}

impl Kind {
    pub fn of(plan: &Linalg) -> Kind {
        let transposed = matches!(plan.routine, Routine::LuSolve(Form::Transposed | Form::Adjoint));
        let is_aligned = plan.inputs.iter().all(|input| input.offset.is_multiple_of(ALIGNMENT));
        Kind {
            dtype: plan.dtype,
            side: plan.m,
            packed: if plan.m.is_power_of_two() && is_aligned { plan.m } else { 1 },
            transposed,
            conjugated: plan.routine == Routine::LuSolve(Form::Adjoint),
        }
    }
}

impl Variant for Kind {
    fn names(&self) -> &'static [&'static CStr] {
        &[c"factor", c"solve"]
    }

    fn source(&self) -> String {
        let constants = [
            ("SIDE", self.side),
            ("PACKED", self.packed),
            ("TRANSPOSED", self.transposed.into()),
            ("CONJUGATED", self.conjugated.into()),
        ];
        specialize("linalg/small_lu", &[("T", self.dtype)], &constants)
    }
}

pub fn suits(plan: &Linalg) -> bool {
    matches!(plan.routine, Routine::Lu | Routine::LuSolve(_)) && plan.is_batched() && plan.m <= LONGEST_SIDE
}

pub fn run(gpu: &'static Gpu, plan: &Linalg, buffers: &[&Buffer]) -> Result<()> {
    let mut arguments = Arguments::new();
    let inputs = plan.inputs.iter().map(|&input| address(buffers, input));
    let outputs = buffers[plan.inputs.len()..].iter().map(|buffer| buffer.address());
    inputs.chain(outputs).for_each(|address| _ = arguments.push(address));
    let is_solve = plan.routine.is_solve();
    if is_solve {
        arguments.push(plan.n);
    }
    let count = plan.batch * if is_solve { plan.n } else { 1 };
    let grid = Grid::linear(blocks(count, THREADS, &[plan.batch, plan.m, plan.n])?, THREADS);
    Kind::of(plan).load(gpu)?.kernel(is_solve.into()).launch(grid, arguments.push(count))
}
