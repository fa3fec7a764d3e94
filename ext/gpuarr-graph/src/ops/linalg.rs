//! Factorisations and solves. They run at once, and everything else in linear algebra is composed from them in Ruby.

use gpuarr_core::layout::{broadcast_shapes, checked_size};
use gpuarr_core::plan::linalg::{Linalg, Part, Routine};
use gpuarr_core::{DType, Device, Dims, Error, Plan, Result, Scalar};
use smallvec::SmallVec;

use super::call::Inputs;
use crate::devices::Mode;
use crate::engine::Engine;
use crate::ir::array::Array;
use crate::placement::{Placed, Work};

/// One call of cuSOLVER is many launches, which take as long as the CPU does for this many steps of an elimination.
const LEAST_GPU_STEPS: f32 = 3e7;
/// The same for the iterations that find eigenvalues and singular values.
const LEAST_GPU_ITERATED_STEPS: f32 = 2e8;

impl Engine {
    /// Runs a routine on the matrices in the last two axes of its operands, cast to `dtype`. The other axes broadcast.
    /// Operands and results are those that [`Routine`] lists. Matrices come back as transposed views, and everything
    /// is zero if an operand is empty.
    pub fn linalg(&mut self, routine: Routine, dtype: DType, operands: &[Array]) -> Result<Vec<Array>> {
        if !matches!(dtype, DType::SFloat | DType::DFloat | DType::SComplex | DType::DComplex) {
            return Err(Error::Unsupported { op: "linear algebra", dtype });
        }
        let (plan, batch) = plan_for(routine, dtype, operands)?;
        if plan.batch * plan.m * plan.n == 0 {
            let zeros = |part: &Part| self.full(Scalar::integer(part.dtype, 0), &whole(&batch, part));
            return plan.output_parts().iter().map(zeros).collect();
        }
        if let (Routine::LuSolve(_), [factors, sides, pivots]) = (routine, operands) {
            let pivots = self.frozen(pivots)?;
            let (low, high) = self.integer_range(&pivots)?;
            if low < 1 || high > plan.m as i128 {
                return Err(Error::Index { index: if low < 1 { low } else { high }, len: plan.m });
            }
            return self.run_linalg(plan, &batch, &[factors.clone(), sides.clone(), pivots]);
        }
        self.run_linalg(plan, &batch, operands)
    }

    fn run_linalg(&mut self, mut plan: Linalg, batch: &[usize], operands: &[Array]) -> Result<Vec<Array>> {
        let (placed, asked) = (self.place_linalg(&plan, operands)?, plan.output_parts());
        if placed.device == Device::Cpu {
            plan.dtype = plan.dtype.promote(DType::DFloat);
        }
        let mut inputs = Inputs::default();
        for (operand, part) in operands.iter().zip(plan.input_parts()) {
            let mut operand = operand.clone();
            operand.broadcast(&whole(batch, &part))?;
            plan.inputs.push(self.add_dense(&mut inputs, &transposed(operand, &part)?, part.dtype)?);
        }
        let parts = plan.output_parts();
        let outlines: SmallVec<[_; 4]> = parts.iter().map(|part| (part.dtype, plan.batch * part.size())).collect();
        let nodes = self.run_plan(Plan::Linalg(plan), inputs, placed, &outlines)?;

        let results = parts.iter().zip(&asked).zip(nodes).map(|((part, asked), node)| {
            let mut shape = whole(batch, part);
            if part.size() == 0 {
                return self.full(Scalar::integer(asked.dtype, 0), &shape);
            }
            shape[batch.len()..].reverse();
            let stored = Array::of(node, &shape);
            transposed(if asked.dtype == part.dtype { stored } else { self.cast(&stored, asked.dtype)? }, part)
        });
        results.collect()
    }

    pub(super) fn place_linalg(&mut self, plan: &Linalg, operands: &[Array]) -> Result<Placed> {
        let least = match plan.routine {
            Routine::Svd(_) | Routine::Eigh { .. } | Routine::Eig { .. } => LEAST_GPU_ITERATED_STEPS,
            _ => LEAST_GPU_STEPS,
        };
        // A solve stays with a large factor, however few its right-hand sides.
        let weight = if plan.routine.is_solve() { plan.m.div_ceil(plan.n) } else { 1 };
        let per_call = plan.steps() * (weight * if plan.is_batched() { plan.batch } else { 1 }) as f32;
        let needs_host = matches!(plan.routine, Routine::Eig { left: true, .. });
        if needs_host || (self.mode() == Mode::Auto && per_call < least) {
            return Ok(Placed::on(Device::Cpu));
        }
        let nodes = operands.iter().map(|operand| operand.cell.node()).collect::<Result<SmallVec<[_; 3]>>>()?;
        let placed = self.place(Work::of_product(plan.steps() * plan.batch as f32, DType::DFloat), nodes.iter())?;
        self.where_supported(placed, &Plan::Linalg(plan.clone()))
    }
}

/// A plan without its inputs, and the shape of its batch.
fn plan_for(routine: Routine, dtype: DType, operands: &[Array]) -> Result<(Linalg, Dims)> {
    let mismatch = || {
        let shape = |operand: Option<&Array>| operand.map_or(Vec::new(), |operand| operand.shape().to_vec());
        Error::Mismatch { op: "solve", left: shape(operands.first()), right: shape(operands.get(1)) }
    };
    let sides = operands.get(routine.is_solve() as usize).and_then(|operand| operand.shape().last_chunk());
    let &[m, n] = sides.ok_or_else(mismatch)?;
    let mut plan = Linalg { routine, dtype, batch: 1, m, n, inputs: SmallVec::new() };
    let (parts, mut batch) = (plan.input_parts(), Dims::new());
    if parts.len() != operands.len() || !plan.is_well_shaped() {
        return Err(mismatch());
    }
    for (operand, part) in operands.iter().zip(&parts) {
        let leading = operand.shape().strip_suffix(&part.shape[..]).ok_or_else(mismatch)?;
        batch = broadcast_shapes("solve", &batch, leading).map_err(|_| mismatch())?;
    }
    if m.max(n) > i32::MAX as usize {
        return Err(Error::TooLarge { shape: vec![m, n] });
    }
    plan.batch = checked_size(&batch)?;
    plan.output_parts().iter().try_for_each(|part| checked_size(&whole(&batch, part)).map(drop))?;
    Ok((plan, batch))
}

pub(crate) fn whole(batch: &[usize], part: &Part) -> Dims {
    batch.iter().chain(&part.shape).copied().collect()
}

/// Exchanges the last two axes, if the part is a matrix.
fn transposed(mut array: Array, part: &Part) -> Result<Array> {
    if part.shape.len() == 2 {
        let mut order: Dims = (0..array.rank()).collect();
        order[array.rank() - 2..].reverse();
        array.permute(&order)?;
    }
    Ok(array)
}
